"""Network meta-analysis and ML-NMR, as an analysis runs them: the fit and its effects."""

from collections.abc import Mapping, Sequence

import pandas as pd

from itclab.analysis.levels import add_levels
from itclab.analysis.problem import Target
from itclab.analysis.regression import add_regression, cautions, fit_in, nma_of
from itclab.analysis.results import (
    NUMBERS,
    OTHER_MODEL,
    PRIOR_MATTERS,
    Progress,
    Results,
    with_note,
)
from itclab.data.linking import arms_with_baseline, single_arms, unanchored_pairs
from itclab.errors import FitError, InputError
from itclab.methods.adjustment.adjusted_arms import RARE
from itclab.methods.unanchored import tipping_points
from itclab.mlnmr.bands import target_restricted_means, target_survival
from itclab.mlnmr.classes import class_effects
from itclab.mlnmr.effects import (
    component_effects,
    conditional_effects,
    marginal_effects,
    needs_baseline,
)
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.predict import Baseline
from itclab.mlnmr.ranks import ranks
from itclab.mlnmr.settings import Model, Sampler
from itclab.numerics.rounding import floored


def fit_model(results: Results, method: str, model: Model, sampler: Sampler | None = None) -> Fit:
    """Fit ``nma``, which ignores the covariates, or ``mlnmr``."""
    network, settings = results.problem.network, results.problem.settings
    if method.startswith("nma"):
        network, model = nma_of(settings, network, model)
    return fit_mlnmr(network, model, sampler or settings.sampler, seed=settings.seed)


def run_nma(results: Results, progress: Progress) -> None:
    """Fit the network without covariates. With moderators, give its effects in every target."""
    settings = results.problem.settings
    moderated = bool(settings.moderators or settings.baseline_risk)
    targets: Mapping[str, Target | None] = (moderated and results.problem.targets) or {"": None}
    try:
        fit = results.fits["nma"] = fit_model(results, "nma", settings.model)
    except (InputError, FitError) as error:
        for name in targets:
            with results.estimating("nma", name, "marginal"):
                raise error
        return
    other = _other_model(results, "nma", progress)
    for name, target in targets.items():
        with results.estimating("nma", name, "marginal") as found:
            effects = _conditional(results, "nma", name, None, fit_in(fit, target))
            found.append(with_note(effects, "; ".join(cautions(fit, target))))
        if other:
            with results.estimating("nma", name, "marginal", name=OTHER_MODEL) as found:
                effects = conditional_effects(fit_in(other, target), level=settings.level)
                found.append(flagged(other, effects))
    for name in results.problem.targets:
        add_levels(results, "nma", name)
    if moderated:
        add_regression(results, fit)


def run_mlnmr(results: Results, progress: Progress) -> None:
    """Fit the network meta-regression, and give its effects in every target."""
    targets, settings = results.problem.targets, results.problem.settings
    try:
        results.fits["mlnmr"] = fit_model(results, "mlnmr", settings.model)
    except (InputError, FitError) as error:
        for name in targets:
            with results.estimating("mlnmr", name, "conditional"):
                raise error
        return
    other = _other_model(results, "mlnmr", progress)
    for name, target in targets.items():
        progress(f"Carrying mlnmr to {name}")
        add_target(results, "mlnmr", name)
        if other:
            with results.estimating("mlnmr", name, "conditional", name=OTHER_MODEL) as found:
                effects = conditional_effects(other, target.population, level=settings.level)
                found.append(flagged(other, effects))
            if _donor(other, target, "link"):
                add_marginal(results, other, "mlnmr", name, OTHER_MODEL, ["link"])


def add_target(results: Results, method: str, name: str) -> None:
    """Add a method's fitted effects in a target, on every measure, with its ranks and curves."""
    fit, target = results.fits[method], results.problem.targets[name]
    with results.estimating(method, name, "conditional") as found:
        found.append(_conditional(results, method, name, target, fit))
        _add_tipping(results, fit, found[0], name, "conditional")
    add_marginal(results, fit, method, name, "effects")
    add_curves(results, method, name)
    add_levels(results, method, name)


def _other_model(results: Results, method: str, progress: Progress) -> Fit | None:
    """Fit fixed effects beside random ones, or the reverse where the trials can tell them apart."""
    settings, random = results.problem.settings, results.treatment_effects == "random"
    if method not in results.fits or not (random or results.problem.network.replicated):
        return None
    progress(f"Refitting {method} with {results.other_model} effects")
    model = settings.model.model_copy(update={"treatment_effects": results.other_model})
    with results.attempting(method, "", f"{results.other_model} effects"):
        results.other_fits[method] = fit_model(results, method, model, settings.check_sampler)
    return results.other_fits.get(method)


def add_marginal(
    results: Results, fit: Fit, method: str, name: str, table: str, measures: Sequence[str] = ()
) -> None:
    """Add a fit's marginal effects in a target to a table, by default on every measure."""
    target, level = results.problem.targets[name], results.problem.settings.level
    population, kind = target.population, fit.network.kind
    reported = [key for key, measure in kind.measures.items() if measure.reported]
    # The link's own scale, which has no title of its own, comes first.
    reported.sort(key=lambda key: bool(kind.measures[key].title))
    for measure in measures or reported:
        with results.estimating(method, name, "marginal", measure, table) as found:
            donor = _needed_donor(fit, target, measure)
            timed = kind.timed and measure != "link"
            times = _times(results, donor) if timed and isinstance(donor, str) else None
            effects = marginal_effects(fit, population, donor, measure, level=level, times=times)
            found.append(flagged(fit, effects))
            if measure == "link" and table == "effects":
                _add_tipping(results, fit, found[0], name, "marginal")


def link_effects(
    fit: Fit, target: Target | None, marginal: bool, comparator: str, level: float
) -> pd.DataFrame:
    """Return one kind of link-scale effect in a target, against one comparator."""
    if target and marginal:
        donor = _needed_donor(fit, target, "link")
        return marginal_effects(fit, target.population, donor, "link", comparator, level)
    return conditional_effects(fit, target.population if target else None, comparator, level)


def _needed_donor(fit: Fit, target: Target, measure: str) -> Baseline | None:
    """Return `_donor`, and refuse a measure that cannot do without one."""
    if not (donor := _donor(fit, target, measure)) and needs_baseline(fit, measure):
        why = f", which study {target.study}'s contrasts do not show" * bool(target.study)
        raise InputError(f"this needs an absolute risk{why}: give the target a baseline study")
    return donor


def _donor(fit: Fit, target: Target, measure: str) -> Baseline | None:
    """Return what sets a target's baseline. A borrowed one serves only for a ratio."""
    borrowed = measure == "link" and target.study in fit.design.contrasts
    return target.outside or target.baseline or (target.study if borrowed else None)


def _add_tipping(
    results: Results, fit: Fit, effects: pd.DataFrame, target: str, estimand: str
) -> None:
    """Add the bias that would overturn each link-scale effect that is unanchored."""
    network = fit.network
    pairs = tuple(effects[side].map(network.index) for side in ("treatment", "comparator"))
    rows = effects[unanchored_pairs(network)[pairs] & effects.estimate.notna()]
    if len(rows):
        arms = arms_with_baseline(network, single_arms(network)[0].study)
        ratio = "hazard" if network.kind.timed else fit.design.link.ratio
        rare = max(arm.response @ arm.size / arm.n for arm in arms) < RARE
        rows = rows[["treatment", "comparator", *NUMBERS, "note"]].assign(estimand=estimand)
        tipping = tipping_points(rows, "rate" if ratio and rare else ratio)
        results.add("tipping", tipping, method="mlnmr", target=target)


def add_curves(results: Results, method: str, name: str) -> None:
    """Add a survival fit's curves and restricted means in a target that has a baseline."""
    fit, target = results.fits[method], results.problem.targets[name]
    if not fit.network.kind.timed or not (donor := target.baseline):
        return
    level, labels = results.problem.settings.level, {"method": method, "target": name}
    with results.attempting(method, name, "survival curves"):
        curves = target_survival(fit.thinned(), target.population, donor, level, rounded=True)
        results.add("target_survival", curves, **labels)
        means = target_restricted_means(
            fit, target.population, donor, _times(results, donor), level
        )
        results.add("rmst", means, **labels)


def _conditional(
    results: Results, method: str, name: str, target: Target | None, fit: Fit
) -> pd.DataFrame:
    """Return the effects at a population's means, and add the components' effects and ranks."""
    settings, labels = results.problem.settings, {"method": method, "target": name}
    population, baseline = (target.population, target.baseline) if target else (None, None)
    if fit.network.components:
        with results.attempting(method, name, "component effects"):
            results.add("components", component_effects(fit, population, settings.level), **labels)
    if fit.design.model.class_effects:
        by_class = class_effects(fit, population, results.problem.reference, settings.level)
        results.add("class_effects", flagged(fit, by_class), **labels)
    if settings.better:
        with results.attempting(method, name, "ranks"):
            summary, probabilities = ranks(fit, population, settings.better, baseline=baseline)
            results.add("ranks", summary, **labels)
            results.add("rank_probabilities", probabilities, **labels)
    return flagged(fit, conditional_effects(fit, population, level=settings.level))


def flagged(fit: Fit, effects: pd.DataFrame) -> pd.DataFrame:
    """Put what most limits each estimate at the head of its note."""
    failed = fit.diagnostics.status == "failed"
    unreliable = f"unreliable: {', '.join(fit.diagnostics.problems)}" * failed
    priors = effects.prior.map("the {} prior affects the interval".format)
    notes = zip(priors.where(effects.prior_shift > PRIOR_MATTERS, ""), effects.note, strict=True)
    return effects.assign(note=["; ".join(filter(None, [unreliable, *own])) for own in notes])


def _times(results: Results, donor: str) -> list[float]:
    """Return the declared times, or else about the last at which all the donor's arms are seen."""
    if times := results.problem.settings.times:
        return list(times)
    arms = arms_with_baseline(results.problem.network, donor)
    end = min((arm.follow_up.time.max() for arm in arms if arm.follow_up), default=1.0)
    return [floored(end)]
