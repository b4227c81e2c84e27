"""Coverage under ``missing: impute``, beside that of the complete cases.

Run ``python -m benchmarks.coverage_imputation [replicates] [outcome] [imputations] [methods]``.
About a quarter of our patients lack a covariate, at random given their outcome, their treatment and
whether they smoke. Our own trial's effect is scored in the target, without a published trial's
variance to dilute any fault.
"""

import sys
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.coverage_papers import COVARIATES, EVERYONE, OURS, STAGES, THEIRS, trial
from itclab.analysis.results import NUMBERS
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.methods.anchored import bucher, maic, stc
from itclab.methods.imputation.patients import impute
from itclab.methods.imputation.rubin import rubin
from itclab.mlnmr.effects import marginal_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.mixing import mixed
from itclab.mlnmr.settings import Hazard, Model, Sampler

OUTCOMES = ("binary", "survival", "continuous", "count")
PATIENTS = 250  # in an arm


def with_gaps(ipd: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Blank tumour sizes and stages, most often those of patients who did badly on A."""
    badness = -ipd.time if "time" in ipd else ipd.outcome
    badly = (badness > badness.mean()) & (ipd.treatment == "A")
    chance = expit(-2.5 + 1.8 * badly + 0.7 * ipd.smoker)
    holed = {name: ipd[name].mask(rng.random(len(ipd)) < chance) for name in ("size", "stage")}
    return ipd.assign(**holed)


def effect(
    method: str, networks: list[Network], target: Population, rng: np.random.Generator
) -> pd.DataFrame:
    """Return A against C in the target, from one network or pooled over several."""
    if method == "mlnmr":
        # The hazards are constant, and that model is far quicker to fit.
        model, sampler = Model(baseline=Hazard(shape="exponential")), Sampler(draws=300)
        fits = [fit_mlnmr(own, model, sampler, seed=int(rng.integers(2**32))) for own in networks]
        fit = mixed(fits) if len(fits) > 1 else fits[0]
        return marginal_effects(fit, target, "OURS", "link", "C")[NUMBERS]
    each = pd.concat([{"maic": maic, "stc": stc}[method](own, target).head(1) for own in networks])
    return rubin(**{c: each[[c]] for c in NUMBERS})[NUMBERS] if len(each) > 1 else each[NUMBERS]


def performance(outcome: str, methods: list[str], replicates: int, m: int) -> pd.DataFrame:
    """Return each method's coverage, bias, SD and mean SE, with m imputations and with none."""
    rng, found = np.random.default_rng(crc32(outcome.encode())), []
    everyone = trial("THEIRS", "AC", THEIRS, EVERYONE, outcome, rng)
    truth = bucher(Network(outcome, ipd=everyone)).estimate[0]
    summaries = {"size_mean": THEIRS[0], "size_sd": THEIRS[0] / np.sqrt(6), "smoker_mean": 0.3}
    target = Population(summaries | dict(zip("stage_" + STAGES, THEIRS[1], strict=True)))
    for seed in range(replicates):
        ours = with_gaps(trial("OURS", "AC", OURS, PATIENTS, outcome, rng), rng)
        ways = {"impute": impute(ours, outcome, COVARIATES, m, seed=seed), "drop": [ours.dropna()]}
        for way, tables in ways.items():
            kinds = Network(outcome, ipd=tables[-1], covariates=COVARIATES).kinds
            networks = [Network(outcome, ipd=table, covariates=kinds) for table in tables]
            for method in methods:
                rows = effect(method, networks, target, np.random.default_rng(seed)).dropna()
                share = ours.isna().any(axis=1).mean()
                found.append(rows.assign(missing=way, method=method, share=share))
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
