"""Coverage of the 95% intervals of `AdjustedComparison`: rates, risks, survival, RMST and medians.

Run ``python -m benchmarks.coverage_quoted [replicates] [part of a design's name]``.
Our trial compares A with C, and the published one B with C. Their baselines differ, unless the
comparison is unanchored, so an indirect effect cannot be had by subtraction on every scale.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from itclab.data.arms import aggregate_arms, individual_arms, reconstructed_arms
from itclab.data.network import Network
from itclab.methods.absolute.comparison import AdjustedComparison
from itclab.methods.maic import maic_weights
from itclab.numerics.links import normal_nodes
from itclab.numerics.resampling import effective_size

NAMES = ["x0", "x1", "x2"]
# Each treatment's effect, and the SD of its linear predictor over the covariates.
EFFECTS = {"A": (-0.6, 0.7), "B": (-0.3, 0.5), "C": (0.0, 0.5)}
TIME, SHAPE = 1.0, 1.3  # of survival and RMST, and of the Weibull hazard


@dataclass(frozen=True)
class Design:
    """Trials with so many patients an arm, whose covariates' means are `shift` SDs apart."""

    outcome: str
    shift: float
    n: int = 200
    anchored: bool = True
    intercept: float = -0.2

    def arm(self, study: str, treatment: str, rng: np.random.Generator) -> pd.DataFrame:
        """Simulate one arm's patients."""
        x = rng.normal(-self.shift * (study == "OURS"), 1, (self.n, len(NAMES)))
        eta = self.predictor(study, treatment, x.sum(axis=1) / np.sqrt(len(NAMES)))
        rows = pd.DataFrame(x, columns=NAMES).assign(study=study, treatment=treatment)
        if self.outcome == "binary":
            return rows.assign(outcome=rng.binomial(1, expit(eta)))
        if self.outcome == "count":
            exposure = rng.uniform(0.5, 2, self.n)
            mean = exposure * np.exp(eta) * rng.gamma(2, 0.5, self.n)
            return rows.assign(outcome=rng.poisson(mean), exposure=exposure)
        time = (rng.exponential(size=self.n) / np.exp(eta)) ** (1 / SHAPE)
        end = rng.uniform(0.5, 5, self.n)
        rows = rows.assign(entry=0.0, interval_start=np.nan)
        return rows.assign(time=np.minimum(time, end), status=1 * (time < end))

    def predictor(self, study: str, treatment: str, score: np.ndarray) -> np.ndarray:
        """Return the linear predictor of patients with these standardised sums of covariates."""
        effect, sd = EFFECTS[treatment]
        return self.intercept + 0.3 * (self.anchored and study == "THEIRS") + effect + sd * score

    def tables(self, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Simulate our patients and the published arms."""
        ipd, agd = (
            pd.concat([self.arm(study, name, rng) for name in names[: 1 + self.anchored]])
            for study, names in [("OURS", "AC"), ("THEIRS", "BC")]
        )
        agd = agd.drop(columns=NAMES)
        if self.outcome != "survival":
            arms = agd.groupby(["study", "treatment"], as_index=False)
            agd = arms.sum().rename(columns={"outcome": "events"}).assign(n=self.n)
        return ipd, agd

    def networks(self, rng: np.random.Generator) -> Iterator[Network]:
        """Yield replicates, which skip the checks of the tables after the first."""
        first = self.network(*self.tables(rng))
        read = reconstructed_arms if first.kind.timed else aggregate_arms
        moments = {"mean": np.zeros(len(NAMES)), "sd": np.ones(len(NAMES))}
        while True:
            ipd, agd = self.tables(rng)
            published = [replace(arm, **moments) for arm in read(agd, first.kind)]
            yield first.of_arms([*individual_arms(ipd, first.kind, NAMES), *published])

    def network(self, ipd: pd.DataFrame, agd: pd.DataFrame) -> Network:
        """Join the trials. The published one gives its population's true moments."""
        moments = {f"{x}_{key}": [value] for x in NAMES for key, value in [("mean", 0), ("sd", 1)]}
        return Network(
            self.outcome,
            ipd=ipd,
            agd=agd,
            agd_covariates=pd.DataFrame({"study": "THEIRS"} | moments),
            covariates=dict.fromkeys(NAMES, "normal"),
            correlation=np.eye(len(NAMES)),
            anchored=self.anchored,
        )

    def outcomes(self, study: str, treatment: str) -> dict[str, float]:
        """Return an arm's true outcomes in the published population, by quadrature."""
        scores, weights = normal_nodes(60)
        eta = self.predictor(study, treatment, scores)
        if self.outcome != "survival":
            name, mean = ("risk", expit) if self.outcome == "binary" else ("rate", np.exp)
            return {name: mean(eta) @ weights}

        def survival(time: np.ndarray | float) -> np.ndarray:
            return np.exp(-np.multiply.outer(np.power(time, SHAPE), np.exp(eta))) @ weights

        grid = np.linspace(0, TIME, 2001)
        median = brentq(lambda time: survival(time) - 0.5, 0, 100)
        return {
            "survival": survival(TIME),
            "rmst": np.trapezoid(survival(grid), grid),
            "median": median,
        }

    def truths(self) -> dict[str, float]:
        """Return the true value of every row that is scored."""
        found = {}
        for name in "AC":
            found |= {f"{name}: {q}": x for q, x in self.outcomes("OURS", name).items()}
        for leg, study, comparator in [("A vs C", "OURS", "C"), ("A vs B", "THEIRS", "B")]:
            first, second = (self.outcomes(study, name) for name in ("A", comparator))
            for q in first:
                found[f"{leg}: {q}_difference"] = first[q] - second[q]
                found[f"{leg}: log_{q}_ratio"] = np.log(first[q] / second[q])
        return found


def simulate(design: Design, replicates: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return each row's coverage in percent by method, with the median ESS in ``attrs``."""
    truths, rows, sizes = design.truths(), [], []
    times = [TIME] if design.outcome == "survival" else None
    for network in islice(design.networks(rng), replicates):
        x = np.vstack([arm.x for arm in network.patient_arms])
        sizes.append(effective_size(maic_weights(x, 0, np.full(len(NAMES), np.nan))[0]))
        for method, match in {"maic": dict.fromkeys(NAMES, ("mean",)), "stc": None}.items():
            comparison = AdjustedComparison(network, "THEIRS", method, times=times, match=match)
            for row in comparison.outcomes().itertuples():
                if row.source == "adjusted":
                    # A median's limit that is not reached lies beyond any truth.
                    limits = np.nan_to_num([row.lower, row.upper], nan=np.inf)
                    rows.append((method, f"{row.treatment}: {row.quantity}", *limits))
            for row in comparison.legs().itertuples():
                if row.adjusted and row.measure != "link" and row.leg != "subtracted":
                    name = f"{row.treatment} vs {row.comparator}: {row.measure}"
                    rows.append((method, name, row.lower, row.upper))
    found = pd.DataFrame(rows, columns=["method", "row", "lower", "upper"]).dropna()
    found["covers"] = 100.0 * found.row.map(truths).between(found.lower, found.upper)
    table = found.pivot_table("covers", "row", "method")
    table.attrs["ess"] = np.median(sizes)
    return table


MODERATE, POOR = 0.45, 0.9
DESIGNS = {
    f"{outcome}, {overlap} overlap": Design(outcome, shift)
    for outcome in ("binary", "count", "survival")
    for overlap, shift in {"moderate": MODERATE, "poor": POOR}.items()
}
DESIGNS |= {
    f"unanchored {name}": replace(design, anchored=False, n=400)
    for name, design in DESIGNS.items()
    if design.shift == POOR and design.outcome != "count"
}


def main(replicates: str = "1000", part: str = "") -> None:
    """Print the coverage in each design whose name has this part."""
    for name, design in DESIGNS.items():
        if part in name:
            table = simulate(design, int(replicates), np.random.default_rng(crc32(name.encode())))
            print(f"\n{name}: median ESS {table.attrs['ess']:.0f}\n{table.round(1)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
