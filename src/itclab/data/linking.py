"""How single-arm trials are tied to the rest of a network, by sharing a baseline."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from itclab.data.arms import Arm, ContrastArm

if TYPE_CHECKING:
    from itclab.data.network import Network


def single_arms(network: Network) -> list[Arm]:
    """Return the arms that are their study's only one."""
    return [arms[0] for arms in map(network.arms_of, network.studies) if len(arms) == 1]


def subnetwork_of(network: Network) -> dict[str, int]:
    """Return the position of each treatment's sub-network, in the order of the treatments."""
    found = {name: i for i, names in enumerate(network.subnetworks) for name in names}
    return {name: found[name] for name in network.treatments}


def fullest(network: Network, studies: list[str]) -> str | None:
    """Return the study that best shows a baseline: with individual data if any, and the largest."""

    def merit(study: str) -> tuple[bool, float, float]:
        arms = network.arms_of(study)
        total = sum(arm.response @ arm.size for arm in arms)
        return network.has_patients(study), sum(arm.n for arm in arms), total

    shown = [study for study in studies if not isinstance(network.arms_of(study)[0], ContrastArm)]
    return max(shown, key=merit, default=None)


def linked_studies(network: Network) -> list[str]:
    """Return the studies whose patients are taken to differ only in covariates and treatment.

    They are the single-arm trials, and one trial of each sub-network that has none. A sub-network
    is thus tied to the others at one place, which leaves its own comparisons to randomisation.
    """
    if not (single := single_arms(network)):
        return []
    part, studies = subnetwork_of(network), [arm.study for arm in single]
    for i in set(part.values()) - {part[arm.treatment] for arm in single}:
        own = [s for s in network.studies if part[network.arms_of(s)[0].treatment] == i]
        studies += filter(None, [fullest(network, own)])
    return sorted(studies)


def baseline_groups(network: Network) -> dict[str, list[Arm]]:
    """Return the arms that share each baseline, by name: a study's, or the linked studies'."""
    linked, groups = linked_studies(network), dict[str, list[Arm]]()
    for arm in network.arms:
        groups.setdefault(" & ".join(linked) if arm.study in linked else arm.study, []).append(arm)
    return groups


def arms_with_baseline(network: Network, study: str) -> list[Arm]:
    """Return the arms that have this study's baseline."""
    linked = linked_studies(network)
    return [arm for s in (linked if study in linked else [study]) for arm in network.arms_of(s)]


def unanchored_pairs(network: Network) -> np.ndarray:
    """Say for each pair of treatments if only the linked studies could compare them."""
    part = np.array(list(subnetwork_of(network).values()))
    return (part != part[:, None]) & bool(single_arms(network))


def linking_problems(network: Network) -> Iterator[str]:
    """Say why the single-arm trials cannot enter a network model."""
    single = single_arms(network)
    if network.anchored or not network.covariates:
        for arm in single:
            yield f"study {arm.study} has only one arm, and a network model needs a comparison"
        return
    if single and network.components:
        yield "single-arm trials cannot enter a model of components; leave out one or the other"
    linked = {arm.treatment for study in linked_studies(network) for arm in network.arms_of(study)}
    for names in network.subnetworks if single else []:
        if linked.isdisjoint(names):
            yield (
                f"the trials of {', '.join(names)} give only contrasts, and so no outcome with "
                "which a single arm could be compared; give one's arms in agd"
            )
        own = [arm for arm in single if arm.treatment in names]
        if len({arm.treatment for arm in own}) > 1:
            listed = ", ".join(f"{arm.study} ({arm.treatment})" for arm in own)
            yield (
                f"the single-arm trials {listed} are of treatments that randomised trials already "
                "compare, and would dilute that evidence; keep those of one of these treatments"
            )
