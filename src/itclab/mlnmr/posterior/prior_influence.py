"""How much each prior matters to an interval, found by reweighting the draws.

Widening a prior a little multiplies each draw's weight by one plus a little of its score. So the
change in any posterior probability is a covariance with that score, and needs no refit. The idea
is that of power-scaling (Kallioinen and others, 2024).
"""

from typing import NamedTuple

import numpy as np

from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.sparse import PseudoEvents
from itclab.numerics.scale_priors import stretch_score

COEFFICIENTS = ("intercept", "treatment", "prognostic", "interaction", "pseudo_events")
NOISE = 3  # Monte Carlo errors, which a shift must exceed to be told from chance
TAIL = 0.025


class Influence(NamedTuple):
    """For each row of draws, what the priors do to its 95% interval.

    Attributes
    ----------
    shift : array
        About the most that doubling one prior's scale moves a limit, in posterior SDs. It is zero
        unless it stands out from Monte Carlo error.
    prior : array of str
        That prior's field in `Priors`, or nothing.
    stretch : array (2, rows)
        How each limit's distance from the median grows with the priors on the coefficients: 1 if
        in proportion, so that the data say nothing, and 0 if not at all. Two Monte Carlo errors
        are taken off, so that chance cannot make it large.
    """

    shift: np.ndarray
    prior: np.ndarray
    stretch: np.ndarray


def prior_scores(design: Design, draws: np.ndarray) -> dict[str, np.ndarray]:
    """Return each prior's derivative in its log scale at each draw, less its posterior mean."""
    n, n_fixed = len(design.names), len(design.names) - len(design.scale_of)
    standard = (draws[:, :n] - design.prior_location) @ design.standardiser[:n_fixed].T
    df = design.prior_df[:n_fixed]
    sds = map(stretch_score, design.scales, draws[:, n:].T, strict=True)
    keys = np.array([*design.roles[:n_fixed], *(scale.key for scale in design.scales)])
    keys = np.where(keys == "class", "treatment", keys)  # whose prior a class's effect has
    terms = np.column_stack([(df + 1) * standard**2 / (df + standard**2), *sds])
    terms -= terms.mean(axis=0)
    scores = {key: terms @ (keys == key) for key in dict.fromkeys(keys.tolist())}
    if len((sparse := PseudoEvents.of(design)).arms):
        log_prior = sparse.log_prior(design, draws[:, :n])
        scores["pseudo_events"] = log_prior.mean() - log_prior  # fewer events are a wider prior
    return scores


def influence(draws: np.ndarray, scores: dict[str, np.ndarray], ess: float) -> Influence:
    """Measure it for each row of draws, whose effective sample size is given."""
    names, matrix = np.array(list(scores)), np.transpose(list(scores.values()))
    shares = np.array([0.5, 1, 1.5]) * TAIL
    median, *near = np.quantile(np.sort(draws), [0.5, *shares, *(1 - shares)], axis=1)
    rates, errors, stretch = [], [], []
    with np.errstate(all="ignore"):  # a contrast may be zero in every draw
        for outer, limit, inner in near[:3], near[3:]:
            beyond = (draws - limit[:, None]) * (outer - inner)[:, None] > 0
            spacing = ((outer - inner) / TAIL)[:, None]
            rates.append(spacing * (beyond @ matrix) / len(matrix))
            errors.append(np.abs(spacing) * np.sqrt(beyond @ matrix**2 / len(matrix) / ess))
            own, distance = np.isin(names, COEFFICIENTS), limit - median
            doubt = 2 * np.linalg.norm(errors[-1][:, own], axis=1)
            stretch.append(rates[-1] @ own / distance - doubt / np.abs(distance))
        clear = np.where(np.abs(rates) > NOISE * np.array(errors), np.abs(rates), 0).max(axis=0)
        shift = np.nan_to_num(np.log(2) * clear.max(axis=1) / draws.std(axis=1))
    return Influence(shift, np.where(shift > 0, names[clear.argmax(axis=1)], ""), np.array(stretch))
