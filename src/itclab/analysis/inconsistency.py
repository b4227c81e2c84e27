"""Whether an analysis's direct and indirect evidence agree, and what to say if they do not."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from itclab.analysis.disclosure import FEWEST
from itclab.analysis.results import Progress, Results
from itclab.methods.design_interaction import design_by_treatment
from itclab.methods.loops import splittable
from itclab.mlnmr.model.inconsistency import unrelated_columns
from itclab.mlnmr.nodesplit import node_splits
from itclab.mlnmr.unrelated import unrelated_effects

CHECKS = {"ume": "unrelated mean effects", "nodesplit": "node-splitting"}
NO_LOOP = "the network has no loop of independent evidence, so consistency cannot be checked"
# A conflict is clear, or else possible, below these p-values adjusted for all the splits.
CLEAR, POSSIBLE = 0.05, 0.15
DIC_GAP = 5
MOST_NAMED = 3


class Conflict(NamedTuple):
    """A finding of one method's check. One that is not `clear` may well be chance."""

    method: str
    clear: bool
    text: str


def check_consistency(results: Results, progress: Progress) -> None:
    """Add the checks that the settings ask for, or by default those that the loops allow."""
    settings, reference = results.problem.settings, results.problem.reference
    if (asked := settings.inconsistency) == ():
        return
    if "bridge" in settings.methods:
        _check_designs(results)
    for method in filter(results.fits.__contains__, ("nma", "mlnmr")):
        fit = results.fits[method]
        if not splittable(fit.network) and not settings.split:
            if asked:
                results.remark(method, "", "inconsistency", NO_LOOP)
            continue
        sampler = settings.check_sampler.model_copy(update={"engine": fit.engine})
        differs = bool(unrelated_columns(fit.network, reference))
        if ("ume" in asked) if asked else differs:
            progress(f"Refitting {method} with unrelated mean effects")
            with results.attempting(method, "", CHECKS["ume"]):
                criteria, arms, _ = unrelated_effects(fit, reference, sampler)
                few = (arms.data == "ipd") & (arms.rows < FEWEST) & (not settings.export.patients)
                arms.loc[few, ["consistent", "unrelated"]] = np.nan
                results.add("ume", criteria, method=method)
                results.add("ume_deviance", arms, method=method)
        if "nodesplit" in (asked or CHECKS):
            progress(f"Splitting the nodes of {method}")
            with results.attempting(method, "", CHECKS["nodesplit"]):
                splits = node_splits(fit, settings.split, reference, "auto", sampler, progress)
                results.add("nodesplit", splits, method=method)


def _check_designs(results: Results) -> None:
    network, settings = results.problem.network, results.problem.settings
    if settings.inconsistency and not {"nma", "mlnmr"} & set(settings.methods):
        names = " and ".join(CHECKS[name] for name in dict.fromkeys(settings.inconsistency))
        text = f"only nma and mlnmr have {names}; the bridge has the design-by-treatment test"
        results.remark("bridge", "", "method", text)
    if any(len(network.arms_of(study)) < 2 for study in network.studies):
        return  # the bridge has already refused these
    with results.attempting("bridge", "", "the design-by-treatment test"):
        tests = design_by_treatment(network, settings.link)
        results.add("design_by_treatment", tests, method="bridge")
        if tests.empty and settings.inconsistency:
            results.remark("bridge", "", "inconsistency", NO_LOOP)
        elif len(tests) and settings.moderators:
            text = "the design-by-treatment test does not adjust for the moderators"
            results.remark("bridge", "", "method", text)


def conflicts(results: Results) -> list[Conflict]:
    """Return the signs of inconsistency that chance does not readily explain, the clear first."""
    found = [*_split_conflicts(results), *_global_conflicts(results)]
    return sorted(found, key=lambda conflict: not conflict.clear)


def _split_conflicts(results: Results) -> Iterator[Conflict]:
    if (splits := results.tables.get("nodesplit")) is None:
        return
    doubtful = splits[(splits.p < CLEAR) & (splits.p_adjusted < POSSIBLE)].sort_values("p")
    for method, rows in doubtful.groupby("method", sort=False):
        clear = bool(rows.p_adjusted.min() < CLEAR)
        each: dict[frozenset[str], str] = {}
        for row in (rows[rows.p_adjusted < CLEAR] if clear else rows).itertuples():
            each.setdefault(frozenset([row.treatment, row.comparator]), _described(results, row))
        named = list(each.values())[:MOST_NAMED]
        named += [f"and {len(each) - MOST_NAMED} more"] * (len(each) > MOST_NAMED)
        verb = "conflict" if clear else "may conflict"
        text = f"direct and indirect evidence {verb} (inconsistency): {'; '.join(named)}."
        yield Conflict(str(method), clear, text)


def _described(results: Results, row: Any) -> str:
    settings = results.problem.settings
    link = settings.kind.link(settings.link)
    scale = f"{'log ' * bool(link.ratio)}{link.title[0].lower()}{link.title[1:]}"
    return (
        f"the {scale} of {row.treatment} against {row.comparator} is {row.direct:.3g} directly and "
        f"{row.indirect:.3g} indirectly ({_p(row.p)}; allowing for all the splits, "
        f"{_p(row.p_adjusted)}{'; ' * bool(row.note)}{row.note})"
    )


def _global_conflicts(results: Results) -> Iterator[Conflict]:
    tables = results.tables
    for method, rows in tables["ume"].groupby("method", sort=False) if "ume" in tables else []:
        if (gap := rows.dic.iloc[0] - rows.dic.iloc[1]) > DIC_GAP and "failed" not in {
            *rows.status
        }:
            text = "the evidence conflicts (inconsistency): unrelated mean effects lower the DIC"
            yield Conflict(str(method), True, f"{text} by {gap:.1f}.")
    if "design_by_treatment" in tables:
        test = tables["design_by_treatment"].set_index("model").loc[results.treatment_effects]
        if test.p_adjusted < CLEAR:
            text = (
                "trials of different designs conflict (inconsistency): the design-by-treatment "
                f"test has Q = {test.q:.1f} on {test.df} df, {_p(test.p_adjusted)}."
            )
            if not test.df_within:
                text += " No design is repeated, so heterogeneity could explain it too."
            yield Conflict("bridge", True, text)


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
