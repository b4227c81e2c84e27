"""Jeffreys's prior for trials with few events, spread so that it does not add up over trials.

With a flat prior on a log ratio, an arm without events seems to rule out any modest effect, and
intervals cover too seldom. Half an event in each arm mends that for one trial. Trials that make
the same comparison share that half, in proportion to what they tell of it.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from itclab.data.arms import ContrastArm
from itclab.mlnmr.model.crude import arm_information
from itclab.mlnmr.model.design import Design
from itclab.numerics.spaces import split_space

FEW_EVENTS = 10  # in an arm, from which half an event would move nothing


class PseudoEvents(NamedTuple):
    """The arms that have this prior, how many events each gains, and its mean covariates' row."""

    arms: np.ndarray
    events: np.ndarray
    rows: np.ndarray
    odds: float

    @classmethod
    def of(cls, design: Design) -> Self:
        """Give them to every arm of each trial in which some arm has few events."""
        network, information, link = design.network, arm_information(design), design.link
        counted = np.array([not isinstance(arm, ContrastArm) for arm in network.arms]) & (
            not link.linear
        )
        sparse = np.isin(design.group_of, design.group_of[counted & (information < FEW_EVENTS)])
        arms = np.flatnonzero(sparse & design.symmetric & (design.model.priors.pseudo_events > 0))
        shares = _shares(design, information)[design.group_of[arms]] if len(arms) else np.empty(0)
        odds = link.log_odds
        return cls(
            arms, design.model.priors.pseudo_events * shares, design.row(design.means[arms]), odds
        )

    def log_prior(self, design: Design, coefficients: np.ndarray) -> np.ndarray:
        """Return what stan/include/density.stan adds for each row of coefficients."""
        eta = coefficients @ np.vecmat(self.rows, design.arms[self.arms]).T
        for arm, added in design.products.added(coefficients.T).items():
            eta[:, self.arms == arm] += added[:, None]
        return (
            self.odds * eta - 2 * np.logaddexp(0, self.odds * eta) if self.odds else eta
        ) @ self.events

    def stan_data(self) -> dict[str, Any]:
        """Return the part of stan/include/model_data.stan that describes them."""
        return {
            "n_sparse": len(self.arms),
            "sparse_arm": self.arms + 1,
            "pseudo_events": self.events,
            "sparse_row": self.rows,
            "odds": self.odds,
        }


def _shares(design: Design, information: np.ndarray) -> np.ndarray:
    """Return each trial's mean leverage on the effects, which is 1 if no other bears on it."""
    network, trial = design.network, design.group_of
    rows = network.composition.to_numpy()[[network.index(arm.treatment) for arm in network.arms]]
    arms = np.bincount(trial)
    totals = np.zeros((len(arms), rows.shape[1]))
    np.add.at(totals, trial, rows)
    rows -= (totals / arms[:, None])[trial]
    rows *= np.sqrt(np.bincount(trial, information) / arms)[trial, None]
    return np.bincount(trial, np.sum(split_space(rows.T)[0] ** 2, axis=0)) / np.maximum(arms - 1, 1)
