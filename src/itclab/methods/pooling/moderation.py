"""Study-level moderators, as columns of a frequentist network meta-regression."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from itclab.data.network import Network
from itclab.errors import InputError

EXCHANGEABLE = (
    "the bridge has no variance between treatments' slopes, so cannot make them exchangeable; "
    "use interactions: independent or class, or the method nma"
)


class Moderation:
    """A network's moderators, centred on their means over the trials, and who shares slopes.

    Attributes
    ----------
    labels : list of str
        Of the columns: one for a number, and one for each category but the commonest.
    units : array
        The range of each column, by which it is divided so that units cannot decide a rank.
    members : (treatments, groups) array
        Marks the components or the class whose slopes each treatment has.
    """

    def __init__(self, network: Network, interactions: str) -> None:
        self.members, self._table = _members(network, interactions), _table(network)
        self._columns: list[tuple[str, str | None]] = []
        self.labels: list[str] = []
        for name in self._table:
            if is_numeric_dtype(values := self._table[name]):
                self._columns.append((name, None))
                self.labels.append(name)
            else:
                base, *others = values.groupby(values).size().sort_values(ascending=False).index
                self._columns += [(name, other) for other in others]
                self.labels += [f"{name}: {other} against {base}" for other in others]
            if values.nunique() < 2:
                raise InputError(f"the moderator {name} is the same in every trial that is pooled")
        raw = pd.DataFrame(
            [self._raw(row) for row in self._table.to_dict("records")], self._table.index
        )
        self._centre, self.units = raw.mean().to_numpy(), np.ptp(raw.to_numpy(), axis=0)
        self._by_study = (raw - self._centre) / self.units

    def design(self, comparisons: np.ndarray, studies: Sequence[str]) -> np.ndarray:
        """Return the slopes' columns, for rows of treatments' contrasts in these studies."""
        values = self._by_study.loc[list(studies)].to_numpy()
        return (values[:, :, None] * (comparisons @ self.members)[:, None]).reshape(len(values), -1)

    def point(self, values: Mapping[str, float | str]) -> np.ndarray:
        """Return the columns at these values. A moderator that has none is at its mean."""
        checked = {name: self._checked(name, value) for name, value in values.items()}
        return np.nan_to_num((self._raw(checked) - self._centre) / self.units)

    def _raw(self, values: Mapping) -> np.ndarray:
        return np.array(
            [
                np.nan
                if name not in values
                else float(values[name] if category is None else values[name] == category)
                for name, category in self._columns
            ]
        )

    def _checked(self, name: str, value: float | str) -> float | str:
        if name not in self._table:
            raise InputError(f"{name} is not one of the moderators, {', '.join(self._table)}")
        if is_numeric_dtype(seen := self._table[name]):
            if isinstance(value, str) or not np.isfinite(value):
                raise InputError(f"the moderator {name} must be a number, not {value}")
            return value
        if (category := value if isinstance(value, str) else f"{value:g}") not in set(seen):
            known = ", ".join(sorted(set(seen)))
            raise InputError(f"no trial has {category} as its {name}; the trials have {known}")
        return category


def caveats(network: Network, values: Mapping[str, float | str]) -> Iterator[str]:
    """Say which moderators are left at their means, and which lie beyond every trial's."""
    table = _table(network)
    for name in table:
        numeric = is_numeric_dtype(seen := table[name])
        if name not in values:
            yield (
                f"at the trials' mean {name}, {seen.mean():.3g}"
                if numeric
                else f"at the trials' mix of {name}"
            )
        elif numeric and not seen.min() <= values[name] <= seen.max():
            yield f"extrapolated: the trials' {name} runs from {seen.min():g} to {seen.max():g}"


def _table(network: Network) -> pd.DataFrame:
    return network.moderators.loc[list(network.studies)]


def _members(network: Network, interactions: str) -> np.ndarray:
    if interactions == "independent":
        return network.composition.to_numpy()
    if interactions == "exchangeable":
        raise InputError(EXCHANGEABLE)
    if interactions != "class":
        raise InputError(f"interactions must be independent or class, not {interactions}")
    if network.components:
        raise InputError("with components, the bridge's moderators need independent interactions")
    if classless := [name for name in network.treatments if name not in network.classes]:
        raise InputError(
            f"class interactions need a class column, with a class for {', '.join(classless)}"
        )
    return pd.get_dummies([network.classes[name] for name in network.treatments]).to_numpy(float)
