"""Signs that two sources measure something in different units."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from itclab.data.arms import Arm, ContrastArm, PatientArm, pooled_moments
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.data.times import TIMES

# A month is 4.3 weeks, and chance may hide some of that. The studies of one table are more
# likely to share a unit, and there are more of them to differ by chance.
BETWEEN_TABLES, BETWEEN_STUDIES = 3.3, 10


def time_problems(network: Network) -> Iterator[str]:
    """Find tables, or else studies, whose times are too far apart to be taken as one unit."""
    arms = [arm for arm in network.arms if not isinstance(arm, ContrastArm)]
    if network.kind.patient_layout.columns.keys().isdisjoint(TIMES):
        return
    tables: dict[str, list[Arm]] = {}
    studies: dict[str, list[Arm]] = {}
    for arm in arms:
        tables.setdefault("ipd" if isinstance(arm, PatientArm) else "agd", []).append(arm)
        if arm.follow_up:  # rates of events differ far more between trials than their lengths do
            studies.setdefault(f"study {arm.study}", []).append(arm)
    for groups, limit in (tables, BETWEEN_TABLES), (studies, BETWEEN_STUDIES):
        scales = pd.Series({name: _time_scale(own) for name, own in groups.items()}).dropna()
        if len(scales) and (ratio := scales.max() / scales.min()) >= limit:
            what = "times" if arms[0].follow_up else "exposures for each event"
            advice = (
                "Give each table's, as in time_unit: {ipd: days, agd: months, report: months}"
                if groups is tables
                else "Convert them to one"
            )
            yield (
                f"time_unit: the {what} of {scales.idxmax()} are about {ratio:.0f} times those of "
                f"{scales.idxmin()}, so their units may differ. {advice}; or if they share one, "
                "name it, as in time_unit: months"
            )
            return


def _time_scale(arms: list[Arm]) -> float:
    if times := [arm.follow_up.time for arm in arms if arm.follow_up]:
        # A better treatment moves the median, and a longer trial the end; a unit moves both.
        return np.sqrt(np.prod(np.quantile(np.concatenate(times), [0.5, 1])))
    events = sum(arm.response @ arm.size for arm in arms)
    return sum(arm.size.sum() for arm in arms) / events if events else np.nan


class Spread(NamedTuple):
    """A covariate in one population. The SD is NaN if it is not given."""

    population: str
    mean: float
    sd: float

    def __str__(self) -> str:
        sd = "" if np.isnan(self.sd) else f" (SD {self.sd:.3g})"
        return f"{self.mean:.4g}{sd} in {self.population}"


def covariate_problems(
    network: Network, targets: Mapping[str, Population], same: Collection[str]
) -> Iterator[str]:
    """Find covariates, other than those declared the `same`, whose units or codings differ."""
    studies = list(map(network.arms_of, network.described_studies))
    studies.sort(
        key=lambda arms: (not isinstance(arms[0], PatientArm), -sum(arm.n for arm in arms))
    )
    names = network.covariates
    moments = {f"study {arms[0].study}": pooled_moments(arms) for arms in studies}
    moments |= {f"target {key}": (t.means(names), t.sds(names)) for key, t in targets.items()}
    for i, name in enumerate(names if studies else ()):
        if name in same or network.binary[i]:
            continue
        first, *others = (Spread(key, mean[i], sd[i]) for key, (mean, sd) in moments.items())
        levels = np.unique(
            [
                v
                for arm in studies[0]
                if isinstance(arm, PatientArm)
                for v in np.unique(arm.x[:, i])[:3]
            ]
        )
        for other in others:
            # Such as sex as 1 and 2, against a share.
            outside = len(levels) == 2 and not levels[0] <= other.mean <= levels[1]
            if _rescaled(first, other) or (
                other.population.startswith("study") and (outside or _shifted(first, other))
            ):
                yield (
                    f"covariates.{name}: its mean is {first} but {other}, so the units or codings "
                    f"may differ. Convert them to one or, if they are, say same_units: [{name}]"
                )
                break


def _rescaled(first: Spread, other: Spread) -> bool:
    """Say if the mean and the SD are multiplied alike, as few real differences leave them."""
    if not (first.sd > 0 and other.sd > 0):
        apart = not first.mean / 5 < other.mean < first.mean * 5
        return first.mean > 2 * first.sd > 0 and other.mean > 0 and apart
    small, large = sorted((first, other), key=lambda each: each.sd)
    sds, sizes = large.sd / small.sd, np.hypot(*large[1:]) / np.hypot(*small[1:])
    apart = abs(large.mean - small.mean) > 2 * large.sd and small.mean > 2 * small.sd
    return min(sds, sizes) >= 5 or (sds >= 1.5 and sizes >= 1.9 and apart)


def _shifted(first: Spread, other: Spread) -> bool:
    """Say if two populations hardly overlap, as when only one table centres its ages."""
    return abs(first.mean - other.mean) > 5 * max(first.sd, other.sd) > 0
