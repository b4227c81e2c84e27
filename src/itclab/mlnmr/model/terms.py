"""The terms of the linear predictor. Each is a function in `TERMS`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from itclab.data.arms import Arm, ContrastArm
from itclab.data.linking import baseline_groups
from itclab.data.network import Network
from itclab.methods.effect import with_halves
from itclab.mlnmr.model.classes import class_deviations, class_means
from itclab.mlnmr.model.inconsistency import inconsistency_factors
from itclab.mlnmr.model.marginal import borrows, contrast_studies
from itclab.mlnmr.model.priors import half_correlated
from itclab.mlnmr.model.scales import estimated_sd
from itclab.mlnmr.settings import Model
from itclab.terms import Scale, Term

VAGUE = 1000  # times the usual prior SD, for the arbitrary origin of a study given as contrasts


def intercepts(network: Network, model: Model, unit: float) -> Iterator[Term]:
    """Yield each study's level. Those that link single arms have one between them."""
    groups = baseline_groups(network)
    studies = list(groups.values())
    widths = np.array([VAGUE if isinstance(arms[0], ContrastArm) else 1 for arms in studies])
    described = [intercept_arms(arms, model) for arms in studies]
    location = np.array([crude_outcome(network, model, arms) if arms else 0 for arms in described])
    position = {arm.label: i for i, arms in enumerate(studies) for arm in arms}
    columns = np.eye(len(studies))[[position[arm.label] for arm in network.arms]]
    prior = model.priors.sd("intercept") * unit * widths
    yield Term("intercept", list(groups), prior, columns, location=location, baseline=True)


def baseline_shifts(network: Network, model: Model, unit: float) -> Iterator[Term]:
    """Yield how far each study of contrasts is from its borrowed baseline. No predictor has it."""
    if borrows(network, model):
        studies = contrast_studies(network)
        nowhere = np.zeros((len(network.arms), len(studies)))
        yield Term("baseline_shift", studies, model.priors.baseline_shift, nowhere)


def treatment_effects(network: Network, model: Model, unit: float) -> Iterator[Term]:
    """Yield the effect of each treatment but the anchor, or of each component or class."""
    if model.class_effects:
        yield from class_means(network, model, unit)
        return
    names, prior = list(network.composition.columns), model.priors.sd("treatment") * unit
    named = not network.components
    yield _of_treatments(network, "treatment", names, prior, _own(network), against_anchor=named)


def prognostic_effects(network: Network, model: Model, unit: float) -> Iterator[Term]:
    """Yield each covariate's slope under the anchor."""
    for slot, name, per_unit in _covariates(network, model, unit):
        everyone = _members(network, dict.fromkeys(network.treatments, name), [name])
        prior = model.priors.prognostic * per_unit
        yield _of_treatments(network, "prognostic", [name], prior, everyone, slot=slot)


def interactions(network: Network, model: Model, unit: float) -> Iterator[Term]:
    """Yield what each treatment, component or class adds to each slope."""
    for slot, name, per_unit in _modifiers(network, model, unit):
        groups, members = list(network.composition.columns), _own(network)
        if shared := bool(shared_columns(network, model)[slot - 1]):
            classes = {network.classes[treatment] for treatment in network.treatments}
            groups = sorted(classes - {network.classes[network.anchor]})
            members = _members(network, network.classes, groups)
        yield _of_treatments(
            network,
            "interaction",
            [f"{group}:{name}" for group in groups],
            model.priors.interaction * per_unit,
            members,
            slot=slot,
            df=model.priors.interaction_df,
            against_anchor=shared or not network.components,
        )


def deviations(network: Network, model: Model, unit: float) -> Iterator[Term]:
    """Yield each treatment's departure from its class's interactions, if they are exchangeable."""
    for slot, name, per_unit in _modifiers(network, model, unit):
        if model.interactions == "exchangeable" and shared_columns(network, model)[slot - 1]:
            # A treatment alone in its class has nothing to be exchanged with.
            sizes = Counter(network.classes.values())
            varying = [t for t in network.treatments if sizes[network.classes[t]] > 1]
            members = _members(network, {t: t for t in network.treatments}, varying)
            prior = model.priors.exchange * per_unit
            scale = Scale(f"interaction_sd[{name}]", "exchange", prior, min(prior, per_unit) / 2)
            labels = [f"{treatment}:{name}" for treatment in varying]
            yield _of_treatments(network, "deviation", labels, scale, members, slot=slot)


def random_effects(network: Network, model: Model, unit: float) -> Iterator[Term]:
    """Yield each trial's departures from the mean effects. All its contrasts have SD tau."""
    if model.treatment_effects != "random":
        return
    studies = list(map(network.arms_of, network.studies))
    later = [arms[1:] or arms for arms in studies]
    # A single arm has half the variance of a contrast.
    roots = [
        np.pad(half_correlated(len(arms) - 1), ((1, 0), (0, 0))) if arms[1:] else [[0.5**0.5]]
        for arms in studies
    ]
    prior, df = model.priors.heterogeneity, model.priors.heterogeneity_df
    assert prior
    tau = estimated_sd("tau", "heterogeneity", prior, unit, df)
    labels = [":".join(arm.label) for arms in later for arm in arms]
    yield Term("random_effect", labels, tau, block_diag(*roots))


# Each takes a model whose priors are filled in, and the unit of the outcome.
TermsOf = Callable[[Network, Model, float], Iterator[Term]]
EFFECT_TERMS: tuple[TermsOf, ...] = (treatment_effects, prognostic_effects, interactions)
TERMS: tuple[TermsOf, ...] = (
    intercepts,
    *EFFECT_TERMS,
    inconsistency_factors,
    baseline_shifts,
    class_deviations,
    deviations,
    random_effects,
)


def modifier_columns(network: Network, model: Model) -> np.ndarray:
    """Mark the covariates' columns that interact with treatment, in a `filled` model."""
    named = network.kinds if model.modifiers is None else model.modifiers
    return network.columns_of(name for name in network.kinds if name in named)


def shared_columns(network: Network, model: Model) -> np.ndarray:
    """Mark those of them whose interactions go by class."""
    by_class = modifier_columns(network, model) & (model.interactions != "independent")
    return by_class & ~network.columns_of(model.free)


def intercept_arms(arms: Sequence[Arm], model: Model) -> Sequence[Arm]:
    """Return those of a study's arms whose mean its intercept is: none, if it is the anchor's."""
    return arms[: {"study": None, "first_arm": 1}.get(model.priors.intercept_at, 0)]


def crude_outcome(network: Network, model: Model, arms: Sequence[Arm]) -> float:
    """Return these arms' pooled outcome on the link scale. Half an event keeps it finite."""
    link = network.kind.link(model.link)
    total = sum(arm.response @ arm.size for arm in arms)
    size = sum(arm.size.sum() for arm in arms)
    if isinstance(arms[0], ContrastArm) or link.linear:
        return total / size
    return float(link.forward(np.divide(*with_halves(total, size, link.name, 1))))


def effect_map(network: Network, terms: Sequence[Term]) -> np.ndarray:
    """Return the map from the terms' coefficients to each member's level and slopes."""
    shape = sum(network.composition.shape), 1 + len(network.covariates)
    blocks = [np.zeros((*shape, len(term.labels))) for term in terms]
    for block, term in zip(blocks, terms, strict=True):
        if term.members is not None:
            block[:, term.slot] = term.members
    return np.concatenate(blocks, axis=2)


def _of_treatments(
    network: Network,
    role: str,
    labels: Sequence[str],
    prior: float | Scale,
    members: np.ndarray,
    **options: Any,
) -> Term:
    """Make a term that reaches each arm through its treatment."""
    arms = members[[network.index(arm.treatment) for arm in network.arms]]
    return Term(role, labels, prior, arms, members=members, **options)


def _covariates(network: Network, model: Model, unit: float) -> Iterator[tuple[int, str, float]]:
    """Yield each covariate's slot and name, and the unit of a slope on it."""
    for slot, (name, sd) in enumerate(
        zip(network.covariates, network.covariate_units, strict=True), 1
    ):
        yield slot, name, unit / sd if model.priors.autoscale else unit


def _modifiers(network: Network, model: Model, unit: float) -> Iterator[tuple[int, str, float]]:
    """Yield the same for the covariates that interact with treatment."""
    return compress(_covariates(network, model, unit), modifier_columns(network, model))


def _own(network: Network) -> np.ndarray:
    """Mark each treatment's components, and each component itself."""
    return np.vstack([network.composition, np.eye(network.composition.shape[1])])


def _members(network: Network, group_of: dict[str, str], groups: Sequence[str]) -> np.ndarray:
    """Mark the treatments of each group. A component belongs to none."""
    members = np.zeros((sum(network.composition.shape), len(groups)))
    for row, treatment in enumerate(network.treatments):
        members[row] = [group_of[treatment] == group for group in groups]
    return members
