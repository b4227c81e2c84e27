"""The true value of an estimand, in a trial's population as it was designed."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax
from scipy.stats import qmc

from itclab.errors import InputError, refuse
from itclab.numerics.hazard_ratio import average_log_ratio
from itclab.numerics.links import Link
from itclab.outcomes.drawing import Process
from itclab.simulation.design import TrialDesign, design_of
from itclab.simulation.settings import Estimand, Simulate, messages

# An even grid converges faster than Gauss-Hermite nodes where a large slope makes a risk a step.
SCORES = np.linspace(-15, 15, 1501)
SOBOL_BITS, SOBOL_POINTS = 30, 2**16
HAZARD_NODES, TIMES = 600, 2000
LARGEST_LOG_RATE = 300  # keeps a rate times a time within floating point
NEGLIGIBLE = 1e-13  # a share of a population
LARGEST_SHARE = 0.02  # of a mean rate that may rest on one point


class Predictor(NamedTuple):
    """The distribution of one treatment's linear predictor over a population."""

    values: np.ndarray
    weights: np.ndarray


def true_value(simulate: Simulate, estimand: Estimand) -> float:
    """Return the link-scale effect in the target trial's population, at the mean effects.

    A conditional effect is that at the population's means. A marginal one compares the two
    treatments' mean outcomes. For survival it is the log hazard ratio to which a Cox regression
    tends, in a trial of the two with equal arms and the target's censoring.

    Parameters
    ----------
    simulate : Simulate
        The outcome model and the trials.
    estimand : Estimand
        The treatments, the target and the kind of effect.

    Returns
    -------
    float
        By one-dimensional quadrature if the covariates are normal, and otherwise from 65,536
        fixed Sobol points.

    Raises
    ------
    InputError
        If the settings contradict each other, or the effect is not finite.

    References
    ----------
    Struthers CA, Kalbfleisch JD (1986). Misspecified proportional hazard models. Biometrika 73,
    363-369.

    Examples
    --------
    An odds ratio is nearer to 1 in a population than for any of its members:

    >>> simulate = Simulate(
    ...     outcome="binary",
    ...     covariates={"x": "normal"},
    ...     prognostic=2,
    ...     treatments={"C": {}, "A": {"effect": -1}},
    ...     trials={"AC": {"data": "ipd", "n": 300, "allocation": ["A", "C"]}},
    ... )
    >>> round(true_value(simulate, Estimand(treatment="A", comparator="C", target="AC")), 2)
    -0.61
    """
    refuse(messages(simulate, estimand))
    design, pair = design_of(simulate), (estimand.treatment, estimand.comparator)
    trial = design.trials[estimand.target or next(iter(design.trials))]
    (level, other_level), link = (trial.levels[name] for name in pair), trial.process.link
    slopes, other_slopes = (trial.slopes[name] for name in pair)
    conditional = float(level - other_level + (slopes - other_slopes) @ trial.mean)
    # Averaging changes no difference in means, nor a ratio of rates that is the same for all.
    collapsible = link.multiplicative and not design.outcome.timed
    constant = (slopes == other_slopes).all() and (
        collapsible or not conditional or not slopes.any()
    )
    if estimand.kind == "conditional" or link.linear or constant:
        return conditional
    first, second = (_predictor(trial, name) for name in pair)
    with np.errstate(all="ignore"):
        if design.outcome.timed:
            value = _log_hazard_ratio(first, second, trial.process)
        else:
            value = _level(first, link) - _level(second, link)
    if not np.isfinite(value):
        raise InputError(
            f"the marginal effect of {' against '.join(pair)} in trial {estimand.target} is not "
            "finite, or rests on the far tail of a covariate; check the intercept and the slopes"
        )
    return value


def _predictor(trial: TrialDesign, treatment: str) -> Predictor:
    """Integrate over the covariates that are not normal, and one normal score for all the rest."""
    level, slopes, others = trial.levels[treatment], trial.slopes[treatment], list(trial.others)
    combined = trial.mixing @ slopes
    if not slopes[others].any():
        values = level + trial.mean @ slopes + np.linalg.norm(combined) * SCORES
        return Predictor(values, softmax(-(SCORES**2) / 2))
    # The first scores each go to a covariate's own margin, where Sobol points are most even.
    directions = np.linalg.qr(np.column_stack([trial.mixing[:, others], combined]))[0]
    scores, weights = _sobol_rule(directions.shape[1])
    return Predictor(level + trial.covariates(scores @ directions.T) @ slopes, weights)


@lru_cache(maxsize=2)
def _sobol_rule(dimension: int) -> tuple[np.ndarray, np.ndarray]:
    """Return weighted normal scores, spread wider than patients' so as to reach into the tails."""
    cells = qmc.Sobol(dimension, bits=SOBOL_BITS, rng=0).random(SOBOL_POINTS)
    scores, variance = ndtri(cells + 0.5 ** (SOBOL_BITS + 1)), 1 + 3 / dimension
    return np.sqrt(variance) * scores, softmax((1 - variance) * np.vecdot(scores, scores) / 2)


def _level(predictor: Predictor, link: Link) -> float:
    """Return the link of the mean outcome, or NaN if a tail is too heavy for it to have one."""
    terms = predictor.weights * link.inverse(predictor.values)
    settled = link.bounded or terms.max() < LARGEST_SHARE * terms.sum()
    return float(link.forward(terms.sum())) if settled else np.nan


def _log_hazard_ratio(first: Predictor, second: Predictor, process: Process) -> float:
    """Solve the expected Cox score, with the baseline's cumulative hazard as the clock."""
    arms = [_binned(first), _binned(second)]
    log_rates = np.concatenate([arm.values for arm in arms])
    nobody = -np.log(NEGLIGIBLE)  # the cumulative hazard that nobody outlasts
    end = min(process.end, nobody / process.censoring if process.censoring else np.inf)
    last = min(process.hazard.cumulative(end), nobody * np.exp(-log_rates.min()))
    start = 1e-4 * min(last, np.exp(-log_rates.max()))
    if not 0 < start < last < np.inf:
        return np.nan
    busiest = min(np.log(last), -_median(arms[0]), -_median(arms[1]))
    clock = np.append(0, np.exp(_grid(np.log(start), np.log(last), busiest, TIMES)))
    survival = [np.exp(-np.outer(clock, np.exp(arm.values))) @ arm.weights for arm in arms]
    times = process.hazard.times((clock[1:] + clock[:-1]) / 2)
    observed = np.exp(-process.censoring * times) if process.censoring else np.ones(TIMES)
    return float(average_log_ratio(survival[0], survival[1], observed, observed))


def _binned(predictor: Predictor) -> Predictor:
    """Merge near values into their mean, so that many points need not each have a curve."""
    values, weights = (own[predictor.weights > NEGLIGIBLE] for own in predictor)
    values = values.clip(-LARGEST_LOG_RATE, LARGEST_LOG_RATE)
    bins = np.digitize(values, _grid(values.min(), values.max(), _median(predictor), HAZARD_NODES))
    mass, moment = np.bincount(bins, weights), np.bincount(bins, weights * values)
    return Predictor(moment[mass > 0] / mass[mass > 0], mass[mass > 0] / mass.sum())


def _median(predictor: Predictor) -> float:
    values, weights = predictor
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _grid(low: float, high: float, centre: float, n: int) -> np.ndarray:
    """Return points that are closest about a centre, so that a long tail takes few of them."""
    return centre + np.sinh(np.linspace(np.arcsinh(low - centre), np.arcsinh(high - centre), n))
