"""Marginal hazard ratios from a Cox regression with covariates, by G-computation.

The regression's survival curves are averaged over the target, and reduced to the ratio that a Cox
regression on treatment alone would find there (Daniel, Zhang and Farewell, 2021). Standard errors
are from each patient's influence, through the coefficients and the baseline hazard.
"""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np
from scipy.special import exprel

from itclab.data.arms import EVENT, Arm, FollowUp
from itclab.data.integration import Rule
from itclab.data.kaplan_meier import under_observation
from itclab.methods.adjustment import gates
from itclab.methods.effect import Effect
from itclab.methods.maic import variance_share
from itclab.methods.stc import CONTROL, TREATED, Terms, design_matrix
from itclab.methods.trials import Pair, covariates_of
from itclab.numerics.cox import fit_cox
from itclab.numerics.cox_influence import CoxInfluence
from itclab.numerics.hazard_ratio import average_log_ratio
from itclab.numerics.rounding import floored
from itclab.numerics.sandwich import robust_se

INTERVALS = 32  # the ratio of marginal hazards changes slowly, so a coarse grid is accurate
MOST_COHORTS, COHORT_SIZE = 24, 15  # of late entrants, each cohort taken to enter at one time
LEAST_SHARE = 1e-3  # of an interval, spent by those who enter before their cohort
STEP = 1e-5  # of a log hazard, for derivatives
UNSEEN = 0.1  # the share of published events after our follow-up that deserves a remark

Course = tuple[np.ndarray, np.ndarray]  # each interval's cumulative hazard and mean number at risk


def anchored_ratio(
    pair: Pair, target: Rule, published: Sequence[Arm] | None = None, terms: Terms | None = None
) -> tuple[Effect, str]:
    """Return a trial's marginal log hazard ratio in a target, as a batch of one, and any remark.

    Parameters
    ----------
    pair : Pair
        With individual data.
    target : Rule
    published : two arms, optional
        The treated and control arms whose sizes, entry and censoring the ratio refers to. By
        default, or if they have no patients' times, the pair's own.
    terms : Terms, optional
    """
    own = _checked_times(pair)
    followed = _times(published or ()) or own
    x, _, treated = pair.patients()
    design, arms = design_matrix(x - target.mean, treated, terms)
    both = FollowUp(*np.hstack(own))
    coefficients, fit = _regression(pair.study, design[0, :, 1:], both)
    grid = _grid([both], [both, FollowUp(*np.hstack(followed))])
    followers = [_marginal_arm(target, times, grid) for times in followed]

    def ratio(beta: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        lines = (beta @ arms[arm, :, 1:].T for arm in (TREATED, CONTROL))
        first, second = (
            follow(baseline * np.exp(line[:, :1]), line[:, 1:])
            for follow, line in zip(followers, lines, strict=True)
        )
        return _log_ratio(first, second)

    baseline = fit.baseline(grid)
    if not baseline.any():
        gates.require(pair.study, gates.NO_SHARED_EVENTS)
    steps = [STEP / design[0, :, 1:].std(axis=0), STEP * baseline]
    estimate, derivatives = _linearised(ratio, [coefficients, baseline], steps)
    influence = fit.on(grid, *derivatives) / np.sqrt(1 - fit.leverage)
    return Effect(estimate, robust_se(influence[None])), _unseen(followed, grid[-1])


def beside(pair: Pair, published: Sequence[Arm]) -> tuple[Arm, Arm] | None:
    """Return the arms of a published trial that stand for a pair's, if they share a treatment.

    Their follow-up makes the pair's own hazard ratio add up with those that go through it.
    """
    for first, second in permutations(published, 2):
        if pair.control.treatment == second.treatment or pair.treated.treatment == first.treatment:
            return first, second
    return None


def unanchored_ratio(
    pair: Pair, target: Rule, terms: Terms | None = None
) -> tuple[Effect, float, str]:
    """Return the log hazard ratio of our arm, in a target, against a published arm there.

    Each arm keeps its own size and follow-up, as in MAIC's weighted Cox regression. After the
    effect come the published arm's share of its variance, and any remark.
    """
    own, other = _checked_times(pair)
    design, arms = design_matrix(covariates_of([pair.treated])[None] - target.mean, None, terms)
    x = design[0, :, 1:]
    slopes, fit = _regression(pair.study, x, own)
    _, published = _regression(pair.control.study, np.empty((len(other.time), 0)), other)
    grid = _grid([own, other], [own, other])
    as_ours, as_published = (_marginal_arm(target, times, grid) for times in (own, other))
    at_risk = np.diff(np.clip(grid, other.entry[:, None], other.time[:, None]).sum(axis=0))

    def ratio(beta: np.ndarray, baseline: np.ndarray, hazard: np.ndarray) -> np.ndarray:
        beta = beta @ arms[TREATED, 1:, 1:].T
        # Entry times shape a marginal hazard, so both arms must have the same ones.
        ours = as_published(baseline, beta)[0], as_ours(baseline, beta)[1]
        return _log_ratio(ours, (hazard, at_risk / np.diff(grid)))

    baseline, hazard = fit.baseline(grid), published.baseline(grid)
    if not (baseline.any() and hazard.any()):
        gates.require(pair.study, gates.NO_SHARED_EVENTS)
    steps = [STEP / x.std(axis=0), STEP * baseline, STEP * hazard]
    estimate, (*ours, theirs) = _linearised(ratio, [slopes, baseline, hazard], steps)
    influence = np.append(
        fit.on(grid, *ours) / np.sqrt(1 - fit.leverage), published.on(grid, np.empty(0), theirs)
    )
    effect = Effect(estimate, robust_se(influence[None]))
    return effect, variance_share(influence, len(x)), _unseen([other], grid[-1])


def _checked_times(pair: Pair) -> list[FollowUp]:
    if pair.lacks_events(np.ones(int(pair.n)), "log"):
        gates.require(pair.study, gates.NO_EVENTS)
    return _times(pair.arms)


def _times(arms: Sequence[Arm]) -> list[FollowUp]:
    return [arm.follow_up for arm in arms if arm.follow_up]


def _log_ratio(treated: Course, control: Course) -> np.ndarray:
    survival, observed = [], []
    for hazard, at_risk in treated, control:
        survival.append(np.exp(-np.cumulative_sum(hazard, axis=1, include_initial=True)))
        observed.append(at_risk / (survival[-1][:, :-1] * exprel(-hazard)))
    return average_log_ratio(*survival, *observed)


def _regression(study: str, x: np.ndarray, times: FollowUp) -> tuple[np.ndarray, CoxInfluence]:
    if not x.shape[1]:
        return np.empty(0), CoxInfluence(x, *times[:3], np.empty(0), np.empty((0, 0)))
    fit = fit_cox(x, times.time, times.status, times.entry)
    if not fit.converged:
        gates.require(study, gates.NO_REGRESSION)
    with np.errstate(all="ignore"):  # a target far from the patients can overflow; a gate follows
        return fit.coefficients, CoxInfluence(x, *times[:3], fit.coefficients, fit.covariance)


def _grid(counted: Sequence[FollowUp], followed: Sequence[FollowUp]) -> np.ndarray:
    """Cut at quantiles of the counted events, over the time in which all groups are followed."""
    start = max(times.entry.min() for times in followed)
    end = min(times.time.max() for times in followed)
    events = np.concatenate([times.time[times.status == EVENT] for times in counted])
    events = np.append(events[(start < events) & (events < end)], end)
    # The numbers at risk change fastest at the two ends, so the intervals there hold few events.
    levels = np.sin(np.linspace(0, np.pi / 2, INTERVALS + 1)[1:]) ** 2
    knots = np.quantile(events, levels, method="inverted_cdf")
    return np.unique([0, min(start, end), *knots])


def _marginal_arm(
    target: Rule, times: FollowUp, grid: np.ndarray
) -> Callable[[np.ndarray, np.ndarray], Course]:
    """Follow the target's people like this arm, given batches of hazards at its means and slopes.

    The target describes patients as they enter, so those at high risk are depleted from then on.
    """
    late = np.flatnonzero(times.entry > 0)
    groups = [np.flatnonzero(times.entry <= 0)]
    count = np.clip(len(late) // COHORT_SIZE, 1, MOST_COHORTS)
    groups += np.array_split(late[np.argsort(times.entry[late], kind="stable")], count)
    cohorts = [times.take(rows) for rows in groups if len(rows)]
    shares = np.array([len(each.time) * under_observation(each, grid) for each in cohorts])
    entries = np.array([[cohort.entry.mean()] for cohort in cohorts])
    since_entry = np.clip((grid[1:] - entries) / np.diff(grid), LEAST_SHARE, 1)

    def follow(hazard: np.ndarray, slopes: np.ndarray) -> Course:
        accrued = hazard[:, None] * since_entry
        end = accrued.cumsum(axis=2)
        ends = np.array([end - accrued, end])
        alive = np.zeros_like(ends)
        for weights, shifts in target.spread(slopes):
            alive += np.tensordot(
                weights, np.exp(-np.exp(shifts)[:, None, :, None, None] * ends), 1
            )
        before, after = alive
        lost = np.where(after > 0, np.log(before / after), 0)
        by_cohort = shares * before * exprel(-lost)
        at_risk, events = by_cohort.sum(axis=1), np.sum(by_cohort * lost / since_entry, axis=1)
        return np.where(at_risk > 0, events / at_risk, 0), at_risk

    return follow


def _linearised(
    function: Callable[..., np.ndarray], at: Sequence[np.ndarray], steps: Sequence[np.ndarray]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return a batched function's value, and its derivatives in each argument by differences."""
    point, step = np.concatenate(at), np.concatenate(steps)
    cuts = np.cumsum([len(each) for each in at])[:-1]
    with np.errstate(all="ignore"):
        values = function(*np.split(np.vstack([point, point + np.diag(step)]), cuts, axis=1))
    return values[:1], np.split((values[1:] - values[0]) / np.where(step > 0, step, 1), cuts)


def _unseen(followed: Sequence[FollowUp], end: float) -> str:
    events = np.concatenate([times.time[times.status == EVENT] for times in followed])
    share = np.sum(events > end) / max(len(events), 1)
    text = f"our follow-up ends near {floored(end):g}, before {share:.0%} of the published events"
    return text if share > UNSEEN else ""
