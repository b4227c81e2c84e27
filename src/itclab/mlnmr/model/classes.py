"""Treatment effects that go by class: one for the class, or drawn from its distribution.

The anchor's class is like any other. Its mean is the origin of the class effects, and the anchor
departs from that mean as its fellows do, so no result depends on which treatment is the anchor.
"""

from collections.abc import Iterator

import numpy as np

from itclab.data.network import Network
from itclab.mlnmr.model.scales import estimated_sd
from itclab.mlnmr.settings import Model
from itclab.terms import Scale, Term


def class_means(network: Network, model: Model, unit: float) -> Iterator[Term]:
    """Yield the effect of each class but the anchor's."""
    others = class_members(network)
    del others[network.classes[network.anchor]]
    yield _of_groups(network, "class", others, model.priors.sd("treatment") * unit)


def class_deviations(network: Network, model: Model, unit: float) -> Iterator[Term]:
    """Yield each treatment's departure from its class's effect, if they are exchangeable."""
    if model.class_effects != "exchangeable":
        return
    for name, treatments in class_members(network).items():
        if len(treatments) > 1:  # one alone has nothing to be exchanged with
            sd = estimated_sd(sd_name(model, name), "class_sd", model.priors.class_sd, unit)
            yield _of_groups(network, "class_deviation", {t: [t] for t in treatments}, sd)


def class_members(network: Network) -> dict[str, list[str]]:
    """Return each class's treatments."""
    names = sorted({network.classes[treatment] for treatment in network.treatments})
    return {name: [t for t in network.treatments if network.classes[t] == name] for name in names}


def sd_name(model: Model, of_class: str) -> str:
    """Return the name of the parameter that is the SD of this class's treatments."""
    return f"class_sd[{of_class}]" if model.priors.class_sds == "separate" else "class_sd"


def class_problems(network: Network, model: Model) -> Iterator[str]:
    """Say why this network's effects cannot go by class."""
    if not model.class_effects:
        return
    if network.components:
        yield "class effects cannot be used with components, whose sum is a treatment's effect"
    elif classless := [name for name in network.treatments if name not in network.classes]:
        yield (
            "class effects need a class column (and comparator_class, in contrasts), with a class "
            f"for {', '.join(classless)}"
        )
    elif (classes := len(class_members(network))) == len(network.treatments):
        yield "class effects need a class of two treatments or more, and each is alone in its own"
    elif classes == 1:
        yield "class effects need two classes or more, and every treatment is in the same one"


def _of_groups(
    network: Network, role: str, groups: dict[str, list[str]], prior: float | Scale
) -> Term:
    """Make a term with a coefficient for each group of treatments, that leaves the anchor at 0."""
    own = np.array([[t in group for group in groups.values()] for t in network.treatments], float)
    own -= own[network.index(network.anchor)]
    arms = own[[network.index(arm.treatment) for arm in network.arms]]
    members = np.pad(own, ((0, network.composition.shape[1]), (0, 0)))
    between = not isinstance(prior, Scale)
    return Term(role, list(groups), prior, arms, members=members, against_anchor=between)
