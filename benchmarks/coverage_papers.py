"""Coverage when the comparator is known only as its paper gives it.

Run ``python -m benchmarks.coverage_papers [replicates] [part of a design's name] [methods]``.
"""

import sys
from contextlib import suppress
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from scipy.stats import gamma

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.anchored import bucher, maic, stc
from itclab.methods.unanchored import unanchored_maic, unanchored_stc
from itclab.mlnmr.effects import marginal_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Sampler

COVARIATES = {"size": "gamma", "stage": "categorical", "smoker": "bernoulli"}
STAGES = np.array(["early", "local", "distant"])
EFFECTS = {"C": 0.0, "A": -0.9, "B": -0.5}
# The mean tumour size, and the stages' shares.
OURS, THEIRS = (4.0, [0.45, 0.35, 0.2]), (5.0, [0.25, 0.4, 0.35])
PATIENTS, EVERYONE = 300, 400_000  # in an arm of a trial, and of the one that gives the truth


@dataclass(frozen=True)
class Design:
    """What the paper gives: which summaries, and the outcome as arms or only as a contrast."""

    outcome: str
    size: tuple[str, ...] = ("mean", "sd")
    smoker: bool = True
    contrast: bool = False
    anchored: bool = True


def trial(
    study: str, arms: str, population: tuple, n: int, outcome: str, rng: np.random.Generator
) -> pd.DataFrame:
    """Draw patients. Size and stage are correlated and modify effects; all three are prognostic."""
    (mean, shares), treatment = population, np.repeat(list(arms), n)
    scores = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], len(treatment)).T
    size = gamma.ppf(ndtr(scores[0]), 6, scale=mean / 6)
    stage = np.searchsorted(np.cumsum(shares)[:-1], ndtr(scores[1]))
    smoker, active = rng.binomial(1, 0.3, len(size)), treatment != "C"
    eta = 0.2 * (size - 4) + np.array([0, 0.3, 0.9])[stage] + 0.5 * smoker - 0.6
    eta += pd.Series(treatment).map(EFFECTS) + active * (0.12 * (size - 4) + 0.4 * (stage == 2))
    rows = {"study": study, "treatment": treatment, "size": size, "stage": STAGES[stage]}
    event, end = rng.exponential(np.exp(-eta)), rng.uniform(1, 3, len(size))
    outcomes = {
        "binary": {"outcome": rng.binomial(1, expit(eta))},
        "continuous": {"outcome": rng.normal(eta)},
        "count": {"outcome": rng.poisson(np.exp(eta))},
        "survival": {"time": np.minimum(event, end), "status": 1 * (event < end)},
    }
    return pd.DataFrame(rows | {"smoker": smoker} | outcomes[outcome])


def printed(rows: pd.DataFrame, design: Design) -> dict[str, pd.DataFrame]:
    """Return the tables that a paper prints of a trial, rounded as it would round them."""
    size = rows["size"].describe().rename({"std": "sd", "25%": "q1", "50%": "median", "75%": "q3"})
    baseline = {"study": "THEIRS", "n": len(rows)}
    baseline |= {f"size_{key}": round(size[key], 1) for key in design.size}
    baseline |= {f"stage_{stage}": f"{rows.stage.eq(stage).mean():.0%}" for stage in STAGES}
    baseline["smoker_mean"] = f"{rows.smoker.mean():.0%}" if design.smoker else ""
    tables = {"agd_covariates": pd.DataFrame([baseline])}
    if design.contrast:
        effect = bucher(Network(design.outcome, ipd=rows)).head(1).drop(columns="se")
        if design.outcome != "continuous":
            limits = ["estimate", "lower", "upper"]
            effect[limits] = np.exp(effect[limits])
            effect = effect.rename(columns={"estimate": "ratio"})
        return tables | {"contrasts": effect.round(2).assign(study="THEIRS")}
    if design.outcome == "survival":
        return tables | {"agd": rows.drop(columns=list(COVARIATES))}
    arms = rows.groupby(["study", "treatment"], as_index=False).outcome
    agd = arms.agg(events="sum", n="size", exposure="size", mean="mean", sd="std")
    return tables | {"agd": agd}


def estimated(method: str, network: Network, seed: int) -> pd.DataFrame:
    """Return a method's marginal effects in the paper's population, under its defaults."""
    if method == "mlnmr":
        # More draws would steady each interval, but not change their average coverage.
        fit = fit_mlnmr(network, sampler=Sampler(draws=1000), seed=seed)
        return marginal_effects(fit, network.population("THEIRS"), "THEIRS", "link", "B")
    forms = {"maic": (unanchored_maic, maic), "stc": (unanchored_stc, stc)}
    return forms[method][network.anchored](network, "THEIRS")


def performance(design: Design, methods: list[str], replicates: int, seed: int) -> pd.DataFrame:
    """Return each method's coverage of A against B in the paper's population, bias and width."""
    rng, anchored = np.random.default_rng(seed), design.anchored
    everyone = trial("THEIRS", "AB", THEIRS, EVERYONE, design.outcome, rng)
    truth, found = bucher(Network(design.outcome, ipd=everyone)).estimate[0], []
    for replicate in range(replicates):
        ours = trial("OURS", "AC"[: 1 + anchored], OURS, PATIENTS, design.outcome, rng)
        theirs = trial("THEIRS", "BC"[: 1 + anchored], THEIRS, PATIENTS, design.outcome, rng)
        tables = printed(theirs, design) | {"ipd": ours}
        network = Network(design.outcome, **tables, covariates=COVARIATES, anchored=anchored)
        for method in methods:
            with suppress(InputError):  # that no weights exist
                rows = estimated(method, network, replicate).assign(method=method)
                found.append(rows[(rows.treatment == "A") & (rows.comparator == "B")])
    rows = pd.concat(found).dropna(subset="estimate")
    rows = rows.assign(
        covered=(rows.lower < truth) & (truth < rows.upper), width=rows.upper - rows.lower
    )
    return (
        rows.assign(error=rows.estimate - truth)
        .groupby("method", sort=False)
        .agg(
            n=("error", "size"),
            coverage=("covered", "mean"),
            bias=("error", "mean"),
            width=("width", "median"),
        )
    )


QUARTILES = "q1", "median", "q3"
DESIGNS = {
    "categories, binary": Design("binary"),
    "quartiles, binary": Design("binary", QUARTILES),
    "median and range, continuous": Design("continuous", ("min", "median", "max")),
    "median alone, binary": Design("binary", ("median",)),
    "unreported, binary": Design("binary", smoker=False),
    "contrast, binary": Design("binary", contrast=True),
    "contrast, continuous": Design("continuous", contrast=True),
    "contrast, count": Design("count", contrast=True),
    "contrast, quartiles, unreported, survival": Design("survival", QUARTILES, False, True),
    "unanchored, quartiles, binary": Design("binary", QUARTILES, anchored=False),
    "unanchored, survival": Design("survival", anchored=False),
}


def main(replicates: str = "400", only: str = "", *methods: str) -> None:
    """Print each method's coverage in percent, with its bias, median width and trials scored."""
    chosen = list(methods or ("maic", "stc", "mlnmr"))
    print(f"| Design | {' | '.join(chosen)} |\n|---|{'---|' * len(chosen)}")
    for name, design in DESIGNS.items():
        if only in name:
            table = performance(design, chosen, int(replicates), crc32(name.encode()))
            cells = (
                f"{100 * row.coverage:.1f} ({row.bias:.3f}; {row.width:.2f}; {row.n:.0f})"
                for row in table.reindex(chosen).itertuples()
            )
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
