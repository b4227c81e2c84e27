"""One interface to every estimator: replicates in, and a row for each out."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from itclab.errors import InputError, refuse
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.generator import Trials
from itclab.simulation.routes.batched import Batched
from itclab.simulation.routes.command import command_problems, command_rows
from itclab.simulation.routes.function import function_problems, function_rows
from itclab.simulation.routes.general import general_row
from itclab.simulation.routes.refusals import checked_settings, design_problems
from itclab.simulation.routes.rows import Row
from itclab.simulation.settings import Estimand, Simulate, messages


def estimate(
    estimator: Estimator, replicates: Sequence[Trials], estimand: Estimand, seeds: Sequence[int]
) -> list[Row]:
    """Estimate one effect in each replicate. No row depends on the other replicates.

    Parameters
    ----------
    estimator : Estimator
        An analyst's method with its options, or a function or command of the user's.
    replicates : sequence of Trials
        From `generate`. Those of one scenario are fitted together where the method allows.
    estimand : Estimand
        The pair of treatments, the target and the kind of effect.
    seeds : sequence of int
        One for each replicate, for a sampler or a bootstrap.

    Returns
    -------
    list of dict
        ``estimate``, ``se``, ``lower`` and ``upper``, on the link scale, and ``failure``, which is
        None or the reason that they are NaN. MAIC adds ``ess``, and a Bayesian fit ``sampler``.

    Raises
    ------
    InputError
        If the options are wrong. A refusal of one replicate's data is only a failure.
    ToolError
        If a command crashes, or a command or function gives something that is no row.

    References
    ----------
    Morris TP, White IR, Crowther MJ (2019). Using simulation studies to evaluate statistical
    methods. Stat Med 38, 2074-2102.

    Examples
    --------
    >>> from itclab.simulation.generator import generate
    >>> simulate = Simulate(
    ...     outcome="continuous",
    ...     covariates={"x": "normal"},
    ...     treatments={"C": {}, "A": {"effect": 2, "modifiers": 1}, "B": {}},
    ...     trials={
    ...         "AC": {"data": "ipd", "n": 2000, "allocation": ["A", "C"]},
    ...         "BC": {"data": "agd", "n": 2000, "allocation": ["B", "C"], "means": 1},
    ...     },
    ... )
    >>> estimand = Estimand(treatment="A", comparator="B", target="BC")
    >>> replicates = [generate(simulate, seed) for seed in range(3)]
    >>> rows = estimate(Estimator(method="maic"), replicates, estimand, seeds=range(3))
    >>> [round(row["estimate"]) for row in rows]
    [3, 3, 3]
    """
    if len(seeds) != len(replicates):
        raise InputError(f"give a seed for each of {len(replicates)} replicates, not {len(seeds)}")
    rows: list[Row] = []
    for simulate, run in groupby(replicates, lambda trials: trials.simulate):
        scenario = list(run)
        own = seeds[len(rows) : len(rows) + len(scenario)]
        if estimator.function:
            rows += function_rows(estimator, scenario, estimand, own)
        elif estimator.command:
            rows += command_rows(estimator, scenario, estimand, own)
        else:
            rows += _method_rows(estimator, simulate, scenario, estimand, own)
    return rows


def problems(estimator: Estimator, simulate: Simulate, estimand: Estimand) -> Iterator[str]:
    """Find an estimator's faults in a scenario, without fitting it.

    Parameters
    ----------
    estimator : Estimator
        A function is imported, and a command's program is looked for.
    simulate : Simulate
        The scenario. Its own faults are for `itclab.simulation.settings.problems`.
    estimand : Estimand
        The effect, which the method must be able to reach in this design.

    Yields
    ------
    str
        A sentence that starts with the key at fault.

    Examples
    --------
    >>> trials = {"AC": {"data": "ipd", "n": 100, "allocation": ["A", "C"]}}
    >>> simulate = Simulate(outcome="binary", treatments={"A": {}, "C": {}}, trials=trials)
    >>> estimand = Estimand(treatment="A", comparator="C")
    >>> list(problems(Estimator(method="bucher", levl=0.9), simulate, estimand))
    ['levl: unknown key; did you mean level?']
    """
    if estimator.method is None:
        level = estimator.options.get("level", 0.95)
        if not (isinstance(level, float) and 0 < level < 1):
            yield f"level: should be a number between 0 and 1, not {level!r}"
        yield from (function_problems if estimator.function else command_problems)(estimator)
        return
    faults: list[str] = []
    settings = checked_settings(estimator, simulate, estimand, faults)
    yield from faults
    if settings and not messages(simulate, estimand):
        yield from design_problems(estimator, settings, simulate, estimand)


def _method_rows(
    estimator: Estimator,
    simulate: Simulate,
    replicates: Sequence[Trials],
    estimand: Estimand,
    seeds: Sequence[int],
) -> list[Row]:
    refuse(faults := messages(simulate, estimand))
    if not (settings := checked_settings(estimator, simulate, estimand, faults)):
        raise InputError(*faults)
    batched = Batched.of(estimator, settings, simulate, estimand)
    rows = batched.rows(replicates) if batched else [None] * len(replicates)
    return [
        row or general_row(estimator, settings, trials, estimand, seed)
        for row, trials, seed in zip(rows, replicates, seeds, strict=True)
    ]
