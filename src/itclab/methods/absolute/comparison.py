"""The results of MAIC or STC in one population, as a submission quotes them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from itclab.data.arms import Arm, ContrastArm, PatientArm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError, InputError, check_level
from itclab.methods import anchored
from itclab.methods.absolute.legs import BEYOND, Legs, Line, key
from itclab.methods.absolute.outcomes import Outcomes, observed, predicted, weighted
from itclab.methods.absolute.quantities import Estimate, Quantity
from itclab.methods.adjustment.adjusted_arms import (
    AdjustedArms,
    ArmsByRegression,
    ArmsByWeighting,
    own_arms,
)
from itclab.methods.adjustment.adjusted_trials import AdjustedTrials
from itclab.methods.adjustment.pooled_arms import OwnTrials, merged, studies_of
from itclab.methods.adjustment.regression import Regression
from itclab.methods.matching import Match, Matching
from itclab.numerics.rounding import regular_grid

FOLLOWED = 0.1  # the share of every arm that is still followed at the default time
INTERVALS = 25  # the least number in a curve's default grid
EXACT = "with no events, or nothing but events, the interval is an exact one for the effective size"
WITHIN = "the legs give this measure within our trials"
CONDITIONAL = "a conditional effect is not a comparison of the population's outcomes"


class AdjustedComparison:
    """MAIC or STC in one population: the legs, each arm's outcome, and the survival curves.

    Every interval allows for estimating the weights, or the regression. The comparison is
    unanchored if the network is.

    Parameters
    ----------
    network : Network
        The trials.
    target : str or Population
        The published study, or any other population to which our trials are to be adjusted.
    method : {"maic", "stc"}
        How they are adjusted.
    link, level, match, own_trials, resamples, seed, treatment_effects, anchor
        As in `itclab.maic`. A bootstrap serves only the effect on the link scale.
    modifiers, estimand
        As in `itclab.stc`. A conditional effect has legs on the link scale, and nothing else.
    times : sequence of float, optional
        For survival and its restricted mean. By default, a round time at which a tenth of every
        arm is still followed.
    baseline : str, optional
        For a population that is no published study's, the trial of ours that lends `effects` its
        absolute risk.

    Attributes
    ----------
    remarks : list of (str, str)
        What is left out, and why.

    References
    ----------
    Phillippo DM and others (2016). NICE DSU Technical Support Document 18: Methods for population-
    adjusted indirect comparisons in submissions to NICE.

    Examples
    --------
    >>> comparison = AdjustedComparison(network, "CEDAR", "maic", treatment_effects="fixed")
    >>> legs = comparison.legs().query("comparison == 'Drug A vs Drug C' and measure == 'link'")
    >>> legs[["leg", "adjusted", "estimate", "se"]].round(2)
              leg  adjusted  estimate    se
    0        ours     False      1.52  0.19
    3        ours      True      1.26  0.36
    6   published     False      0.85  0.17
    9    indirect     False      0.66  0.26
    12   indirect      True      0.40  0.40
    """

    def __init__(
        self,
        network: Network,
        target: str | Population,
        method: str = "maic",
        link: str | None = None,
        level: float = 0.95,
        *,
        times: Sequence[float] | None = None,
        match: Match | None = None,
        modifiers: Sequence[str] | None = None,
        estimand: str = "marginal",
        own_trials: OwnTrials | None = None,
        resamples: int | None = None,
        seed: int | None = None,
        treatment_effects: str | None = None,
        anchor: str | None = None,
        baseline: str | None = None,
    ) -> None:
        check_level(level)
        _check_options(network, target, method, times, match, modifiers, estimand)
        self._network, self._level, self._model = network, level, treatment_effects
        self._published = network.arms_of(target) if isinstance(target, str) else []
        self._baseline = target if isinstance(target, str) else baseline
        population, link = anchored.population_of(network, target), network.kind.link(link).name
        self._fit: AdjustedTrials | AdjustedArms
        self._adjust: Callable[[Sequence[Arm]], Outcomes]
        own = [] if network.anchored else own_arms(network, str(target), own_trials)
        if method == "maic":
            matching = Matching.of(network, population, match)
            self._adjust = lambda arms: weighted(arms, matching, self._quantities)
            options: dict[str, Any] = {"resamples": resamples, "seed": seed}
            if own:
                self._fit = ArmsByWeighting(network, str(target), own, link, matching, **options)
            else:
                # With `only`, the naive comparison is given even where no weights exist.
                options |= {"match": match, "own_trials": own_trials, "only": network.kinds}
                self._fit = anchored.by_weighting(network, target, link, anchor, **options)
        else:
            regression = Regression.of(network, population, modifiers)
            self._adjust = lambda arms: predicted(arms, regression, self._quantities)
            if own:
                self._fit = ArmsByRegression(network, str(target), own, link, regression)
            else:
                options = {"modifiers": regression, "own_trials": own_trials}
                self._fit = anchored.by_regression(
                    network, target, estimand, link, anchor, **options
                )
        self._marginal = estimand == "marginal"
        self._quantities = [Quantity.mean(link)]
        if network.kind.timed:
            times = sorted(set(times)) if times is not None and len(times) else [self._round_time()]
            self._quantities = [of(t) for of in (Quantity.survival, Quantity.rmst) for t in times]

    def reuse(self, trials: AdjustedTrials) -> None:
        """Take over the fits of the same anchored comparison, so that no bootstrap is repeated."""
        self._fit = trials

    def legs(self) -> pd.DataFrame:
        """Return each comparison's parts, before and after adjustment, on every measure.

        Returns
        -------
        DataFrame
            ``comparison``, ``leg``, ``adjusted``, ``study``, ``treatment``, ``comparator``,
            ``measure``, ``time``, ``estimate``, ``se``, ``lower``, ``upper`` and ``note``. A leg is
            ``ours``, ``published``, ``indirect`` or ``unanchored``; ``subtracted`` is ours less the
            published one on a measure's own scale.
        """
        return _table(self._lines[0])

    def effects(self) -> pd.DataFrame:
        """Return the adjusted effects on the measures besides the link, in both directions.

        An anchored effect is carried over on the link scale, and applied to the comparator's
        outcome in the published study. Survival is carried over as a ratio of cumulative hazards
        at each time, and RMST as a ratio of the constant hazards that would give it.

        Returns
        -------
        DataFrame
            The columns of `legs`, from ``treatment`` on.
        """
        ahead = _table(self._lines[1]).loc[:, "treatment":]
        back = ahead.assign(treatment=ahead.comparator, comparator=ahead.treatment)
        back = back.assign(estimate=0 - ahead.estimate, lower=-ahead.upper, upper=-ahead.lower)
        order = ["measure", "time", "treatment", "comparator"]
        return pd.concat([ahead, back]).sort_values(order, ignore_index=True)

    def outcomes(self) -> pd.DataFrame:
        """Return each arm's outcome: ours before and after adjustment, and the published ones.

        Returns
        -------
        DataFrame
            ``study``, ``treatment``, ``source`` (``unadjusted``, ``adjusted`` or ``published``),
            ``adjusted_with`` (the arm that shares its weights or regression), ``quantity``
            (``risk``, ``rate`` or ``mean``; or ``median``, ``survival`` and ``rmst``), ``time``,
            ``estimate``, ``se``, ``lower``, ``upper`` and ``note``.
        """
        rows = []
        for labels, own, i in self._arms():
            found = []
            for readings in own.readings[i : i + 1]:
                median = readings.median(self._level)
                found.append(("median", np.nan, median, _not_reached(median)))
            for quantity, levels in own.levels.items():
                note = BEYOND if np.isnan(levels[i].value) else EXACT * levels[i].corrected
                numbers = quantity.estimate(levels[i], self._level)
                found.append((quantity.name, quantity.time or np.nan, numbers, note))
            late = _late_entry(own.arms[i])
            for name, time, numbers, note in found:
                row = labels | {"quantity": name, "time": time} | numbers._asdict()
                rows.append(row | {"note": "; ".join(filter(None, [note, late]))})
        return pd.DataFrame(rows)

    def curves(self, grid: Sequence[float] | None = None, steps: bool = True) -> pd.DataFrame:
        """Return the survival curves of the arms of `outcomes`, each to the end of its follow-up.

        Parameters
        ----------
        grid : sequence of float, optional
            The times that have limits and numbers at risk. By default, 25 or more round ones.
        steps : bool
            Whether to add every step of the curves, which shows patients' exact times.

        Returns
        -------
        DataFrame
            The labels of `outcomes`, ``time``, ``estimate``, ``lower``, ``upper`` and ``at_risk``.
            MAIC's weights are scaled so that an arm starts with its effective sample size.
        """
        if not self._network.kind.timed:
            raise InputError(f"a {self._network.outcome} outcome has no survival curves")
        curves = [(labels, own.readings[i]) for labels, own, i in self._arms()]
        if grid is None:
            grid = list(regular_grid(max(each.curve.end for _, each in curves), INTERVALS))
        times = np.unique(np.asarray(grid, dtype=float))
        if not (len(times) and (times >= 0).all()):
            raise InputError("a curve's grid needs times of 0 or more")
        tables = [each.table(times, self._level, steps).assign(**labels) for labels, each in curves]
        table = pd.concat(tables, ignore_index=True)
        return table[list(dict.fromkeys([*curves[0][0], *table]))]

    @property
    def remarks(self) -> list[tuple[str, str]]:
        """What is left out, and why."""
        if not self._marginal:
            return [("arms' outcomes and other measures", CONDITIONAL)]
        remarks = [("adjusted outcomes", reason) for reason in self._adjusted[1]]
        if self._published and isinstance(self._published[0], ContrastArm):
            reason = f"study {self._baseline} gives only contrasts, and no arm's own outcome"
        elif not self._published and not self._lines[1]:
            reason = "the target's baseline is not one of our trials"
        else:
            return remarks
        names = dict.fromkeys(name for _, name, _ in self._measures)
        return remarks + [(f"marginal {name}", f"{reason}; {WITHIN}") for name in names]

    @cached_property
    def _groups(self) -> list[Sequence[Arm]]:
        """Our arms, in the groups that are adjusted together."""
        if isinstance(fit := self._fit, AdjustedArms):
            return [[arm] for arm in fit.own]
        pairs = [pair for route in fit.routes for pair in route.own.get(fit.via(route) or "", [])]
        return list({key(pair.arms): pair.arms for pair in pairs}.values())

    @cached_property
    def _given(self) -> list[Arm]:
        """The arms as they were read: ours, trial by trial, and then any published ones."""
        network = self._network
        arms = [arm for group in self._groups for arm in group]
        if network.anchored:
            labels = [(study, arm.treatment) for arm in arms for study in studies_of(arm)]
            every = {arm.label: arm for arm in network.patient_arms}
            arms = [every[label] for label in dict.fromkeys(labels)]
        return arms + [arm for arm in self._published[::-1] if not isinstance(arm, ContrastArm)]

    @cached_property
    def _observed(self) -> dict[tuple, Outcomes]:
        arms = self._given.copy()
        if isinstance(fit := self._fit, AdjustedArms):
            for (name, _), used in fit.used().items():
                own = [group[0] for group in used] or [x for x in fit.own if x.treatment == name]
                arms.append(merged(own))
        unique = {key([arm]): arm for arm in arms}
        return {k: observed(self._network, arm, self._quantities) for k, arm in unique.items()}

    @cached_property
    def _adjusted(self) -> tuple[dict[tuple, Outcomes], list[str]]:
        """The groups that can be adjusted, and why the others cannot."""
        found, reasons = {}, []
        for arms in self._groups if self._marginal else ():
            try:
                found[key(arms)] = self._adjust(arms)
            except FitError as error:
                reasons.append(str(error))
        return found, reasons

    @property
    def _measures(self) -> list[tuple[Quantity, str, Any]]:
        quantities = self._quantities if self._marginal else []
        return [(q, *named) for q in quantities for named in q.measures(self._network.kind)]

    @cached_property
    def _lines(self) -> tuple[list[Line], list[Line]]:
        legs = Legs(self._observed, self._adjusted[0], self._measures, self._level)
        if isinstance(self._fit, AdjustedArms):
            return legs.unanchored(self._fit)
        return legs.anchored(self._fit, self._model, self._baseline)

    def _arms(self) -> Iterator[tuple[dict[str, str], Outcomes, int]]:
        """Yield each arm's labels, its group, and its place there."""
        given = [self._observed[key([arm])] for arm in self._given]
        ours = [own for own in given if isinstance(own.arms[0], PatientArm)]
        sources = {"unadjusted": ours, "adjusted": list(self._adjusted[0].values())}
        for source, groups in (sources | {"published": given[len(ours) :]}).items():
            for own in groups:
                for i, arm in enumerate(own.arms):
                    other = own.arms[1 - i].treatment if len(own.arms) > 1 else ""
                    labels = {"study": arm.study, "treatment": arm.treatment, "source": source}
                    yield labels | {"adjusted_with": other}, own, i

    def _round_time(self) -> float:
        """Stop short of the very end of follow-up, where a curve rests on a patient or two."""
        times = [arm.follow_up.time for arm in self._given if arm.follow_up]
        end = min((np.quantile(own, 1 - FOLLOWED, method="lower") for own in times), default=1.0)
        return float(regular_grid(end, 5)[-1])


def _check_options(
    network: Network,
    target: str | Population,
    method: str,
    times: Sequence[float] | None,
    match: Match | None,
    modifiers: Sequence[str] | None,
    estimand: str,
) -> None:
    anchored.check_estimand(estimand)
    if method not in ("maic", "stc"):
        raise InputError(f"method must be maic or stc, not {method}")
    if (modifiers if method == "maic" else match) is not None:
        raise InputError("match is for maic alone, and modifiers for stc alone")
    if estimand != "marginal" and (method == "maic" or not network.anchored):
        raise InputError("only an anchored STC has a conditional effect here")
    if not (network.anchored or isinstance(target, str)):
        raise InputError("an unanchored comparison needs a published study as its target")
    if times is not None and len(times) and not network.kind.timed:
        raise InputError("times are for a survival outcome only")
    if times is not None and not all(0 < time < np.inf for time in times):
        raise InputError(f"times must be positive, not {', '.join(map(str, times))}")


def _table(lines: Sequence[Line]) -> pd.DataFrame:
    columns = [*Line._fields[:-2], *Estimate._fields, "note"]
    return pd.DataFrame([line.row() for line in lines], columns=columns).astype({"time": float})


def _not_reached(median: Estimate) -> str:
    if np.isnan(median.estimate):
        return "not reached"
    return "the upper limit is not reached" if np.isnan(median.upper) else ""


def _late_entry(arm: Arm) -> str:
    late = arm.follow_up and arm.follow_up.entry.min() > 0
    return "nobody is followed from time 0, so this is given survival to the first entry" * bool(
        late
    )
