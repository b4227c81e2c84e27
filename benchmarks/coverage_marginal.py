"""Coverage of ML-NMR from a published contrast, and from single arms.

Run ``python -m benchmarks.coverage_marginal [replicates] [part of a design's name]``. The
covariates are strongly prognostic, so that a marginal effect is far from the conditional one.
"""

import sys
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit

from itclab.data.network import Network
from itclab.methods.anchored import bucher
from itclab.mlnmr.effects import conditional_effects, marginal_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Model, Sampler

EFFECTS, SLOPES = {"C": 0.0, "A": -1.4, "B": -0.9}, np.array([1.2, 0.8])
PATIENTS, EVERYONE = 250, 200_000  # in an arm of a trial, and of the one that gives the truth
# The outcome, whether there is a common comparator, and the model.
DESIGNS = {
    "contrast, binary": ("binary", True, Model()),
    "contrast, survival": ("survival", True, Model()),
    "contrast, no modifiers, binary": ("binary", True, Model(modifiers=())),
    "contrast, no modifiers, survival": ("survival", True, Model(modifiers=())),
    "unanchored, shared, binary": ("binary", False, Model()),
    "unanchored, separate, binary": ("binary", False, Model(prognostic_effects="separate")),
    "unanchored, shared, survival": ("survival", False, Model()),
}


def trial(study: str, arms: str, n: int, outcome: str, rng: np.random.Generator) -> pd.DataFrame:
    """Draw patients. With a common comparator, their trial also has a baseline of its own."""
    treatment, theirs = np.repeat(list(arms), n), study == "THEIRS"
    x = rng.normal(0.4 * theirs, 1, (len(treatment), 2))
    eta = x @ SLOPES + pd.Series(treatment).map(EFFECTS) - 0.3 * (theirs and "C" in arms)
    rows = {"study": study, "treatment": treatment, "u": x[:, 0], "v": x[:, 1]}
    if outcome == "binary":
        return pd.DataFrame(rows | {"outcome": rng.binomial(1, expit(eta))})
    event, end = rng.exponential(np.exp(-eta)), rng.uniform(1, 3, len(x))
    return pd.DataFrame(rows | {"time": np.minimum(event, end), "status": 1 * (event < end)})


def published(rows: pd.DataFrame, outcome: str, anchored: bool) -> dict[str, pd.DataFrame]:
    """Return a trial's baseline table, and its contrast or its one arm."""
    moments = {f"{x}_mean": rows[x].mean() for x in "uv"} | {f"{x}_sd": rows[x].std() for x in "uv"}
    tables = {"agd_covariates": pd.DataFrame([{"study": "THEIRS"} | moments])}
    if anchored:
        effect = bucher(Network(outcome, ipd=rows)).head(1).assign(study="THEIRS")
        return tables | {
            "contrasts": effect[["study", "treatment", "comparator", "estimate", "se"]]
        }
    if outcome == "survival":
        return tables | {"agd": rows.drop(columns=["u", "v"])}
    arms = rows.groupby(["study", "treatment"], as_index=False).outcome
    return tables | {"agd": arms.agg(events="sum", n="size")}


def performance(name: str, replicates: int) -> pd.DataFrame:
    """Return the coverage and bias of A against B in the published trial's population."""
    (outcome, anchored, model), rng = DESIGNS[name], np.random.default_rng(crc32(name.encode()))
    everyone = trial("THEIRS", "ABC"[: 2 + anchored], EVERYONE, outcome, rng).query(
        "treatment != 'C'"
    )
    truths = {"marginal": bucher(Network(outcome, ipd=everyone)).estimate[0]}
    truths["conditional"], found = EFFECTS["A"] - EFFECTS["B"], []
    for seed in range(replicates):
        ours = trial("OURS", "AC"[: 1 + anchored], PATIENTS, outcome, rng)
        theirs = published(
            trial("THEIRS", "BC"[: 1 + anchored], PATIENTS, outcome, rng), outcome, anchored
        )
        covariates = dict.fromkeys("uv", "normal")
        network = Network(outcome, ipd=ours, **theirs, covariates=covariates, anchored=anchored)
        fit, target = (
            fit_mlnmr(network, model, Sampler(draws=1000), seed=seed),
            network.population("THEIRS"),
        )
        marginal = marginal_effects(fit, target, "THEIRS", "link", "B")
        for estimand, rows in zip(
            truths, (marginal, conditional_effects(fit, target, "B")), strict=True
        ):
            row = rows.iloc[0]
            covered = 100.0 * (row.lower < truths[estimand] < row.upper)
            nuts = fit.diagnostics.sampler == "nuts"
            found.append((estimand, covered, row.estimate - truths[estimand], row.se, nuts))
    table = pd.DataFrame(found, columns=["estimand", "coverage", "bias", "se", "nuts"]).dropna()
    groups = table.groupby("estimand")
    return groups.mean().assign(sd=groups.bias.std(), n=groups.size(), truth=pd.Series(truths))


def main(replicates: str = "200", only: str = "") -> None:
    """Print each design's performance."""
    for name in (name for name in DESIGNS if only in name):
        print(name, performance(name, int(replicates)).round(3), sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
