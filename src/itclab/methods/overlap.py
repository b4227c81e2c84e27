"""Whether a trial's patients can be weighted to resemble a target, and how well they were."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import linprog

from itclab.data.arms import Arm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import OverlapError
from itclab.methods.adjustment.gates import NO_WEIGHTS
from itclab.methods.matching import Match, Matching, Summary, summaries_of
from itclab.methods.trials import Pair, covariates_of
from itclab.numerics.rounding import inner_range

INFEASIBLE = 2  # linprog's status


def check_overlap(
    network: Network,
    trials: Iterable[Pair | Sequence[Arm]],
    target: Population,
    match: Match | None = None,
) -> None:
    """Refuse a target that no weights can match. If none are found, a linear programme decides.

    Parameters
    ----------
    network : Network
    trials : iterable
        Each is a `Pair`, or any arms that are weighted together.
    target : Population
    match : mapping, optional
        As in `itclab.methods.matching.Matching.of`.

    Raises
    ------
    OverlapError
        Naming each study, and the summaries that stand in the way.

    Examples
    --------
    >>> check_overlap(network, [network.arms_of("ASPEN")], clinic)
    """
    groups = [trial.arms if isinstance(trial, Pair) else trial for trial in trials]
    matching = Matching.of(network, target, match)
    problems = [
        f"study {arms[0].study}: {reason}; change the target, match less, or drop maic"
        for arms in groups
        for reason in unmatched(arms, matching)
    ]
    if problems:
        raise OverlapError(*dict.fromkeys(problems))


def unmatched(arms: Sequence[Arm], matching: Matching) -> list[str]:
    """Return the reasons why no weights match these arms to the target: none, if some do."""
    x = covariates_of(arms)
    if matching.weights(x)[1]:
        return []
    if not matching.whole:
        return [NO_WEIGHTS]
    return [f"no MAIC weights exist, because {obstacle}" for obstacle in _obstacles(x, matching)]


def check_any_overlap(
    network: Network, groups: Sequence[Sequence[Arm]], target: Population, match: Match | None
) -> None:
    """Refuse a target as `check_overlap` does, but only if none of the groups can match it."""
    matching = Matching.of(network, target, match)
    if all(unmatched(arms, matching) for arms in groups):
        check_overlap(network, groups, target, match)


def balance_table(
    network: Network, x: np.ndarray, weights: np.ndarray, target: Population
) -> pd.DataFrame:
    """Return each covariate's mean and SD in the target, and before and after weighting.

    ``difference_before`` and ``difference_after`` are the mean's excess over the target's, in
    units of the trial's own SD. What the target does not report is NaN.
    """
    names, reported = network.covariates, {}
    for name, kind in network.kinds.items():
        for cell in summaries_of(network, target, name):
            key = f"{name}_{cell.name}"
            reported[f"{key}_mean" if kind.labelled else key] = cell.value
    mean, sd = (Population(reported).means(names), Population(reported).sds(names))
    # A share's SD follows from it.
    sd = np.where(network.binary & ~np.isnan(mean), target.sds(names), sd)
    table = {"mean_target": mean, "sd_target": sd}
    unit = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
    for when, w in ("before", None), ("after", weights):
        table[f"mean_{when}"] = mean = np.average(x, axis=0, weights=w)
        table[f"sd_{when}"] = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=w))
        table[f"difference_{when}"] = (mean - table["mean_target"]) / unit
    return pd.DataFrame({"covariate": names, **table})


def _obstacles(x: np.ndarray, matching: Matching) -> Iterator[str]:
    z, summaries = matching.imbalances(x), matching.summaries

    def conflict(columns: list[int]) -> list[Summary]:
        """Return summaries that cannot be matched together, none of which can be spared."""
        if _surrounds_zero(z[:, columns]):
            return []
        for j in columns[::-1]:
            if not _surrounds_zero(z[:, (fewer := [k for k in columns if k != j])]):
                columns = fewer
        return [summaries[j] for j in columns]

    rest = []
    for name in matching.covariates:
        own = [j for j, summary in enumerate(summaries) if summary.covariate == name]
        if found := conflict(own):
            yield f"the target's {name} has {_out_of_reach(x, found)}"
        else:
            rest += own
    if found := conflict(rest):
        names = " and ".join(dict.fromkeys(summary.covariate for summary in found))
        cells = ", ".join(map(str, found))
        yield f"the target's {names} can each be matched, but not together ({cells})"


def _out_of_reach(x: np.ndarray, summaries: Sequence[Summary]) -> str:
    """Set some summaries of one covariate against the patients' values."""
    first, even = summaries[0], np.full(len(x), 1 / len(x))
    if first.kind.labelled:
        levels = [first._replace(name=level) for level in first.kind.summaries]
        absent = [each for each in levels if each.value > 0 and each.observed(x, even) < 1e-12]
        shares = " and ".join(f"{s.value:.1%} at level {s.name}" for s in absent or summaries)
        return shares + (", which no patient has" if absent else ", out of reach of the patients")
    names = [summary.name for summary in summaries]
    names = list(dict.fromkeys(["mean"] * ("sd" in names) + names))
    values = " with ".join(f"{key.replace('sd', 'SD')} {first.given[key]:g}" for key in names)
    # This goes into reports, and the ends are patients' own values.
    low, high = inner_range(x[:, first.place].min(), x[:, first.place].max())
    return f"{values}, out of reach of patients whose values run from about {low:g} to {high:g}"


def _surrounds_zero(z: np.ndarray) -> bool:
    """Say whether zero is in the convex hull of the rows."""
    size = np.abs(z).max(axis=0)
    equations = np.vstack([np.ones(len(z)), (z / np.where(size > 0, size, 1)).T])
    wanted = np.eye(len(equations))[0]
    result = linprog(np.zeros(len(z)), A_eq=equations, b_eq=wanted, options={"presolve": False})
    return result.status != INFEASIBLE
