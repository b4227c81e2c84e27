"""Coverage under ``missing: impute``, beside that of the complete cases.

Run ``python -m benchmarks.coverage_imputation [replicates] [outcome] [imputations] [methods]``.
About a quarter of our patients lack a covariate, at random given their outcome, their treatment and
whether they smoke. The paper's trial is large, so that its variance hides no fault.
"""

import sys
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.coverage_papers import COVARIATES, EVERYONE, OURS, THEIRS, Design, printed, trial
from itclab.analysis.load import prepare
from itclab.analysis.run import estimate
from itclab.data.network import Network
from itclab.methods.anchored import bucher

OUTCOMES = ("binary", "survival", "continuous", "count")
PATIENTS, PUBLISHED = 250, 1000  # in an arm
WANTED = "treatment == 'A' & comparator == 'C' & estimand == 'marginal' & measure == 'link'"


def with_gaps(ipd: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Blank tumour sizes and stages, most often those of patients who did badly on A."""
    badness = -ipd.time if "time" in ipd else ipd.outcome
    badly = (badness > badness.mean()) & (ipd.treatment == "A")
    chance = expit(-2.5 + 1.8 * badly + 0.7 * ipd.smoker)
    holed = {name: ipd[name].mask(rng.random(len(ipd)) < chance) for name in ("size", "stage")}
    return ipd.assign(**holed)


def performance(
    outcome: str, methods: list[str], replicates: int, imputations: int
) -> pd.DataFrame:
    """Return the coverage, bias and width of A against C in the paper's population."""
    rng = np.random.default_rng(crc32(outcome.encode()))
    everyone = trial("THEIRS", "AC", THEIRS, EVERYONE, outcome, rng)
    truth = bucher(Network(outcome, ipd=everyone)).estimate[0]
    settings = {"outcome": outcome, "covariates": COVARIATES, "methods": methods}
    settings |= {"targets": {"theirs": {"study": "THEIRS"}}, "sampler": {"draws": 500}}
    if "time" in everyone:
        settings["baseline"] = "exponential"  # as the data are, and far quicker to fit
    found = []
    for seed in range(replicates):
        ours = with_gaps(trial("OURS", "AC", OURS, PATIENTS, outcome, rng), rng)
        paper = printed(trial("THEIRS", "BC", THEIRS, PUBLISHED, outcome, rng), Design(outcome))
        for own in {"missing": "impute", "imputations": imputations}, {"missing": "drop"}:
            problem = prepare(settings | own | {"seed": seed}, ipd=ours, **paper)
            rows = estimate(problem).effects.query(WANTED).dropna(subset="estimate")
            found.append(rows.assign(missing=own["missing"], share=ours.isna().any(axis=1).mean()))
    rows = pd.concat(found).assign(truth=truth)
    rows = rows.eval("covered = lower < truth < upper").eval("error = estimate - truth")
    return rows.groupby(["missing", "method"], sort=False).agg(
        n=("error", "size"),
        incomplete=("share", "mean"),
        coverage=("covered", "mean"),
        bias=("error", "mean"),
        sd=("error", "std"),
        se=("se", "mean"),
    )


def main(replicates: str = "200", only: str = "", imputations: str = "5", *methods: str) -> None:
    """Print each outcome's table."""
    chosen = list(methods or ("maic", "stc", "mlnmr"))
    for outcome in (outcome for outcome in OUTCOMES if only in outcome):
        table = performance(outcome, chosen, int(replicates), int(imputations))
        print(f"{outcome}\n{table.round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
