"""Adjust one trial's contrast to a target population, for any outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import entr

from itclab.data.arms import Arm, PatientArm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.methods.adjustment import gates
from itclab.methods.adjustment.bootstrap import bootstrap, check_count
from itclab.methods.adjustment.marginal_hazard import anchored_ratio
from itclab.methods.adjustment.pooled_arms import restricted, studies_of
from itclab.methods.adjustment.regression import Regression
from itclab.methods.effect import Effect
from itclab.methods.maic import contrast_of_means, weighted_hazard_ratio
from itclab.methods.matching import Match, Matching
from itclab.methods.overlap import balance_table, check_overlap
from itclab.methods.stc import OutcomeModel, Terms
from itclab.methods.trials import Pair, arm_mean, at_limit, covariates_of
from itclab.numerics.balance import balancing_weights
from itclab.numerics.links import LINKS
from itclab.numerics.resampling import effective_size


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
    published_share : float
        Of the variance, if the control is a published arm.
    """

    effect: Effect
    weights: np.ndarray
    balance: pd.DataFrame
    estimates: np.ndarray
    failures: dict[str, int]
    published_share: float = 0.0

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
    def remark(self) -> str:
        """How many resamples failed, if any did."""
        return _failed_resamples(self.estimates, self.failures)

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
    population: Population | Matching,
    link: str,
    *,
    resamples: int | None = None,
    seed: int | None = None,
) -> tuple[Effect, str]:
    """Return one trial's marginal effect in a population by weighting, and any remark on it.

    Parameters
    ----------
    resamples, seed : int, optional
        Bootstrap the standard error, which is otherwise a sandwich.

    Raises
    ------
    FitError
        If a gate fails.
    """
    if isinstance(population, Population):
        population = Matching.of(network, population)
    effect, _, estimates, failures, _ = _weighed(pair.arms, population, link, resamples, seed)
    return effect, _failed_resamples(estimates, failures)


def stc_effect(
    network: Network,
    pair: Pair,
    population: Population | Regression,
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
    if isinstance(population, Population):
        population = Regression.of(network, population)
    arms, terms, left_out = population.prepared(pair.arms)
    pair, unseen = Pair(*arms), ""
    if estimand == "conditional":
        effect = outcome_model(pair, link, terms).conditional(population.mean)
    elif pair.follow_up:
        effect, unseen = anchored_ratio(pair, population.rule(), follow_up, terms)
    else:
        rule = population.rule()
        effect = outcome_model(pair, link, terms).marginal(rule)
    return gated(pair, effect, link), "; ".join(filter(None, [left_out, unseen]))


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
    network.kind.require_one_response()
    regression = Regression.of(network, target, modifiers)
    return stc_effect(network, pair, regression, network.kind.link(link).name, "conditional")[0]


def maic_contrast(
    network: Network,
    pair: Pair,
    target: Population,
    link: str | None = None,
    *,
    match: Match | None = None,
    resamples: int | None = None,
    seed: int | None = None,
    small_sample: bool = True,
) -> Maic:
    """Return the marginal effect in the target, matching what it reports.

    Parameters
    ----------
    network : Network
    pair : Pair
        Two arms with individual data, from `itclab.methods.trials.pairs`.
    target : Population
    link : str, optional
        By default, the outcome's usual one.
    match : mapping, optional
        The summaries to match, as in `itclab.methods.matching.Matching.of`.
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
    network.kind.require_one_response()
    link = network.kind.link(link).name
    check_overlap(network, [pair], target, match)
    matching = Matching.of(network, target, match)
    return weigh(network, pair.arms, matching, link, resamples, seed, small_sample)


def weigh(
    network: Network,
    arms: Sequence[Arm],
    matching: Matching,
    link: str,
    resamples: int | None,
    seed: int | None,
    small_sample: bool = True,
) -> Maic:
    """Do the work of `maic_contrast`, for a treated arm and its control.

    For survival, the control may be a published arm. Otherwise one arm may stand alone, and the
    effect is then its link-scale mean.
    """
    fit = _weighed(arms, matching, link, resamples, seed, small_sample)
    effect, weights, estimates, failures, share = fit
    x = covariates_of([arm for arm in arms if isinstance(arm, PatientArm)])
    balance = balance_table(network, x, weights, matching.target)
    return Maic(effect, weights, balance, estimates, failures, share)


def _weighed(
    arms: Sequence[Arm],
    matching: Matching,
    link: str,
    resamples: int | None,
    seed: int | None,
    small_sample: bool = True,
) -> tuple[Effect, np.ndarray, np.ndarray, dict[str, int], float]:
    """Return the fields of `Maic` but for its table of balance, which costs as much as the fit."""
    if seed is not None:
        check_count("seed", seed, 0)
    x, study = covariates_of([arm for arm in arms if isinstance(arm, PatientArm)]), arms[0].study
    # Patients who can have no weight must not count in leverages, degrees of freedom or resamples.
    eligible, everyone = matching.eligible(x), np.zeros(len(x))
    arms, z = _eligible_arms(arms, eligible), matching.imbalances(x[eligible])
    patients = np.ones((1, sum(len(arm.size) for arm in arms)))
    (weights,), _, (failure,) = _weighted_fits(arms, z, patients, link, np.ones(len(z)))
    gates.require(study, failure)
    effect, share = _sandwich(arms, z, weights, link)
    if np.isnan(effect.se).any():
        gates.require(study, gates.NO_VARIANCE)
    effect, everyone[eligible] = gated(arms[0], effect, link), weights
    if resamples is None:
        return effect, everyone, np.empty(0), {}, share
    estimates, tally = bootstrap(
        arms, lambda counts: _weighted_fits(arms, z, counts, link, weights)[1:], resamples, seed
    )
    se = np.maximum(estimates.std(ddof=1), effect.se * small_sample)
    return effect._replace(se=se), everyone, estimates, tally, share


def _failed_resamples(estimates: np.ndarray, failures: dict[str, int]) -> str:
    failed = sum(failures.values())
    return f"{failed} of {failed + len(estimates)} resamples failed" if failed else ""


def outcome_model(pair: Pair, link: str, terms: Terms) -> OutcomeModel:
    """Fit a trial's regression: binomial, linear, Poisson or Cox, as the outcome requires."""
    x, y, treated = pair.patients()
    follow_up = pair.follow_up
    if pair.lacks_events(np.ones(len(treated)), link):
        gates.require(pair.study, gates.NO_EVENTS)
    if follow_up:
        return OutcomeModel.cox(x, follow_up, treated, terms)
    return OutcomeModel.fit(x, y, treated, link, terms, pair.exposure(link))


def gated(whose: Pair | Arm, effect: Effect, link: str) -> Effect:
    """Return the one effect of a batch, or raise `FitError` if it fails the regression's gate."""
    gates.require(whose.study, gates.regression_failures(effect, link).item())
    return Effect(effect.estimate[0], effect.se[0])


def _eligible_arms(arms: Sequence[Arm], eligible: np.ndarray) -> list[Arm]:
    """Keep the patients who can have weight, and refuse a trial that is left with one arm."""
    kept = restricted(arms, eligible)
    own = [arm for arm in kept if isinstance(arm, PatientArm)]
    trials = {study for arm in own if arm.n for study in studies_of(arm)}
    for arm in own:
        if lost := sorted(trials - set(studies_of(arm) if arm.n else [])):
            where = f" in {lost[0]}" * (lost[0] != arm.study)
            reason = f"the target's ranges and shares rule out every patient on {arm.treatment}"
            gates.require(arm.study, reason + where)
    return kept


def _sandwich(
    arms: Sequence[Arm], z: np.ndarray, weights: np.ndarray, link: str
) -> tuple[Effect, float]:
    """Return the effect as a batch of one, and any published arm's share of its variance."""
    if len(arms) == 1:
        exposure = arms[0].size if LINKS[link].family.has_exposure else None
        return contrast_of_means(z, weights, arms[0].response[None], None, link, exposure), 0.0
    pair = Pair(*arms)
    if times := pair.stratified_follow_up:
        return weighted_hazard_ratio(z, weights, times, np.arange(pair.n) < pair.treated.n)
    _, y, treated = pair.patients()
    exposure = pair.exposure(link)
    return contrast_of_means(z, weights[None], y, treated, link, exposure, pair.strata), 0.0


def _weighted_fits(
    arms: Sequence[Arm], z: np.ndarray, counts: np.ndarray, link: str, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weights, the estimate and the reason for failure, for each row of counts.

    Patients beyond the rows of `z` are those of a published arm, and keep their counts. A tilt of
    even weights, such as the whole sample's solution, may be the `start`: the end is the same.
    """
    weights, found = balancing_weights(z, counts[:, : len(z)] * start)
    if len(arms) == 1:
        estimate, lacking = arm_mean(arms[0], weights, link), at_limit(arms[0], weights, link)
        others = np.where(np.isfinite(estimate), gates.PASSED, gates.NO_EVENTS)
    else:
        pair, everyone = Pair(*arms), np.hstack([weights * len(z), counts[:, len(z) :]])
        effect, lacking = pair.weighted(everyone, link), pair.lacks_events(everyone, link)
        estimate, others = effect.estimate, gates.regression_failures(effect, link)
    failures = np.select([~found, lacking], [gates.NO_WEIGHTS, gates.NO_EVENTS], others)
    return weights, estimate, failures
