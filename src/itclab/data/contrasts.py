"""Studies that are given as contrasts between their arms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from itclab.data.arms import ContrastArm
from itclab.data.notes import Note
from itclab.data.ratios import from_intervals, with_every_pair
from itclab.data.tables import NUMBER, OPTIONAL_SIZE, POSITIVE, Layout, Rule, checked_table

COLUMNS = ["study", "treatment", "comparator", "estimate", "se"]
LAYOUT = Layout(
    {"estimate": NUMBER, "se": POSITIVE},
    {
        "a treatment cannot be its own comparator without a column arm": lambda row: (
            row.treatment == row.comparator
        )
    },
    labels=("comparator",),
)
OPTIONAL = {
    "comparator_se": Rule(lambda x: np.isnan(x) | POSITIVE.holds(x), POSITIVE.requirement),
    "n": OPTIONAL_SIZE,
    "comparator_n": OPTIONAL_SIZE,
}
# Besides rounding, estimates from separate fits may miss adding up by this share of their SE.
SLACK = 0.1


@dataclass(frozen=True)
class StudyContrasts:
    """Every pair of one study's arms, as matrices: the row's treatment against the column's."""

    study: str
    treatments: list[str]
    estimates: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, contrasts: pd.DataFrame) -> list[Self]:
        """Split a table of contrasts into its studies. A pair that it lacks is NaN."""
        rows = contrasts[COLUMNS].to_numpy()
        studies = []
        for study, own in sorted(contrasts.groupby("study").indices.items()):
            treatments = sorted(set(rows[own, 1:3].ravel()))
            estimates, variances = np.where(np.eye(len(treatments)), 0, [[[np.nan]]] * 2)
            for _, treatment, comparator, estimate, se in rows[own]:
                i, j = treatments.index(treatment), treatments.index(comparator)
                estimates[i, j], estimates[j, i] = estimate, -estimate
                variances[i, j] = variances[j, i] = se**2
            studies.append(cls(study, treatments, estimates, variances))
        return studies

    def combined(self, repeats: Mapping[str, str]) -> Self:
        """Join the arms that have one treatment, by generalised least squares."""
        own = [repeats.get(name, name) for name in self.treatments]
        if (treatments := sorted(set(own))) == self.treatments:
            return self
        members = np.equal.outer(own, treatments).astype(float)
        weighted = np.linalg.solve(self.arm_covariance, members).T
        covariance = np.linalg.inv(weighted @ members)
        levels, each = covariance @ weighted @ self.estimates.mean(axis=1), covariance.diagonal()
        variances = each[:, None] + each - covariance - covariance.T
        return type(self)(self.study, treatments, levels[:, None] - levels, variances)

    @property
    def covariance(self) -> np.ndarray:
        """Of the later treatments' contrasts against the first."""
        against_first = self.variances[1:, 0]
        return (against_first[:, None] + against_first - self.variances[1:, 1:]) / 2

    @property
    def arm_covariance(self) -> np.ndarray:
        """One of the covariances of the arms' levels that give these contrasts theirs."""
        centring = np.eye(len(self.treatments)) - 1 / len(self.treatments)
        return -centring @ self.variances @ centring / 2 + self.variances.mean() / len(centring)

    @property
    def of_independent_arms(self) -> bool:
        """Whether each contrast's variance is the sum of two arms' own."""
        own = self._arm_variances
        sums = own + own[:, None] - 2 * np.diag(own)
        return bool((own > 0).all() and np.allclose(sums, self.variances, rtol=1e-9, atol=0))

    @property
    def _arm_variances(self) -> np.ndarray:
        n, totals = len(self.treatments), self.variances.sum(axis=1)
        return totals / 2 if n == 2 else (totals - totals.sum() / (2 * n - 2)) / (n - 2)

    def arms(
        self, n_covariates: int, sizes: Mapping[tuple[str, str], float]
    ) -> Iterator[ContrastArm]:
        """Yield arms with these contrasts. Unless `of_independent_arms`, they are correlated."""
        independent = self.of_independent_arms
        variances = self._arm_variances if independent else self.arm_covariance.diagonal()
        unknown = np.full(n_covariates, np.nan)
        levels = self.estimates.mean(axis=1)
        observed = np.array([levels, 1 / variances]).T[..., None]
        for treatment, (level, precision) in zip(self.treatments, observed, strict=True):
            n = sizes.get((self.study, treatment), 1)
            yield ContrastArm(self.study, treatment, level, precision, n, unknown, unknown)

    def problems(self) -> Iterator[str]:
        """Say why no trial could have given these contrasts."""
        pairs = combinations(enumerate(self.treatments), 2)
        if absent := [f"{a} and {b}" for (i, a), (j, b) in pairs if np.isnan(self.estimates[i, j])]:
            yield (
                f"needs a contrast for every pair of its arms, and lacks {'; '.join(absent)}. If "
                "all are against one arm, give comparator_se, or n and comparator_n"
            )
            return
        levels = self.estimates.mean(axis=1)
        gaps = np.abs(self.estimates - levels[:, None] + levels)
        decimals = (d for d in range(1, 9) if np.allclose(self.estimates.round(d), self.estimates))
        if (gaps > 0.51 * 10.0 ** -next(decimals, 9) + SLACK * np.sqrt(self.variances)).any():
            yield "its contrasts do not add up; check their signs and which is the comparator"
        if np.linalg.eigvalsh(self.covariance)[0] <= 0:
            yield "its standard errors cannot all come from one trial"


def contrast_table(table: pd.DataFrame, notes: list[Note], problems: list[str]) -> pd.DataFrame:
    """Return a row for every pair of arms, and add what is wrong to `problems`."""
    name, known = table.attrs.get("file", "contrasts"), len(problems)
    table = from_intervals(table, name, notes, problems)
    optional = {column: rule for column, rule in OPTIONAL.items() if column in table}
    layout = replace(LAYOUT, labels=("comparator", *{"comparator_class"} & set(table)))
    contrasts = checked_table(table, "contrasts", layout.plus(optional), problems)
    if len(problems) > known:
        return contrasts
    pairs = np.sort(contrasts[["treatment", "comparator"]].to_numpy(), axis=1)
    repeated = contrasts.assign(a=pairs[:, 0], b=pairs[:, 1]).duplicated(["study", "a", "b"])
    problems += [
        f"{name}, row {row.Index} (study {row.study}): {row.treatment} and {row.comparator} are "
        "compared twice; if they are two arms of one treatment, tell them apart in a column arm"
        for row in contrasts[repeated].itertuples()
    ]
    if optional and len(problems) == known:
        contrasts = with_every_pair(contrasts, name, notes, problems)
    for study in StudyContrasts.of(contrasts):
        problems += [f"{name}, study {study.study}: {problem}" for problem in study.problems()]
    return contrasts


def arm_sizes(contrasts: pd.DataFrame) -> dict[tuple[str, str], float]:
    """Return the patients of each arm, by study and treatment, where the contrasts give them."""
    return {
        (study, treatment): n
        for label, size in (("treatment", "n"), ("comparator", "comparator_n"))
        if size in contrasts
        for study, treatment, n in contrasts[["study", label, size]].dropna().to_numpy()
    }
