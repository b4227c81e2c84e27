"""Settings that contradict each other or the data. Each message starts with its key."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import pandas as pd

from itclab.analysis.absolute import outside_problems
from itclab.analysis.methods import METHODS
from itclab.analysis.priors import unused_priors
from itclab.analysis.problem import Target
from itclab.analysis.regression import nma_of
from itclab.analysis.settings import Analysis, DeclaredTarget
from itclab.data import units
from itclab.data.arms import LEFT_CENSORED, ContrastArm
from itclab.data.baseline.table import summary_columns
from itclab.data.collinear import aliased
from itclab.data.margins import MARGINS
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.data.status import WHICH_2
from itclab.errors import FitError, InputError
from itclab.methods.loops import split_problems
from itclab.methods.pooling.legs import Evidence, anchor_problem
from itclab.mlnmr.model.classes import class_problems
from itclab.mlnmr.model.design import option_problems
from itclab.mlnmr.model.moderation import (
    RISK,
    level_named,
    moderator_problems,
    number_named,
    risk_on_link,
)
from itclab.mlnmr.settings import OutsideBaseline
from itclab.outcomes.hazards.splines import bases
from itclab.validation import unknown


def setting_problems(settings: Analysis) -> Iterator[str]:
    """Find what is wrong whatever the data."""
    yield from _link_problems(settings)
    if not all(METHODS[method].bayesian for method in settings.methods):
        try:
            settings.kind.require_one_response()
        except InputError as error:
            yield f"methods: {error}"
    if adjusted := [method for method in settings.methods if METHODS[method].adjusted]:
        for key in ("covariates", "targets"):
            if not getattr(settings, key):
                yield f"{key}: this key is required by {', '.join(adjusted)}"
    for key in ("times", "baseline", "status_2"):
        unused = getattr(settings, key) == Analysis.model_fields[key].default
        if not settings.kind.timed and not unused:
            yield f"{key}: this key is for a survival outcome only"
    for name in settings.same_units:
        if name not in settings.covariates:
            yield f"same_units has {name}: {unknown('covariate', name, [*settings.covariates])}"
    for name, codes in settings.missing_codes.items():
        if set(codes) & set(settings.real_values.get(name, ())):
            yield f"missing_codes.{name}: a value cannot also be under real_values"
    for key in "match", "modifiers":
        for name in getattr(settings, key) or ():
            if name not in settings.covariates:
                yield f"{key} has {name}: {unknown('covariate', name, [*settings.covariates])}"
    for name in sorted({*settings.moderators} & {*DeclaredTarget.model_fields}):
        yield f"moderators has {name}, which means something else in a target; rename that column"
    yield from _unused(settings)
    yield from outside_problems(settings)
    for name, target in settings.targets.items():
        yield from _target_problems(f"targets.{name}", target, settings)


def _link_problems(settings: Analysis) -> Iterator[str]:
    try:
        settings.kind.link(settings.link)
    except InputError as error:
        yield f"link: {error}"


def _unused(settings: Analysis) -> Iterator[str]:
    """Find keys that none of the chosen methods would heed."""
    methods, plain = set(settings.methods), settings.anchored and not settings.components
    if settings.anchor is not None and not methods & {"bucher", *(["maic", "stc"] * plain)}:
        yield "anchor: this key is for bucher, and for anchored maic and stc without components"
    if settings.stc.estimand == "conditional" and not ("stc" in methods and settings.anchored):
        yield "stc.estimand: a conditional effect needs the method stc, and an anchored analysis"
    yield from unused_priors(settings)
    if settings.inconsistency and not methods & {"nma", "mlnmr", "bridge"}:
        yield "inconsistency: this key is for nma, mlnmr and bridge"
    interacting = "mlnmr" in methods or ("stc" in methods and settings.anchored)
    one_by_one = settings.components and settings.anchored
    users = {
        "match": ("maic", "maic" in methods),
        "modifiers": ("mlnmr and anchored stc", interacting),
        "own_trials": (
            "maic and stc without components",
            methods & {"maic", "stc"} and not one_by_one,
        ),
        "prognostic_effects": ("unanchored mlnmr", "mlnmr" in methods and not settings.anchored),
        "split": (
            "node-splitting, in nma and mlnmr",
            methods & {"nma", "mlnmr"}
            and (settings.inconsistency is None or "nodesplit" in settings.inconsistency),
        ),
        "imputations": ("missing: impute", settings.missing == "impute"),
    }
    for key, (user, used) in users.items():
        if getattr(settings, key) is not None and not used:
            yield f"{key}: this key is for {user}"
    if settings.moderators and not methods & {"nma", "bridge"}:
        yield "moderators: this key is for nma and bridge"
    if settings.baseline_risk is not None and "nma" not in methods:
        yield "baseline_risk: this key is for nma"


def _target_problems(key: str, target: DeclaredTarget, settings: Analysis) -> Iterator[str]:
    kinds = {name: MARGINS[margin] for name, margin in settings.covariates.items()}
    known, summaries = summary_columns(kinds), settings.summaries(target)
    if target.baseline_risk is not None and settings.baseline_risk is None:
        yield f"{key}.baseline_risk: say whose risk it is, as in baseline_risk: Placebo at the top"
    # Levels are checked once the patients have been read.
    shares = tuple(f"{name}_" for name, kind in kinds.items() if kind.labelled)
    for name in summaries:
        if name not in known and not name.startswith(shares):
            keys = ["study", "baseline", *settings.moderators, *known]
            yield f"{key}.{name}: {unknown('key', name, keys)}"
        elif isinstance(summaries[name], str):
            yield f"{key}.{name}: should be a number, not {summaries[name]}"
            return
    if target.study is None:
        try:
            Population(summaries).check(kinds)
        except InputError as error:
            yield from (f"{key}: {problem}" for problem in error.problems)
    elif summaries:
        yield f"{key}: give a study or summaries, not both; baseline names a study to lend its risk"


def name_problems(
    settings: Analysis, studies: Sequence[str], treatments: Sequence[str]
) -> Iterator[str]:
    """Find studies and treatments that no table has."""
    for key, treatment in {
        key: getattr(settings, key) for key in ("reference", "anchor", "baseline_risk")
    }.items():
        if treatment is not None and treatment not in treatments:
            yield f"{key} is {treatment}: {unknown('treatment', treatment, treatments)}"
    for name, target in settings.targets.items():
        for key, study in (("study", target.study), ("baseline", target.baseline)):
            if isinstance(study, str) and study not in studies:
                yield f"targets.{name}.{key} is {study}: {unknown('study', study, studies)}"
        if isinstance(target.baseline, OutsideBaseline):
            known = target.baseline.treatment
            if known not in treatments:
                advice = unknown("treatment", known, treatments)
                yield f"targets.{name}.baseline.treatment is {known}: {advice}"


def _collinear(settings: Analysis, network: Network) -> Iterator[str]:
    """Refuse covariates that no trial tells apart. MAIC only matches them, so does not mind."""
    harmed = [method for method in settings.methods if method in ("stc", "mlnmr")]
    found = [set(collinear) for _, collinear in aliased(network).values()] if harmed else []
    if found and len(always := set.intersection(*found)) > 1:
        yield (
            f"covariates: {', '.join(name for name in network.covariates if name in always)} are "
            "collinear: in the individual data each follows from the others, so "
            f"{' and '.join(harmed)} cannot tell their effects apart. Leave one of them out"
        )


def _two_sources(settings: Analysis, network: Network) -> Iterator[str]:
    """Refuse contrasts that contradict their study's arms, where components keep both."""
    if settings.given_twice or network.contrasts is None:
        return
    twice = {arm.study for arm in network.arms if not isinstance(arm, ContrastArm)}
    with suppress(InputError, FitError):  # arms that give no contrast contradict none
        evidence = Evidence(network, settings.kind.link(settings.link).name)
        for row in network.contrasts[network.contrasts.study.isin(twice)].itertuples():
            trials = evidence.trials[row.treatment, row.comparator]
            own = evidence.pool([pair for pair in trials if pair.study == row.study], 0.0).effect
            if abs(own.estimate - row.estimate) > row.se:
                yield (
                    f"given_twice: in study {row.study}, {row.treatment} against {row.comparator} "
                    f"is {own.estimate:.3g} from its arms but {row.estimate:.3g} in contrasts. Say "
                    "which to use: given_twice: arms, contrasts or both"
                )


def _regression_problems(
    settings: Analysis, network: Network, targets: Mapping[str, Target]
) -> Iterator[str]:
    """Find moderators that nma cannot use, and values of them that no trial could have."""
    if "nma" in settings.methods and settings.baseline_risk in (None, *network.treatments):
        try:
            yield from moderator_problems(*nma_of(settings, network, settings.model))
        except InputError as error:
            yield from error.problems
    link = None if list(_link_problems(settings)) else settings.link
    for name, target in targets.items():
        risk = {} if target.baseline_risk is None else {RISK: target.baseline_risk}
        for key, value in {**target.moderators, **risk}.items():
            try:
                if key == RISK:
                    risk_on_link(network, link, value)
                elif pd.api.types.is_numeric_dtype(network.moderators[key]):
                    number_named(key, value)
                else:
                    level_named(key, value, list(network.moderators[key].unique()))
            except InputError as error:
                yield f"targets.{name}: {error}"


def network_problems(
    settings: Analysis, network: Network, targets: Mapping[str, Target]
) -> Iterator[str]:
    """Find what this network cannot supply."""
    if not settings.time_unit:
        yield from units.time_problems(network)
    summarised = {name: each.population for name, each in targets.items() if each.study is None}
    yield from units.covariate_problems(network, summarised, settings.same_units)
    for study in () if settings.status_2 else network.studies:
        arms = network.arms_of(study)
        if all(arm.follow_up and (arm.follow_up.status == LEFT_CENSORED).all() for arm in arms):
            yield f"status_2: every status of study {study} is 2. {WHICH_2}"
    if settings.include and network.ipd is None:
        yield "include: this key is for our patients, and there is no ipd"
    link = settings.kind.link(None if list(_link_problems(settings)) else settings.link)
    if any(note.topic == "ratio" for note in network.notes) and not link.ratio:
        yield (
            f"contrasts: an effect on the {link.name} link is no ratio; give estimate, with se or "
            "with lower and upper"
        )
    yield from (f"class_effects: {each}" for each in class_problems(network, settings.model))
    yield from (f"split: {each}" for each in split_problems(network, settings.split or ()))
    yield from _collinear(settings, network)
    yield from _two_sources(settings, network)
    yield from _regression_problems(settings, network, targets)
    yield from (f"interactions: {each}" for each in option_problems(network, settings.model))
    if settings.anchor in network.treatments and (why := anchor_problem(network, settings.anchor)):
        yield f"anchor is {settings.anchor}: {why}"
    try:
        if settings.baseline.cuts:
            bases(network, settings.baseline)
    except InputError as error:
        yield f"baseline: {error}"
    for name, target in targets.items():
        if target.baseline is None:
            continue
        arms = network.arms_of(target.baseline)
        end = max((arm.follow_up.time.max() for arm in arms if arm.follow_up), default=None)
        if isinstance(arms[0], ContrastArm):
            yield f"targets.{name}.baseline: study {target.baseline} gives only contrasts"
        elif end is not None and (last := max(settings.times, default=0)) > end:
            yield (
                f"times: {last:g} is beyond the follow-up of study {target.baseline}, which lends "
                f"target {name} its baseline and ends at {end:g}"
            )
