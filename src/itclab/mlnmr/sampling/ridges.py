"""The curves along which an aggregate arm keeps its mean outcome while its slopes change.

Off the identity link, steeper slopes change an arm's mean outcome unless its intercept makes up
for them. Where only the prior limits the slopes, the posterior is therefore a long, curved ridge.
Making the intercepts follow the curve straightens it. stan/include/ridge.stan does the same.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from itclab.data.arms import Arm
from itclab.data.integration import Rule
from itclab.methods.effect import with_halves
from itclab.mlnmr.engines.base import StanData
from itclab.mlnmr.model.crude import arm_information
from itclab.mlnmr.model.design import Design
from itclab.numerics.links import LINKS, Link

NOTICEABLE = 0.5  # a bend, in standard errors of the arm's mean outcome
CHUNK = 1024  # draws at a time
# A survival arm's level is set mostly where this share of its events have happened.
TYPICAL_EVENT = 0.6


@dataclass(frozen=True)
class Ridges:
    """The arms that bend the posterior.

    Attributes
    ----------
    arms : array
        Their positions in the design.
    risks : array
        The mean risk that each keeps.
    response : matrix
        How the intercepts and treatment effects move, to move those arms' intercepts.
    """

    design: Design
    arms: np.ndarray
    risks: np.ndarray
    response: np.ndarray

    @classmethod
    def of(cls, design: Design, root: np.ndarray) -> Self | None:
        """Find them, if there are any, given a root of the coefficients' covariance."""
        weights, arms = arm_information(design), design.network.arms
        bends = np.zeros(len(arms))
        for i, rule in enumerate(design.rules):
            if rule:
                slopes = design.arms[i, 1:] @ root
                bends[i] = np.sum(rule.covariance @ slopes * slopes) * np.sqrt(weights[i]) / 2
        # The first arm of a study of contrasts sets only their origin.
        bends[[study.arms[0] for study in design.contrasts.values()]] = 0
        if design.link.linear or not (bent := np.flatnonzero(bends > NOTICEABLE)).size:
            return None
        linear = design.columns("intercept", "treatment", "class")
        levels = design.arms[:, 0, linear]
        precision = levels.T * weights @ levels + design.prior_precision[np.ix_(linear, linear)]
        response = np.zeros((len(linear), len(bent)))
        response[linear] = np.linalg.solve(precision, (levels.T * weights)[:, bent])
        return cls(design, bent, np.array([_kept_risk(design, i) for i in bent.tolist()]), response)

    def shifts(self, coefficients: np.ndarray) -> np.ndarray:
        """Return what to add to each row of coefficients, which depends on its slopes alone."""
        pieces = np.split(coefficients, range(CHUNK, len(coefficients), CHUNK))
        with np.errstate(all="ignore"):
            return np.vstack([self._intercepts(piece) for piece in pieces]) @ self.response.T

    def stan_data(self, data: StanData) -> dict[str, Any]:
        """Return the part of stan/include/whitening_data.stan that describes them."""
        return {
            "n_ridges": len(self.arms),
            "ridge_link": self._link.code,
            "ridge_block": np.searchsorted([block[0] for block in data["blocks"]], self.arms + 1)
            + 1,
            "ridge_risk": self.risks,
            "ridge_risk_on_link": self._link.forward(self.risks),
            "ridge_slope_map": np.concatenate(self.design.arms[self.arms, 1:]),
            "ridge_response": self.response,
        }

    @property
    def _link(self) -> Link:
        return LINKS["cloglog"] if self.design.bases else self.design.link

    def _intercepts(self, coefficients: np.ndarray) -> np.ndarray:
        design, columns = self.design, []
        for i, risk in zip(self.arms, self.risks, strict=True):
            rule, slopes = design.rules[i], coefficients @ design.arms[i, 1:].T
            assert rule
            at_mean = _matching_level(self._link, rule, slopes, risk)
            columns.append(at_mean - slopes @ (rule.mean - design.centre))
        return np.transpose(columns)


def _kept_risk(design: Design, i: int) -> float:
    """Return an arm's risk. That of a study of contrasts is its lender's, moved by its contrast."""
    arms = design.network.arms
    if not (study := design.contrasts.get(arms[i].study)):
        return _risk(arms[i])
    contrast = (arms[i].response - arms[study.arms[0]].response).item()
    return float(expit(logit(_risk(arms[design.lending_arm])) + contrast)) if design.lender else 0.5


def _risk(arm: Arm) -> float:
    events = min(arm.response @ arm.size, arm.n)
    share = float(np.divide(*with_halves(events, arm.n, "logit", 1)))
    return TYPICAL_EVENT * share if arm.follow_up else share


def _matching_level(link: Link, rule: Rule, slopes: np.ndarray, risk: float) -> np.ndarray:
    """Take two Newton steps. Any smooth answer is valid, and a closer one only faster."""
    weights, shifts = map(np.concatenate, zip(*rule.spread(slopes), strict=True))
    if link.multiplicative:
        largest = shifts.max(axis=0)
        return -largest - np.log(weights @ np.exp(shifts - largest))

    def odds(level: np.ndarray) -> np.ndarray:
        return logit(1e-9 + (1 - 2e-9) * (weights @ link.inverse(level + shifts)))

    level = link.forward(np.array(risk)) * np.sqrt(1 + 0.35 * weights @ shifts**2)
    for _ in range(2):
        here = odds(level)
        level += (logit(risk) - here) * 0.1 / (odds(level + 0.1) - here + 1e-4)
    return level
