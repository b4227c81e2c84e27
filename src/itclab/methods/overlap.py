"""Whether a trial's patients can be weighted to resemble a target, and how well they were."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import linprog

from itclab.data.arms import Arm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import OverlapError
from itclab.methods.maic import imbalances
from itclab.methods.trials import Pair, covariates_of
from itclab.numerics.rounding import inner_range

INFEASIBLE = 2  # linprog's status


def matched_moments(network: Network, target: Population) -> tuple[np.ndarray, np.ndarray]:
    """Return the means that MAIC matches, and the SDs: NaN if binary or not given."""
    target = network.described(target)
    names = network.covariates
    return target.means(names), np.where(network.binary, np.nan, target.sds(names))


def check_overlap(
    network: Network, trials: Iterable[Pair | Sequence[Arm]], target: Population
) -> None:
    """Refuse a target that no weights can match. A linear programme decides; nothing is fitted.

    Parameters
    ----------
    network : Network
    trials : iterable
        Each is a `Pair`, or any arms that are weighted together.
    target : Population

    Raises
    ------
    OverlapError
        Naming each study, and the covariates that stand in the way.

    Examples
    --------
    >>> check_overlap(network, [network.arms_of("ASPEN")], clinic)
    """
    groups = [trial.arms if isinstance(trial, Pair) else trial for trial in trials]
    problems = [
        f"study {arms[0].study}: {reason}; change the target or drop maic"
        for arms in groups
        for reason in unmatched(network, arms, target)
    ]
    if problems:
        raise OverlapError(*dict.fromkeys(problems))


def unmatched(network: Network, arms: Sequence[Arm], target: Population) -> list[str]:
    """Return the reasons why no weights match these arms to the target: none, if some do."""
    obstacles = _obstacles(
        covariates_of(arms), *matched_moments(network, target), network.covariates
    )
    return [f"no MAIC weights exist, because {obstacle}" for obstacle in obstacles]


def check_any_overlap(network: Network, trials: Sequence[Pair], target: Population) -> None:
    """Refuse a target as `check_overlap` does, but only if none of the trials can match it."""
    if all(unmatched(network, pair.arms, target) for pair in trials):
        check_overlap(network, trials, target)


def balance_table(
    network: Network, x: np.ndarray, weights: np.ndarray, target: Population
) -> pd.DataFrame:
    """Return each covariate's mean and SD in the target, and before and after weighting.

    ``difference_before`` and ``difference_after`` are the mean's excess over the target's, in
    units of the trial's own SD.
    """
    names = network.covariates
    table = {"mean_target": target.means(names), "sd_target": target.sds(names)}
    unit = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
    for when, w in ("before", None), ("after", weights):
        table[f"mean_{when}"] = mean = np.average(x, axis=0, weights=w)
        table[f"sd_{when}"] = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=w))
        table[f"difference_{when}"] = (mean - table["mean_target"]) / unit
    return pd.DataFrame({"covariate": names, **table})


def _obstacles(
    x: np.ndarray, mean: np.ndarray, sd: np.ndarray, names: tuple[str, ...]
) -> Iterator[str]:
    def reachable(columns: list[int]) -> bool:
        return _surrounds_zero(imbalances(x[:, columns], mean[columns], sd[columns]))

    rest = list(range(len(names)))
    if reachable(rest):
        return
    for j in [j for j in rest if not reachable([j])]:
        rest.remove(j)
        low, high = x[:, j].min(), x[:, j].max()
        spread = f" with SD {sd[j]:g}" if low <= mean[j] <= high else ""
        low, high = inner_range(low, high)  # this goes into reports, and the ends are patients'
        yield (
            f"the target's {names[j]} has mean {mean[j]:g}{spread}, out of reach of patients "
            f"whose values run from about {low:g} to {high:g}"
        )
    if not reachable(rest):
        # Leave out each covariate that the conflict does not need.
        for j in rest.copy():
            if not reachable([k for k in rest if k != j]):
                rest.remove(j)
        together = " and ".join(names[j] for j in rest)
        yield f"the target's {together} can each be matched, but not together"


def _surrounds_zero(z: np.ndarray) -> bool:
    """Say whether zero is in the convex hull of the rows."""
    size = np.abs(z).max(axis=0)
    equations = np.vstack([np.ones(len(z)), (z / np.where(size > 0, size, 1)).T])
    wanted = np.eye(len(equations))[0]
    result = linprog(np.zeros(len(z)), A_eq=equations, b_eq=wanted, options={"presolve": False})
    return result.status != INFEASIBLE
