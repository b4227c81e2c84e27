"""Settings that contradict each other or the data. Each message starts with its key."""

from collections.abc import Iterator, Mapping, Sequence

from itclab.analysis.problem import Target
from itclab.analysis.settings import ADJUSTED, Analysis, DeclaredTarget
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.legs import anchor_problem
from itclab.mlnmr.design import option_problems
from itclab.mlnmr.hazard import bases
from itclab.numerics.families import link_of
from itclab.validation import unknown


def setting_problems(settings: Analysis) -> Iterator[str]:
    """Find what is wrong whatever the data."""
    try:
        link_of(settings.outcome, settings.link)
    except InputError as error:
        yield f"link: {error}"
    if adjusted := [method for method in settings.methods if method in ADJUSTED]:
        for key in ("covariates", "targets"):
            if not getattr(settings, key):
                yield f"{key}: this key is required by {', '.join(adjusted)}"
    for key in ("times", "baseline"):
        unused = getattr(settings, key) == Analysis.model_fields[key].default
        if settings.outcome != "survival" and not unused:
            yield f"{key}: this key is for a survival outcome only"
    yield from _unused(settings)
    for name, target in settings.targets.items():
        yield from _target_problems(f"targets.{name}", target, settings)


def _unused(settings: Analysis) -> Iterator[str]:
    """Find keys that none of the chosen methods would heed."""
    methods, plain = set(settings.methods), settings.anchored and not settings.components
    if settings.anchor is not None and not methods & {"bucher", *(["maic", "stc"] * plain)}:
        yield "anchor: this key is for bucher, and for anchored maic and stc without components"
    if settings.stc.estimand == "conditional" and not ("stc" in methods and settings.anchored):
        yield "stc.estimand: a conditional effect needs the method stc, and an anchored analysis"


def _target_problems(key: str, target: DeclaredTarget, settings: Analysis) -> Iterator[str]:
    moments = [f"{name}_{moment}" for name in settings.covariates for moment in ("mean", "sd")]
    for name in target.summaries:
        if name not in moments:
            yield f"{key}.{name}: {unknown('key', name, ['study', 'baseline', *moments])}"
    if target.study is None:
        try:
            Population(target.summaries).check(settings.covariates)
        except InputError as error:
            yield from (f"{key}: {problem}" for problem in error.problems)
    elif target.summaries:
        yield f"{key}: give a study or summaries, not both; baseline names a study to lend its risk"


def name_problems(
    settings: Analysis, studies: Sequence[str], treatments: Sequence[str]
) -> Iterator[str]:
    """Find studies and treatments that no table has."""
    for key, treatment in (("reference", settings.reference), ("anchor", settings.anchor)):
        if treatment is not None and treatment not in treatments:
            yield f"{key} is {treatment}: {unknown('treatment', treatment, treatments)}"
    for name, target in settings.targets.items():
        for key, study in (("study", target.study), ("baseline", target.baseline)):
            if study is not None and study not in studies:
                yield f"targets.{name}.{key} is {study}: {unknown('study', study, studies)}"


def network_problems(
    settings: Analysis, network: Network, targets: Mapping[str, Target]
) -> Iterator[str]:
    """Find what this network cannot supply."""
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
        if arms[0].relative:
            yield f"targets.{name}.baseline: study {target.baseline} gives only contrasts"
        elif end is not None and (last := max(settings.times, default=0)) > end:
            yield (
                f"times: {last:g} is beyond the follow-up of study {target.baseline}, which lends "
                f"target {name} its baseline and ends at {end:g}"
            )
