"""The groups of coefficients that make up a model, and the SDs that it estimates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from itclab.data.network import Network
from itclab.mlnmr.settings import Model


@dataclass(frozen=True)
class Scale:
    """An SD with a half-t prior.

    Attributes
    ----------
    key : str
        The field of `Priors` that sets its prior.
    guess : float
        A plausible value, at which the sampler's whitening is worked out.
    residual_df : float
        If it is a continuous outcome's SD, the degrees of freedom behind that guess.
    """

    name: str
    key: str
    prior: float
    guess: float
    df: float | None = None
    residual_df: float = 0


@dataclass(frozen=True)
class Term:
    """Coefficients with one role and one prior.

    Attributes
    ----------
    prior : float or Scale
        Their prior SD, fixed or estimated.
    members : array, optional
        How much of each coefficient each treatment has, and below them each component.
    slot : int
        What they act on: the linear predictor's level (0), or its slope on a covariate.
    against_anchor : bool
        Whether they are differences from a group that has no coefficient of its own.
    """

    role: str
    labels: Sequence[str]
    prior: float | Scale
    members: np.ndarray | None = None
    slot: int = 0
    df: float | None = None
    against_anchor: bool = False


def treatment_terms(network: Network, model: Model, outcome_unit: float = 1) -> Iterator[Term]:
    """Yield the treatment effects, prognostic effects, interactions and their deviations."""
    priors, names = model.priors.filled(network.outcome), list(network.composition.columns)
    own = np.vstack([network.composition, np.eye(len(names))])
    named, prior = not network.components, priors.sd("treatment") * outcome_unit
    yield Term("treatment", names, prior, own, against_anchor=named)
    units = network.covariate_units if priors.autoscale else np.ones(len(network.covariates))
    covariates = list(enumerate(zip(network.covariates, outcome_unit / units, strict=True), 1))
    for slot, (name, unit) in covariates:
        everyone = _members(network, dict.fromkeys(network.treatments, name), [name])
        yield Term("prognostic", [name], priors.prognostic * unit, everyone, slot)
    for slot, (name, unit) in covariates:
        groups, members = names, own
        if shared := model.interactions != "independent" and name not in model.free:
            classes = {network.classes[treatment] for treatment in network.treatments}
            groups = sorted(classes - {network.classes[network.anchor]})
            members = _members(network, network.classes, groups)
        labels, prior = [f"{group}:{name}" for group in groups], priors.interaction * unit
        yield Term(
            "interaction", labels, prior, members, slot, priors.interaction_df, named or shared
        )
    for slot, (name, unit) in covariates:
        if model.interactions == "exchangeable" and name not in model.free:
            # A treatment alone in its class has nothing to be exchanged with.
            sizes = Counter(network.classes.values())
            varying = [t for t in network.treatments if sizes[network.classes[t]] > 1]
            members = _members(network, {t: t for t in network.treatments}, varying)
            prior = priors.exchange * unit
            scale = Scale(f"interaction_sd[{name}]", "exchange", prior, min(prior, unit) / 2)
            yield Term("deviation", [f"{t}:{name}" for t in varying], scale, members, slot)


def effect_map(network: Network, terms: Sequence[Term]) -> np.ndarray:
    """Return the map from the terms' coefficients to each member's level and slopes."""
    shape = sum(network.composition.shape), 1 + len(network.covariates)
    blocks = [np.zeros((*shape, len(term.labels))) for term in terms]
    for block, term in zip(blocks, terms, strict=True):
        if term.members is not None:
            block[:, term.slot] = term.members
    return np.concatenate(blocks, axis=2)


def prior_root(terms: Sequence[Term], symmetric: bool) -> np.ndarray:
    """Return the matrix that turns independent standard values into the coefficients' prior.

    If it is symmetric, no group is special. Differences from the anchor have correlation one half,
    so that every pair's has the same prior, and a prognostic prior is on the groups' mean slope.
    """
    sds = np.array([getattr(term.prior, "guess", term.prior) for term in terms], float)
    sizes = [len(term.labels) for term in terms]
    root, ends = np.diag(np.repeat(sds, sizes)), np.cumsum(sizes)
    rows = {(term.role, term.slot): end - 1 for term, end in zip(terms, ends, strict=True)}
    for term, size, end in zip(terms, sizes, ends, strict=True):
        if symmetric and term.against_anchor:
            own = slice(end - size, end)
            root[own, own] = root[own, own] @ half_correlated(size)
            if term.slot:
                root[rows["prognostic", term.slot]] -= root[own].sum(axis=0) / (size + 1)
    return root


def half_correlated(n: int) -> np.ndarray:
    """Return a root of the correlation matrix of n differences from one shared value."""
    return np.linalg.cholesky((np.eye(n) + 1) / 2)


def _members(network: Network, group_of: dict[str, str], groups: Sequence[str]) -> np.ndarray:
    """Mark the treatments of each group. A component belongs to none."""
    members = np.zeros((sum(network.composition.shape), len(groups)))
    for row, treatment in enumerate(network.treatments):
        members[row] = [group_of[treatment] == group for group in groups]
    return members
