"""The fit to each row of data: a patient, a reconstructed patient or an aggregate arm.

These repeat in NumPy what Stan sums, since printing millions of terms would take longer than the
fit. Arrays are rows by draws, and come a few rows at a time, so that none is large.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from itclab.data.arms import EVENT, RIGHT_CENSORED, Arm
from itclab.data.integration import Rule
from itclab.errors import InputError
from itclab.mlnmr.fit import Fit
from itclab.numerics.counts import count_constants, count_kernel
from itclab.numerics.families import FAMILIES, Family
from itclab.numerics.links import LINKS

CELLS = 2**15  # rows times draws at once, which stay in the processor's cache


class Fitted(NamedTuple):
    """Some rows of one arm, with draws of their mean outcome."""

    arm: Arm
    family: Family
    response: np.ndarray
    size: np.ndarray
    mean: np.ndarray
    dispersion: float

    def deviance(self, mean: np.ndarray) -> np.ndarray:
        """Return the residual deviance of these rows by draws, for a residual SD of 1."""
        response, size = self.response[:, None], self.size[:, None]
        if not (k := self.dispersion):
            return size * self.family.deviance(response, mean)
        events = np.round(response * size)
        return 2 * (count_kernel(events, events, k) - count_kernel(events, size * mean, k))


def fitted_values(fit: Fit) -> Iterator[Fitted]:
    """Yield the fitted risks, means or rates."""
    design = fit.design
    if fit.network.outcome == "survival":
        raise InputError("a survival outcome has no fitted mean, residual deviance or leverage")
    for arm, rule, terms in _arms(fit):
        family, link, k = design.family, design.link, design.dispersions.get(arm.label, 0.0)
        if arm.relative:
            family, link = FAMILIES["continuous"], LINKS["identity"]
        if rule:
            mean = rule.mean_outcome(link, design.row(rule.mean) @ terms, terms[1:].T)
            yield Fitted(arm, family, arm.response, arm.size, mean[None], k)
        elif arm.x is not None:
            x = design.row(arm.x)
            for rows in _pieces(fit, arm):
                mean = link.inverse(x[rows] @ terms)
                yield Fitted(arm, family, arm.response[rows], arm.size[rows], mean, k)


def precisions(fit: Fit) -> dict[tuple[str, str], np.ndarray]:
    """Return draws of 1/σ² for each arm that has a residual SD."""
    sds = fit.design.residual_sds
    draws = fit.draws if sds else {}
    return {label: draws[scale.name].to_numpy() ** -2 for label, scale in sds.items()}


def log_likelihoods(fit: Fit) -> Iterator[np.ndarray]:
    """Yield the log-likelihood of every row, in the order of the network's arms."""
    if fit.network.outcome == "survival":
        yield from _survival(fit)
        return
    precision = precisions(fit)
    for arm, family, response, size, mean, k in fitted_values(fit):
        response, size = response[:, None], size[:, None] * precision.get(arm.label, 1)
        events = np.round(response * size)
        if family is FAMILIES["continuous"]:
            yield (np.log(size / (2 * np.pi)) - size * (response - mean) ** 2) / 2
        elif family is FAMILIES["count"]:
            yield count_kernel(events, size * mean, k) + count_constants(events, k)
        elif arm.x is not None:
            yield np.log(np.abs(mean - (1 - response)))
        else:
            if fit.design.model.two_parameter:
                adjusted = _mean_square(fit, arm) / mean
                size, mean = size * mean / adjusted, adjusted
            ways = gammaln(size + 1) - gammaln(events + 1) - gammaln(size - events + 1)
            yield ways + xlogy(events, mean) + xlog1py(size - events, -mean)


def _arms(fit: Fit) -> Iterator[tuple[Arm, Rule | None, np.ndarray]]:
    coefficients = np.ascontiguousarray(fit.coefficients.T)
    for arm, rule, matrix in zip(fit.network.arms, fit.design.rules, fit.design.arms, strict=True):
        yield arm, rule, matrix @ coefficients


def _pieces(fit: Fit, arm: Arm) -> Iterator[slice]:
    step = max(CELLS // len(fit.coefficients), 1)
    return (slice(start, start + step) for start in range(0, len(arm.size), step))


def _mean_square(fit: Fit, wanted: Arm) -> np.ndarray:
    rule, terms = next((rule, terms) for arm, rule, terms in _arms(fit) if arm is wanted and rule)
    level, inverse = fit.design.row(rule.mean) @ terms, fit.design.link.inverse
    return np.sum(
        [w @ inverse(level + shifts) ** 2 for w, shifts in rule.spread(terms[1:].T)], axis=0
    )


def _survival(fit: Fit) -> Iterator[np.ndarray]:
    design = fit.design
    for log_weights, (arm, rule, terms) in zip(design.log_weights, _arms(fit), strict=True):
        if not arm.follow_up:
            yield (np.log(arm.size / (2 * np.pi)) - arm.size * (arm.response - terms[:1]) ** 2) / 2
            continue
        basis, status = design.bases[arm.study], arm.follow_up.status
        weights = np.exp(log_weights[: basis.size] @ fit.coefficients.T)
        survived, final = basis.rows(arm.follow_up)
        if rule:
            shares, shifts = map(np.concatenate, zip(*rule.spread(terms[1:].T), strict=True))
            rates = np.exp(design.row(rule.mean) @ terms + shifts)
        for rows in _pieces(fit, arm):
            if arm.x is not None:
                shares, own = np.ones(1), np.exp(design.row(arm.x[rows]) @ terms)[:, None]
            else:
                own = np.broadcast_to(rates, (len(status[rows]), *rates.shape))
            patients = zip(
                status[rows], survived[rows] @ weights, final[rows] @ weights, own, strict=True
            )
            yield np.log([_likelihood(*patient, shares) for patient in patients])


def _likelihood(
    status: int, survived: np.ndarray, final: np.ndarray, rates: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Return one patient's likelihood in each draw, averaged over the rows of rates."""
    alive = rates * -survived
    np.exp(alive, out=alive)
    if status == RIGHT_CENSORED:
        return shares @ alive
    alive *= rates if status == EVENT else -np.expm1(rates * -final)
    return shares @ alive * (final if status == EVENT else 1)
