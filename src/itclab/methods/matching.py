"""What MAIC matches: the summaries that a target reports, and never a fitted or borrowed one."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from itclab.data.baseline.levels import known_level
from itclab.data.covariates.base import Covariate, Given
from itclab.data.covariates.quantiles import QUANTILES
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import refuse
from itclab.numerics.balance import balancing_weights, can_have_weight

Match = Mapping[str, Sequence[str]]  # by covariate, the summaries to match
SHARES = "shares"  # in a `Match`, every share of a binary or categorical covariate


class Summary(NamedTuple):
    """One cell of a baseline table, such as the ``median`` of ``age`` or a level's share."""

    covariate: str
    name: str
    kind: Covariate
    place: slice
    given: Given

    def __str__(self) -> str:
        if self.kind.labelled:
            return f"the share of level {self.name} of {self.covariate}"
        return f"the {'SD' if self.name == 'sd' else self.name} of {self.covariate}"

    @property
    def value(self) -> float:
        """What the target reports, or NaN. A share may follow from those of the other levels."""
        if self.name in self.given or not self.kind.labelled:
            return self.given.get(self.name, np.nan)
        if self.name in self.kind.lacking(self.given):
            return np.nan
        anyone, whole = np.zeros((1, self.place.stop)), np.ones(1)
        return self.observed(anyone, whole) - float(self.excess(anyone)[0])

    def excess(self, x: np.ndarray) -> np.ndarray:
        """Return the patients' values whose weighted mean is 0 once this is matched."""
        return self.kind.excess(self.name, x[..., self.place], self.given)

    def observed(self, x: np.ndarray, weights: np.ndarray) -> float:
        """Return its value among patients whose weights sum to 1."""
        return self.kind.observed(self.name, x[:, self.place], weights)


@dataclass(frozen=True)
class Matching:
    """The summaries of a target that weights must reproduce.

    Attributes
    ----------
    target : Population
    summaries : tuple of Summary
        In the order of `match`, or else of the network's covariates.
    remarks : tuple of str
        What is left unmatched although the analyst did not choose that, and why.
    whole : bool
        False for a step of a ladder, where the slow search for what bars any weights is spared.
    """

    target: Population
    summaries: tuple[Summary, ...]
    remarks: tuple[str, ...] = ()
    whole: bool = True

    @classmethod
    def of(cls, network: Network, target: Population, match: Match | None = None) -> Self:
        """Choose what to match.

        A quantile is matched by putting its share of the weight at or below it, so patients
        outside a reported range get none.

        Parameters
        ----------
        network : Network
        target : Population
        match : mapping, optional
            By covariate, the summaries to match, and nothing else: ``mean``, ``sd``, ``median``,
            ``q1``, ``q3``, ``min`` and ``max``, or ``shares`` or some levels. By default, all that
            the target reports.

        Returns
        -------
        Matching

        References
        ----------
        Signorovitch JE and others (2010). Comparative effectiveness without head-to-head trials.
        Pharmacoeconomics 28, 935-945.

        Examples
        --------
        >>> [str(each) for each in Matching.of(network, clinic, {"age": ["mean"]}).summaries]
        ['the mean of age']
        """
        refuse(list(match_problems(network, match or {})))
        target, summaries, remarks = network.described(target), [], []
        for name in network.kinds if match is None else match:
            cells = {each.name: each for each in summaries_of(network, target, name)}
            asked = None if match is None else spelled(network.kinds[name], match[name])
            chosen, left = _chosen(cells, asked)
            summaries += [cells[key] for key in chosen]
            remarks += left
        return cls(target, tuple(summaries), tuple(remarks))

    @property
    def covariates(self) -> list[str]:
        """The covariates of which anything is matched, in order."""
        return list(dict.fromkeys(each.covariate for each in self.summaries))

    def only(self, covariates: Collection[str]) -> Self:
        """Return the matching of these covariates alone."""
        kept = tuple(each for each in self.summaries if each.covariate in covariates)
        return replace(self, summaries=kept, whole=False)

    def imbalances(self, x: np.ndarray) -> np.ndarray:
        """Turn covariates (..., patients, columns) into excesses (..., patients, summaries)."""
        z = np.empty((*x.shape[:-2], len(self.summaries), x.shape[-2]))
        for j, summary in enumerate(self.summaries):
            z[..., j, :] = summary.excess(x)
        return z.mT

    def eligible(self, x: np.ndarray) -> np.ndarray:
        """Mark the patients whom neither a range nor a share of 0 rules out."""
        return can_have_weight(self.imbalances(x))

    def weights(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return weights that sum to 1 and are 0 unless `eligible`, and whether they were found."""
        z = self.imbalances(x)
        return balancing_weights(z, can_have_weight(z))


def summaries_of(network: Network, target: Population, covariate: str) -> list[Summary]:
    """List every summary that a covariate could have, whether or not the target reports it."""
    kind, place = network.kinds[covariate], network.places[covariate]
    given = kind.given(covariate, target.summaries)
    return [Summary(covariate, name, kind, place, given) for name in kind.summaries]


def match_problems(network: Network | Mapping[str, Covariate], match: Match) -> Iterator[str]:
    """Find what `match` asks for that no target could give, of a network or of its `kinds`."""
    kinds = network.kinds if isinstance(network, Network) else network
    for name, wanted in match.items():
        if name not in kinds:
            declared = ", ".join(kinds)
            yield f"match: {name} is not one of the covariates, which are {declared}"
            continue
        kind = kinds[name]
        asked, known = spelled(kind, wanted), ", ".join([SHARES] * kind.binary + [*kind.summaries])
        if not asked:
            yield f"match: {name} needs at least one of {known}"
        for key in asked:
            if key not in kind.summaries:
                yield f"match: {name} has no summary {key}; it has {known}"
        if not kind.binary and "sd" in asked and "mean" not in asked:
            yield f"match: the SD of {name} is matched about its mean, so add mean"


def spelled(kind: Covariate, wanted: Sequence[str]) -> list[str]:
    """Name the summaries that are wanted as the covariate names them."""
    keys = [wanted] if isinstance(wanted, str) else list(map(str, wanted))
    if kind.binary and SHARES in keys:
        keys = [*kind.summaries, *(key for key in keys if key != SHARES)]
    return list(dict.fromkeys((kind.labelled and known_level(kind, key)) or key for key in keys))


def _chosen(cells: Mapping[str, Summary], asked: list[str] | None) -> tuple[list[str], list[str]]:
    """Return the names of one covariate's summaries to match, and remarks on those left out."""
    covariate, _, kind, _, given = next(iter(cells.values()))
    reported = [key for key in cells if not np.isnan(cells[key].value)]
    if not reported:
        return [], [f"{covariate} is not reported, so it is not matched"]
    wanted = asked or (list(cells) if kind.labelled else reported)
    remarks = [
        f"{cells[key]} is not reported, so it is not matched"
        for key in wanted
        if key not in reported
    ]
    chosen = [key for key in reported if key in wanted]
    if kind.labelled:
        return (list(kind.matchable(given)) if chosen == reported else chosen), remarks
    for key in chosen.copy():
        # A count's quantiles are often equal. The highest of them implies the others.
        ties = [q for q in QUANTILES if q in chosen and q != "min" and given[q] == given[key]]
        if key not in kind.matchable(given):
            remarks.append(f"{cells[key]} is not matched, as its mean is not reported")
        elif key in ties[:-1]:
            remarks.append(f"{cells[key]} equals its {ties[-1]}, so only that is matched")
        else:
            continue
        chosen.remove(key)
    return chosen, remarks
