"""Published trials' populations, with what their papers leave out borrowed from the others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from itclab.data.arms import Arm, ContrastArm, PatientArm, pooled_moments
from itclab.data.baseline.levels import known_level, no_such_level, share_headers
from itclab.data.baseline.table import WHOLE, Reported
from itclab.data.covariates.base import Covariate, Given, Moments
from itclab.data.margins import places
from itclab.data.population import Population
from itclab.data.tables import as_labels
from itclab.errors import InputError, refuse

SD_FACTOR = 2.25  # by which a borrowed SD is multiplied, for each SD of a shift


class Borrowed(NamedTuple):
    """What a study does not report of a covariate: its ``mean``, its ``sd``, or levels' shares."""

    study: str
    covariate: str
    summaries: tuple[str, ...]

    def __str__(self) -> str:
        what = f"the SD of {self.covariate}" if self.summaries == ("sd",) else self.covariate
        return f"study {self.study} does not report {what}"


class Papers:
    """What is reported of each published trial's patients.

    Attributes
    ----------
    summaries : dict
        By study and covariate, what is reported of all its arms together.
    borrowed : list of Borrowed
    """

    def __init__(
        self, arms: Sequence[Arm], kinds: Mapping[str, Covariate], reported: Reported
    ) -> None:
        self.kinds, self._reported = kinds, reported
        self._places = dict(zip(kinds, places(list(kinds.values())), strict=True))
        self._studies = {
            study: [self._sized(arm) for arm in own]
            for study, own in groupby(sorted(arms, key=lambda a: a.label), lambda arm: arm.study)
        }
        described = {study for study, _ in reported}
        self.summaries = {
            study: {name: self._of_study(own, name) for name in kinds}
            for study, own in self._studies.items()
            if study in described and not isinstance(own[0], PatientArm)
        }
        self.borrowed = [
            Borrowed(study, name, lacking)
            for study, given in self.summaries.items()
            for name, kind in kinds.items()
            if (lacking := kind.lacking(given[name]))
        ]

    def problems(self) -> Iterator[str]:
        """Find gaps that no other trial can fill."""
        for name in dict.fromkeys(gap.covariate for gap in self.borrowed):
            if np.isnan(np.array(self.usual(name))).any():
                gap = next(gap for gap in self.borrowed if gap.covariate == name)
                yield f"{gap}, and no other trial gives enough of it to borrow"

    def arms(self, shifts: Mapping[str, float] | None = None) -> list[Arm]:
        """Return all arms with their moments. `shifts` moves what is borrowed, by so many SDs."""
        lent = {name: self.usual(name) for name in {gap.covariate for gap in self.borrowed}}
        arms = []
        for study, own in self._studies.items():
            if study not in self.summaries or not self.kinds:
                arms += own
                continue
            columns = [
                self._of_arms(own, name, lent.get(name), (shifts or {}).get(name, 0))
                for name in self.kinds
            ]
            means, sds = np.concatenate(columns, axis=2).swapaxes(0, 1)
            arms += [replace(a, mean=m, sd=s) for a, m, s in zip(own, means, sds, strict=True)]
        return arms

    def usual(self, name: str) -> Moments:
        """Return a covariate's mean, and its SD within trials, over those that give it in full."""
        kind, found, sizes = self.kinds[name], [], []
        for study, arms in self._studies.items():
            if isinstance(arms[0], PatientArm):
                found.append(np.array(pooled_moments(arms))[:, self._places[name]])
            elif study in self.summaries and not kind.lacking(self.summaries[study][name]):
                given = self.summaries[study][name]
                found.append(np.array(kind.moments(given, _size(arms), _none(kind))))
            else:
                continue
            sizes.append(sum(arm.n for arm in arms))
        if not found:
            return _none(kind)
        means, sds = np.swapaxes(found, 0, 1)
        return np.average(means, 0, sizes), np.sqrt(np.average(sds**2, 0, sizes))

    def completed(self, target: Population) -> Population:
        """Return a target with the moments that its summaries imply. It borrows no SD."""
        for name, kind in self.kinds.items():
            if kind.labelled and np.isnan(target.means(kind.columns(name))).any():
                target = self._with_shares(target, name)
        target.check(self.kinds)
        for name, kind in self.kinds.items():
            columns, given = kind.columns(name), kind.given(name, target.summaries)
            spread = "sd" not in kind.lacking(given)
            unknown = np.isnan(target.means(columns)).any()
            if unknown or (spread and not kind.binary and np.isnan(target.sds(columns)).any()):
                mean, sd = kind.moments(given, np.nan, self.usual(name))
                target = target.with_moments(columns, (mean, sd if spread else sd * np.nan))
        return target

    def _with_shares(self, target: Population, name: str) -> Population:
        """Spell a target's levels as the patients do, or mark the levels of its members."""
        kind, summaries = self.kinds[name], dict(target.summaries)
        if target.rows is None or target.weights is None or name not in target.rows:
            problems = []
            for key, level in share_headers(name, self.kinds, target.summaries):
                share = summaries.pop(key)
                if own := known_level(kind, level):
                    summaries[f"{name}_{own}"] = share
                elif share:
                    problems.append(f"the target's {key}: {no_such_level(name, kind, level)}")
            refuse(problems)
            return replace(target, summaries=summaries)
        levels = as_labels(target.rows[name])
        if unknown := sorted(set(levels) - set(kind.summaries)):
            raise InputError(f"the target's rows: {no_such_level(name, kind, unknown[0])}")
        x = kind.encoded(levels)
        summaries |= {f"{name}_{s}": kind.observed(s, x, target.weights) for s in kind.summaries}
        rows = target.rows.assign(**dict(zip(kind.columns(name), x.T, strict=True)))
        return replace(target, summaries=summaries, rows=rows)

    def _sized(self, arm: Arm) -> Arm:
        """Give an arm that is known only by a contrast the size that its baseline table has."""
        n = self._reported.get(arm.label, {}).get("n")
        return replace(arm, n=n) if n and isinstance(arm, ContrastArm) else arm

    def _given(self, label: tuple[str, str], name: str) -> Given:
        return self.kinds[name].given(name, self._reported.get(label, {}))

    def _of_study(self, arms: Sequence[Arm], name: str) -> dict[str, float]:
        each = [(self._given(arm.label, name), arm.n) for arm in arms]
        return _pooled(each) | dict(self._given((arms[0].study, WHOLE), name))

    def _of_arms(
        self, arms: Sequence[Arm], name: str, lent: Moments | None, shift: float
    ) -> np.ndarray:
        """Return arms by moments by columns. Randomised arms lend to each other first."""
        kind, given = self.kinds[name], self.summaries[arms[0].study][name]
        if lent and shift:
            only_sd = kind.lacking(given) == ("sd",)
            lent = (lent[0], lent[1] * SD_FACTOR**shift) if only_sd else _moved(kind, lent, shift)
        n = self._reported.get((arms[0].study, WHOLE), {}).get("n", _size(arms))
        whole = kind.moments(given, n, lent or _none(kind))
        own = [self._given(arm.label, name) for arm in arms]
        return np.array(
            [
                kind.moments(given, arm.n, whole) if given else whole
                for arm, given in zip(arms, own, strict=True)
            ]
        )


def _size(arms: Sequence[Arm]) -> float:
    return np.nan if any(arm.n == 1 for arm in arms) else sum(arm.n for arm in arms)


def _none(kind: Covariate) -> Moments:
    unknown = np.full(len(kind.columns("")), np.nan)
    return unknown, unknown


def _moved(kind: Covariate, moments: Moments, shift: float) -> Moments:
    """Move every patient up by so many SDs of a normal score, which keeps a margin's limits."""
    x = kind.quantiles(ndtr(ndtri((np.arange(2000) + 0.5) / 2000) + shift), *moments)
    return x.mean(axis=0), x.std(axis=0)


def _pooled(arms: Sequence[tuple[Given, float]]) -> dict[str, float]:
    """Average each summary over the arms that give it. For a quantile that is approximate."""
    pooled: dict[str, float] = {}
    for key in dict.fromkeys(key for given, _ in arms for key in given):
        own = [(given, n) for given, n in arms if key in given]
        values, total = [given[key] for given, _ in own], sum(n for _, n in own)
        if key in ("min", "max"):
            pooled[key] = min(values) if key == "min" else max(values)
        elif key == "sd":
            mean = pooled.get("mean", 0)
            squares = sum(n * (g["sd"] ** 2 + (g.get("mean", mean) - mean) ** 2) for g, n in own)
            pooled[key] = float(np.sqrt(squares / total))
        else:
            # Equal medians must stay exactly equal, since patients may be tied at that value.
            pooled[key] = values[0] + sum(n * (g[key] - values[0]) for g, n in own) / total
    return pooled
