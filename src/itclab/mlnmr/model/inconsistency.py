"""Terms that let direct evidence depart from what the rest of a model implies."""

from collections import Counter
from collections.abc import Iterator
from typing import cast

import numpy as np

from itclab.data.network import Network
from itclab.errors import InputError, refuse
from itclab.methods.loops import Pair, direct_studies, split_problems
from itclab.mlnmr.settings import Model
from itclab.numerics.spaces import split_space
from itclab.terms import Term

ROLE = "inconsistency"


def inconsistency_factors(network: Network, model: Model, unit: float) -> Iterator[Term]:
    """Yield what direct comparisons add to their consistent effects, with an effect's prior."""
    if pairs := split_pairs(model):
        if model.unrelated:
            raise InputError("a model can have split or unrelated effects, but not both")
        refuse(list(split_problems(network, pairs)))
        columns = {pair: split_column(network, pair) for pair in pairs}
    elif model.unrelated:
        columns = unrelated_columns(network, None if model.unrelated is True else model.unrelated)
    else:
        return
    labels = [f"{treatment} vs {comparator}" for treatment, comparator in columns]
    arms = np.reshape([*columns.values()], (len(labels), len(network.arms))).T
    yield Term(ROLE, labels, model.priors.sd("treatment") * unit, arms)


def check_consistent(network: Network, model: Model) -> None:
    """Refuse a model whose consistency cannot be checked."""
    if model.split or model.unrelated:
        raise InputError("give the fit of a consistent model, without split or unrelated")
    if network.kind.timed and model.baseline.per == "arm":
        raise InputError("each arm has its own baseline hazard, so there is no one effect to check")


def split_pairs(model: Model) -> list[Pair]:
    """Return the comparisons that a model splits."""
    one = model.split and isinstance(model.split[0], str)
    return cast("list[Pair]", [model.split] if one else list(model.split or ()))


def split_column(network: Network, pair: Pair) -> np.ndarray:
    """Mark the treatment's arms in the trials that have the comparator too."""
    direct = direct_studies(network, pair)
    return np.array([float(a.study in direct and a.treatment == pair[0]) for a in network.arms])


def unrelated_columns(network: Network, reference: str | None = None) -> dict[Pair, np.ndarray]:
    """Mark the arms of each comparison that closes a loop.

    A trial compares each arm with the reference, or if it lacks that, with its best connected
    treatment. The commonest comparisons keep the treatments' effects, and each that those already
    determine is freed by a factor.
    """
    baselines = {study: network.arms_of(study)[0].treatment for study in network.studies}
    if reference is not None:
        network.index(reference)  # which refuses an unknown name
        baselines |= {arm.study: reference for arm in network.arms if arm.treatment == reference}
    pairs = [(arm.treatment, baselines[arm.study]) for arm in network.arms]
    composition = network.composition.to_numpy()
    columns, spanned = {}, composition[:0]
    for pair, _ in Counter(pair for pair in pairs if pair[0] != pair[1]).most_common():
        row = composition[network.index(pair[0])] - composition[network.index(pair[1])]
        if len(wider := split_space(np.vstack([spanned, row]))[0]) == len(spanned):
            columns[pair] = np.array([float(own == pair) for own in pairs])
        spanned = wider
    return columns
