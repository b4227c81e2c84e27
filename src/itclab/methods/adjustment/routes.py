"""The comparisons that trials with individual data can make in a population."""

from dataclasses import dataclass

from itclab.data.arms import PatientArm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.adjustment.pooled_arms import merged
from itclab.methods.trials import Pair, pairs


@dataclass(frozen=True)
class Route:
    """The ways from a treatment with individual data to a comparator.

    Attributes
    ----------
    own : dict of str to list of Pair
        The treatment's trials with individual data, against the comparator if there are any, and
        otherwise against each possible anchor.
    published : dict of str to Pair
        The aggregate study's comparator against each of those anchors.
    """

    treatment: str
    comparator: str
    own: dict[str, list[Pair]]
    published: dict[str, Pair]


def routes(network: Network, target: str | Population, pooled: bool = False) -> list[Route]:
    """List the comparisons in a population, or in that of the aggregate study that is named.

    If `pooled`, our trials of the same two treatments are merged into one pair of arms.
    """
    if not network.covariates:
        raise InputError("population adjustment needs covariates")
    individual = {
        key: [Pair(*map(merged, zip(*(p.arms for p in own), strict=True)))] if pooled else own
        for key, trials in pairs(network.informative()).items()
        if (own := [pair for pair in trials if isinstance(pair.treated, PatientArm)])
    }
    if isinstance(target, Population):
        if found := [Route(a, b, {b: own}, {}) for (a, b), own in individual.items() if a < b]:
            return found
        raise InputError("no trial with individual data, and with events, compares two treatments")
    if network.has_patients(target):
        raise InputError(f"study {target} has individual data; name a study with aggregate data")
    arms, found = {arm.treatment: arm for arm in network.arms_of(target)}, []
    for treatment in sorted(set(network.treatments) - set(arms)):
        ways = {via: individual[treatment, via] for via in arms if (treatment, via) in individual}
        for comparator in sorted(arms) if ways else []:
            if comparator in ways:
                found.append(Route(treatment, comparator, {comparator: ways[comparator]}, {}))
            else:
                published = {via: Pair(arms[comparator], arms[via]) for via in ways}
                found.append(Route(treatment, comparator, ways, published))
    if not found:
        raise InputError(
            f"no trial with individual data compares a new treatment with an arm of study {target}"
        )
    return found


def own_trials(found: list[Route]) -> list[Pair]:
    """Return the trials with individual data that these routes use, each once."""
    trials = (pair for route in found for own in route.own.values() for pair in own)
    return list({id(pair): pair for pair in trials}.values())
