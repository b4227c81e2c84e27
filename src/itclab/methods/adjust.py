"""Adjust one trial's contrast to a target population, for any outcome."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import entr

from itclab.data.arms import Arm, PatientArm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.adjustment import gates
from itclab.methods.adjustment.marginal_hazard import anchored_ratio
from itclab.methods.effect import Effect
from itclab.methods.maic import imbalances, weighted_contrast, weighted_hazard_ratio
from itclab.methods.overlap import balance_table, check_overlap, matched_moments
from itclab.methods.stc import OutcomeModel
from itclab.methods.trials import Pair, covariates_of
from itclab.numerics.balance import balancing_weights
from itclab.numerics.resampling import effective_size

PIECE = 2**16  # resamples times patients that are held at once


@dataclass(frozen=True)
class Maic:
    """A weighted trial's marginal effect, its weights, and any bootstrap.

    Attributes
    ----------
    weights : array
        They sum to 1, and are in the order of `Pair.patients`.
    balance : DataFrame
        Each covariate in the target, and before and after weighting.
    estimates : array
        From the resamples that passed the gates; empty without a bootstrap.
    failures : dict
        The number of the other resamples, by reason.
    """

    effect: Effect
    weights: np.ndarray
    balance: pd.DataFrame
    estimates: np.ndarray
    failures: dict[str, int]

    def __repr__(self) -> str:
        """Show the effect, what the weights cost, and the balance that they reach."""
        passed, failed = len(self.estimates), sum(self.failures.values())
        bootstrap = f", from {passed} of {passed + failed} resamples" if passed else ""
        (estimate, se), worst = self.effect, self.diagnostics["worst_imbalance"]
        return (
            f"MAIC, on the link scale: {estimate:.3g} (SE {se:.3g}{bootstrap})\n"
            f"Effective sample size {self.ess:.1f} of {len(self.weights)} patients\n"
            f"Largest standardised difference left: {worst:.2f}"
        )

    @property
    def ess(self) -> float:
        """The effective sample size."""
        return float(effective_size(self.weights))

    @property
    def diagnostics(self) -> dict[str, float]:
        """How uneven the weights are, what imbalance is left, and how sure the bootstrap is."""
        passed = len(self.estimates)
        error = float(self.effect.se) / np.sqrt(2 * (passed - 1)) if passed else 0.0
        return weight_diagnostics(self.weights, self.balance) | {
            "resamples_passed": passed,
            "resamples_failed": sum(self.failures.values()),
            "se_monte_carlo_error": error,
        }


def weight_diagnostics(weights: np.ndarray, balance: pd.DataFrame) -> dict[str, float]:
    """Say how uneven weights that sum to 1 are, and what imbalance they leave."""
    n, descending = len(weights), np.sort(weights)[::-1]
    return {
        "n": n,
        "ess": float(effective_size(weights)),
        "entropy": entr(weights).sum() / np.log(n),
        "coefficient_of_variation": n * weights.std(ddof=1),
        "largest_share": descending[0],
        "top_5_percent_share": descending[: -(-n // 20)].sum(),
        "worst_imbalance": balance.difference_after.abs().max(),
    }


def maic_effect(
    network: Network,
    pair: Pair,
    population: Population,
    link: str,
    *,
    resamples: int | None = None,
    seed: int | None = None,
) -> tuple[Effect, str]:
    """Return one trial's marginal effect in a population by weighting, and any remark on it.

    Parameters
    ----------
    resamples, seed : int, optional
        For survival, bootstrap the standard error. Otherwise it is a sandwich.

    Raises
    ------
    FitError
        If a gate fails.
    """
    resamples = resamples if network.kind.timed else None
    fit = weigh(network, pair, population, link, resamples, seed)
    failed = sum(fit.failures.values())
    return fit.effect, f"{failed} of {resamples} resamples failed" if failed else ""


def stc_effect(
    network: Network,
    pair: Pair,
    population: Population,
    link: str,
    estimand: str | None = None,
    *,
    follow_up: Sequence[Arm] | None = None,
) -> tuple[Effect, str]:
    """Return one trial's effect in a population by regression, and any remark on it.

    Parameters
    ----------
    estimand : {"marginal", "conditional"}, optional
        Averaged over the population by G-computation, the default, or taken at its means.
    follow_up : two arms, optional
        The published comparator's and anchor's, whose hazard ratio this one will be set against.
        A marginal hazard ratio then refers to their follow-up, and otherwise to the trial's own.

    Raises
    ------
    FitError
        If a gate fails.
    """
    if estimand == "conditional":
        return stc_contrast(network, pair, population, link), ""
    rule = network.rule(population)
    if not pair.follow_up:
        return gated(pair, outcome_model(network, pair, link).marginal(rule), link), ""
    effect, remark = anchored_ratio(pair, rule, follow_up)
    return gated(pair, effect, link), remark


def stc_contrast(
    network: Network,
    pair: Pair,
    target: Population,
    link: str | None = None,
    modifiers: Sequence[str] | None = None,
) -> Effect:
    """Return the conditional effect at the target's means.

    Parameters
    ----------
    network : Network
    pair : Pair
        Two arms with individual data, from `itclab.methods.trials.pairs`.
    target : Population
    link : str, optional
        By default, the outcome's usual one.
    modifiers : sequence of str, optional
        The covariates that interact with treatment: by default, all. Every one is prognostic.

    Returns
    -------
    Effect

    Raises
    ------
    FitError
        If the regression fails a gate.

    References
    ----------
    Phillippo DM and others (2016). NICE DSU Technical Support Document 18: Methods for population-
    adjusted indirect comparisons in submissions to NICE.

    Examples
    --------
    >>> from itclab.methods.trials import pairs
    >>> pair = pairs(network)["Drug A", "Placebo"][0]
    >>> effect = stc_contrast(network, pair, clinic)
    >>> print(f"{effect.estimate:.2f} (SE {effect.se:.2f})")
    1.50 (SE 0.37)
    """
    target = network.described(target)
    model = outcome_model(network, pair, link, modifiers)
    return gated(pair, model.conditional(target.means(network.covariates)), model.link.name)


def maic_contrast(
    network: Network,
    pair: Pair,
    target: Population,
    link: str | None = None,
    *,
    resamples: int | None = None,
    seed: int | None = None,
    small_sample: bool = True,
) -> Maic:
    """Return the marginal effect in the target, matching its means and any SDs that it gives.

    Parameters
    ----------
    network : Network
    pair : Pair
        Two arms with individual data, from `itclab.methods.trials.pairs`.
    target : Population
    link : str, optional
        By default, the outcome's usual one.
    resamples, seed : int, optional
        Bootstrap the standard error, which is otherwise the sandwich of `weighted_contrast`.
        Patients are drawn within each arm, and the weights found again each time. Each study has
        its own random stream.
    small_sample : bool
        A bootstrap is too narrow when a few patients have most of the weight, so the standard
        error is at least the sandwich. False gives the resamples' plain SD.

    Returns
    -------
    Maic

    Raises
    ------
    InputError
        If no weights exist.
    FitError
        If the weights, the regression or the bootstrap fails a gate.

    References
    ----------
    Signorovitch JE and others (2010). Comparative effectiveness without head-to-head trials.
    Pharmacoeconomics 28, 935-945.

    Examples
    --------
    >>> from itclab.methods.trials import pairs
    >>> pair = pairs(network)["Drug A", "Placebo"][0]
    >>> maic_contrast(network, pair, clinic)
    MAIC, on the link scale: 1.33 (SE 0.418)
    Effective sample size 120.6 of 500 patients
    Largest standardised difference left: 0.00
    """
    link = network.kind.link(link).name
    check_overlap(network, [pair], target)
    return weigh(network, pair, target, link, resamples, seed, small_sample)


def weigh(
    network: Network,
    pair: Pair,
    target: Population,
    link: str,
    resamples: int | None,
    seed: int | None,
    small_sample: bool = True,
) -> Maic:
    """Do the work of `maic_contrast`. For survival, the control may be a published arm."""
    if seed is not None:
        _check_count("seed", seed, 0)
    x = covariates_of([arm for arm in pair.arms if isinstance(arm, PatientArm)])
    moments = matched_moments(network, target)
    z, patients = imbalances(x, *moments), np.ones((1, int(pair.n)))
    (weights,), _, (failure,) = weighted_fits(pair, z, patients, link)
    gates.require(pair.study, failure)
    if times := pair.follow_up:
        effect = weighted_hazard_ratio(z, weights, times, np.arange(pair.n) < pair.treated.n)
    else:
        effect = weighted_contrast(*pair.patients(), *moments, link, pair.exposure(link))
    if np.isnan(effect.se).any():
        gates.require(pair.study, gates.NO_VARIANCE)
    effect, balance = gated(pair, effect, link), balance_table(network, x, weights, target)
    if resamples is None:
        return Maic(effect, weights, balance, np.empty(0), {})
    estimates, tally = bootstrap(
        pair, lambda counts: weighted_fits(pair, z, counts, link)[1:], resamples, seed
    )
    se = np.maximum(estimates.std(ddof=1), effect.se * small_sample)
    return Maic(effect._replace(se=se), weights, balance, estimates, tally)


def outcome_model(
    network: Network, pair: Pair, link: str | None = None, modifiers: Sequence[str] | None = None
) -> OutcomeModel:
    """Fit a trial's regression: binomial, linear, Poisson or Cox, as the outcome requires."""
    link, names = network.kind.link(link).name, network.covariates
    if unknown := sorted(set(modifiers or ()) - set(names)):
        raise InputError(f"a modifier must be one of {', '.join(names)}, not {', '.join(unknown)}")
    interacts = None if modifiers is None else np.array([name in modifiers for name in names], bool)
    x, y, treated = pair.patients()
    follow_up = pair.follow_up
    if pair.lacks_events(np.ones(len(treated)), link):
        gates.require(pair.study, gates.NO_EVENTS)
    if follow_up:
        return OutcomeModel.cox(x, follow_up, treated, interacts)
    return OutcomeModel.fit(x, y, treated, link, interacts, pair.exposure(link))


def gated(pair: Pair, effect: Effect, link: str) -> Effect:
    """Return the one effect of a batch, or raise `FitError` if it fails the regression's gate."""
    gates.require(pair.study, gates.regression_failures(effect, link).item())
    return Effect(effect.estimate[0], effect.se[0])


def bootstrap(
    pair: Pair,
    fits: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    resamples: int,
    seed: int | None,
) -> tuple[np.ndarray, dict[str, int]]:
    """Resample within each arm, and return the usable estimates and a tally of the others.

    `fits` turns counts (resamples, patients) into estimates and reasons for failure.
    """
    if seed is None:
        raise InputError("MAIC needs a seed for its bootstrap")
    _check_count("resamples", resamples, 2)
    rng = np.random.default_rng([seed, crc32(pair.study.encode())])
    pieces = map(fits, _counts(pair, resamples, rng))
    estimates, failures = map(np.concatenate, zip(*pieces, strict=True))
    return estimates[failures == gates.PASSED], gates.tally_resamples(pair.study, failures)


def _check_count(name: str, value: int, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value}")


def _counts(pair: Pair, resamples: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield how often each patient is drawn in each resample, a few resamples at a time."""
    sizes = [len(pair.treated.size), len(pair.control.size)]
    n, arm_size, arm_start = sum(sizes), np.repeat(sizes, sizes), np.repeat([0, sizes[0]], sizes)
    step = max(1, PIECE // n)
    for done in range(0, resamples, step):
        rows = min(step, resamples - done)
        drawn = (rng.random((rows, n)) * arm_size).astype(int) + arm_start
        drawn += n * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=rows * n).reshape(rows, n)


def weighted_fits(
    pair: Pair, z: np.ndarray, counts: np.ndarray, link: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weights, the estimate and the reason for failure, for each row of counts.

    Patients beyond the rows of `z` are those of a published arm, and keep their counts.
    """
    weights, found = balancing_weights(z, counts[:, : len(z)])
    everyone = np.hstack([weights * len(z), counts[:, len(z) :]])
    effect = pair.weighted(everyone, link)
    failures = np.select(
        [~found, pair.lacks_events(everyone, link)],
        [gates.NO_WEIGHTS, gates.NO_EVENTS],
        gates.regression_failures(effect, link),
    )
    return weights, effect.estimate, failures
