"""Coverage and width of MAIC's and STC's default 95% intervals, on hard data.

Run ``python -m benchmarks.coverage_adjustment [replicates] [part of a design's name]``.
Anchored designs score our own trial's effect in the target, without a published trial's variance
to dilute any fault. MAIC is scored where its effective sample size is 25 or more.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError, InputError
from itclab.methods.adjust import maic_contrast, maic_effect, stc_effect
from itclab.methods.effect import Effect
from itclab.methods.matching import Matching
from itclab.methods.trials import pairs
from itclab.methods.unanchored import unanchored_maic, unanchored_stc
from itclab.numerics.cox import fit_cox
from itclab.numerics.resampling import effective_size
from itclab.outcomes import OUTCOMES

LEAST_ESS = 25
HUGE = 200_000  # patients an arm, for the true effect


@dataclass(frozen=True)
class Design:
    """A trial of A against C with independent normal covariates, and a target `shift` SDs away.

    `prognosis` and `modification` are the SDs of the covariates' effect on C's linear predictor,
    and of what A adds to it. `noise` is the SD of a continuous outcome on A and on C. Unanchored,
    C is a published arm in the target.
    """

    outcome: str
    sizes: tuple[int, int] = (100, 100)
    covariates: int = 4
    shift: float = 0.5
    link: str | None = None
    match_sds: bool = False
    intercept: float = -0.5
    prognosis: float = 0.6
    modification: float = 0.3
    dispersion: float = 0
    noise: tuple[float, float] = (1, 1)
    anchored: bool = True

    @property
    def names(self) -> list[str]:
        """The covariates."""
        return [f"x{i}" for i in range(self.covariates)]

    def target(self, sds: bool = True) -> Population:
        """Return the target, with or without its SDs."""
        means = {f"{name}_mean": self.shift for name in self.names}
        return Population(means | {f"{name}_sd": 1.0 for name in self.names if sds})

    def patients(self, rng: np.random.Generator, n: int, on_a: bool, mean: float) -> pd.DataFrame:
        """Draw one arm."""
        x = rng.normal(mean, 1, (n, self.covariates))
        score = x.sum(axis=1) / np.sqrt(self.covariates)
        eta = self.intercept + self.prognosis * score + on_a * (self.modification * score - 0.5)
        expected = OUTCOMES[self.outcome].link(self.link).inverse(eta)
        if self.dispersion:
            expected = expected * rng.gamma(1 / self.dispersion, self.dispersion, n)
        rows = dict(zip(self.names, x.T, strict=True), treatment="A" if on_a else "C")
        if self.outcome == "binary":
            rows["outcome"] = rng.binomial(1, expected)
        elif self.outcome == "count":
            rows |= {"outcome": rng.poisson(expected), "exposure": 1.0}
        elif self.outcome == "continuous":
            rows["outcome"] = rng.normal(expected, self.noise[not on_a])
        else:
            time, end = rng.exponential(1 / expected), rng.uniform(1, 3, n)
            rows |= {"time": np.minimum(time, end), "status": 1 * (time < end)}
        return pd.DataFrame(rows)

    def truth(self, rng: np.random.Generator) -> float:
        """Return the unadjusted effect in a huge trial in the target."""
        rows = pd.concat(
            self.patients(rng, HUGE * n // min(self.sizes), on_a, self.shift)
            for n, on_a in zip(self.sizes, (True, False), strict=True)
        )
        if self.outcome == "survival":
            arm = 1.0 * (rows[["treatment"]] == "A").to_numpy()
            return fit_cox(arm, rows.time.to_numpy(), rows.status.to_numpy()).coefficients[0]
        a, c = (
            OUTCOMES[self.outcome].link(self.link).forward(rows.groupby("treatment").outcome.mean())
        )
        return a - c


def simulate(design: Design, methods: list[str], replicates: int, seed: int) -> pd.DataFrame:
    """Return each replicate's ``method``, ``ess``, ``error`` and ``se``: NaN if it gave none."""
    rng = np.random.default_rng(seed)
    truth, rows = design.truth(rng), []
    trials = _anchored if design.anchored else _unanchored
    for ess, fits in trials(design, replicates, rng):
        for method in methods:
            if method == "STC" or ess >= LEAST_ESS:
                try:
                    estimate, se = map(float, fits[method]())
                except FitError, InputError:
                    estimate = se = np.nan
                rows.append((method, ess, estimate - truth, se))
    return pd.DataFrame(rows, columns=["method", "ess", "error", "se"])


Fits = Iterator[tuple[float, dict[str, Callable[[], Effect]]]]


def _arms(
    design: Design, replicates: int, rng: np.random.Generator, on_a: bool, mean: float
) -> pd.DataFrame:
    n = design.sizes[not on_a]
    studies = np.repeat([f"{on_a or design.anchored}{i}" for i in range(replicates)], n)
    return design.patients(rng, replicates * n, on_a, mean).assign(study=studies)


def _ess(network: Network, x: np.ndarray, target: Population) -> float:
    weights, found = Matching.of(network, target).weights(x)
    return float(effective_size(weights)) if found else 0


def _anchored(design: Design, replicates: int, rng: np.random.Generator) -> Fits:
    arms = [_arms(design, replicates, rng, on_a, 0) for on_a in (True, False)]
    margins = dict.fromkeys(design.names, "normal")
    network = Network(design.outcome, ipd=pd.concat(arms, ignore_index=True), covariates=margins)
    link, matched = OUTCOMES[design.outcome].link(design.link).name, design.target(design.match_sds)
    for pair in pairs(network)["A", "C"]:
        trial = network, pair, matched, link
        fits = {
            "MAIC": lambda trial=trial: maic_effect(*trial)[0],
            "bootstrap": lambda trial=trial: maic_contrast(*trial, resamples=200, seed=1).effect,
            "STC": lambda pair=pair: stc_effect(network, pair, design.target(), link)[0],
        }
        yield _ess(network, pair.patients()[0][0], matched), fits


def _unanchored(design: Design, replicates: int, rng: np.random.Generator) -> Fits:
    def first_row(method: Callable[..., pd.DataFrame], network: Network) -> Effect:
        row = method(network, network.agd.study.iloc[0], design.link, seed=1).iloc[0]
        return Effect(row.estimate, row.se)

    own = _arms(design, replicates, rng, True, 0).groupby("study")
    others = _arms(design, replicates, rng, False, design.shift).groupby("study")
    margins = dict.fromkeys(design.names, "normal")
    for (_, ipd), (study, rows) in zip(own, others, strict=True):
        agd = _published(design.outcome, rows.drop(columns=design.names))
        agd = agd.assign(study=study, treatment="C", **design.target().summaries)
        network = Network(design.outcome, ipd=ipd, agd=agd, covariates=margins, anchored=False)
        methods = {"MAIC": unanchored_maic, "STC": unanchored_stc}
        fits = {name: partial(first_row, method, network) for name, method in methods.items()}
        yield _ess(network, ipd[design.names].to_numpy(), design.target()), fits


def _published(outcome: str, rows: pd.DataFrame) -> pd.DataFrame:
    if outcome == "survival":
        return rows
    y, n = rows.outcome, len(rows)
    summaries = {
        "binary": {"events": y.sum()},
        "count": {"events": y.sum(), "exposure": n},
        "continuous": {"mean": y.mean(), "se": y.sem()},
    }
    return pd.DataFrame([summaries[outcome] | {"n": n}])


BINARY, CONTINUOUS, COUNT, SURVIVAL = map(Design, ("binary", "continuous", "count", "survival"))
OVERDISPERSED = replace(COUNT, dispersion=1.5)
DESIGNS = {
    "binary": BINARY,
    "binary, shift 0.8": replace(BINARY, shift=0.8),
    "binary, SDs matched": replace(BINARY, match_sds=True),
    "binary, probit, shift 0.8": replace(BINARY, link="probit", shift=0.8),
    "binary, cloglog, shift 0.8": replace(BINARY, link="cloglog", shift=0.8),
    "binary, risk 3%": replace(BINARY, intercept=-3.5),
    "binary, 12 covariates, shift 0.3": replace(BINARY, covariates=12, shift=0.3),
    "continuous, shift 0.8": replace(CONTINUOUS, shift=0.8),
    "continuous, 30 and 120, SDs 3 and 1": replace(CONTINUOUS, sizes=(30, 120), noise=(3, 1)),
    "continuous, 15 an arm, 2 covariates, shift 0.2": Design("continuous", (15, 15), 2, 0.2),
    "count, shift 0.8": replace(COUNT, shift=0.8),
    "count, overdispersed": OVERDISPERSED,
    "count, overdispersed, shift 0.8": replace(OVERDISPERSED, shift=0.8),
    "survival": SURVIVAL,
    "survival, shift 0.8": replace(SURVIVAL, shift=0.8),
    "survival, SDs matched": replace(SURVIVAL, match_sds=True),
    "survival, 12 covariates, shift 0.3": replace(SURVIVAL, covariates=12, shift=0.3),
    "survival, risk 6%": replace(SURVIVAL, intercept=-3.5),
    "survival, 2 strong covariates": replace(SURVIVAL, covariates=2, prognosis=1, modification=0),
    "unanchored binary": replace(BINARY, anchored=False),
    "unanchored continuous": replace(CONTINUOUS, anchored=False),
    "unanchored count, overdispersed": replace(OVERDISPERSED, anchored=False),
    "unanchored survival": replace(SURVIVAL, anchored=False),
}


def main(replicates: str = "1500", only: str = "") -> None:
    """Print, for each method, the coverage in percent, the median width, and the trials scored."""
    print("| Design | ESS | MAIC | MAIC, bootstrap | STC |\n|---|---|---|---|---|")
    for name, design in DESIGNS.items():
        if only not in name:
            continue
        # The bootstrap is slow, so is shown only where it is weakest.
        slow = ["bootstrap"] * (design.shift > 0.5 and not design.link)
        rows = simulate(design, ["MAIC", "STC", *slow], int(replicates), crc32(name.encode()))
        cells = {
            method: f"{100 * np.mean(own.error.abs() < 1.96 * own.se):.1f} "
            f"({2 * 1.96 * own.se.median():.2f}; {len(own)})"
            for method, own in rows.dropna().groupby("method")
        }
        shown = " | ".join(cells.get(method, "") for method in ("MAIC", "bootstrap", "STC"))
        print(f"| {name} | {rows.ess[rows.method == 'MAIC'].median():.0f} | {shown} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
