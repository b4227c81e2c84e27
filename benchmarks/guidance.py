"""The cost of fitting the networks of NICE's guidance, which `ITCLAB_REFERENCE_DATA` holds.

Each model is fitted by the default sampler, under the default priors and under vague ones. The
command fails if a fit costs too much or draws too little.
"""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from benchmarks.timing import timed
from itclab import node_splits, prepare
from itclab.analysis.bayesian import fit_model
from itclab.analysis.results import Results
from itclab.mlnmr.fit import Fit

MOST_FOR_A_FIT, MOST_FOR_SPLITS, LEAST_ESS = 3, 5, 400
VAGUE = {"autoscale": False, "intercept_at": "centre", "heterogeneity": 5}
VAGUE |= dict.fromkeys(["intercept", "treatment", "interaction"], 100)
PRIORS = {"default": {}, "vague": VAGUE}
OUTCOMES: dict[str, dict[str, Any]] = {
    "dietary_fat": {"outcome": "count"},
    "diabetes": {"link": "cloglog"},
    "hta_psoriasis": {"outcome": "ordered", "link": "probit"}
    | {"levels": ["PASI50", "PASI75", "PASI90"]},
    "social_anxiety": {"outcome": "continuous"},
}
FIXED, RANDOM = {"treatment_effects": "fixed"}, {"treatment_effects": "random"}
BOTH: dict[str, dict[str, Any]] = {"fixed": FIXED, "random": RANDOM}
INFORMED = {"heterogeneity": {"lognormal": [-3.93, 1.51], "of": "variance"}}
BY_CLASS = {"interactions": "class"}
UNRELATED = "unrelated effects"
MODELS: dict[str, dict[str, dict[str, Any]]] = {
    "smoking": BOTH | {UNRELATED: RANDOM},
    "dietary_fat": BOTH,
    "diabetes": BOTH,
    "transfusion": {"random": RANDOM, "log-normal τ²": RANDOM | {"priors": INFORMED}},
    "bcg_vaccine": {"random": RANDOM, "latitude": RANDOM | {"moderators": ["latitude"]}},
    "atrial_fibrillation": {"random": RANDOM, "stroke": BY_CLASS | {"moderators": ["stroke"]}},
    "certolizumab": {"baseline risk": FIXED | BY_CLASS | {"baseline_risk": "Placebo"}},
    "hta_psoriasis": BOTH,
    "social_anxiety": BOTH
    | {UNRELATED: RANDOM}
    | {f"{kind} classes": {"class_effects": kind} for kind in ("common", "exchangeable")},
}
EACH = [(name, model) for name, own in MODELS.items() for model in own]


def fitted(folder: Path, model: str, priors: dict[str, Any], seed: int) -> Fit:
    """Check a network's table, and fit one of its models."""
    keys = {"outcome": "binary", "methods": ["nma"], "seed": seed}
    keys |= OUTCOMES.get(folder.name, {}) | (own := MODELS[folder.name][model])
    files = {name: folder / f"{name}.csv" for name in ("agd", "contrasts")}
    tables = {name: pd.read_csv(file) for name, file in files.items() if file.exists()}
    problem = prepare(keys | {"priors": priors | own.get("priors", {})}, **tables)
    chosen = problem.settings.model.model_copy(update={"unrelated": model == UNRELATED})
    return fit_model(Results(problem), "nma", chosen)


def main(seed: Annotated[int | None, typer.Option(help="By default a new one.")] = None) -> None:
    """Print each fit's CPU seconds and least ESS."""
    if not (reference := os.environ.get("ITCLAB_REFERENCE_DATA")):
        raise SystemExit("set ITCLAB_REFERENCE_DATA to the folder that holds smoking/")
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    smoking, rows = Path(reference, "smoking"), []
    fitted(smoking, "random", {}, seed)  # a first fit also loads the engine
    for label, priors in PRIORS.items():
        for name, model in EACH:
            fit, cpu = timed(partial(fitted, Path(reference, name), model, priors, seed))
            checks = fit.diagnostics
            ess = np.fmin(checks.min_ess, checks.weight_ess) * (checks.status == "passed")
            rows.append((name, model, label, cpu, ess, checks.sampler, MOST_FOR_A_FIT))
        splits, cpu = timed(partial(node_splits, fitted(smoking, "random", priors, seed)))
        ess, model = splits.min_ess.min(skipna=False), f"all {len(splits)} node-splits"
        rows.append(("smoking", model, label, cpu, ess, "", MOST_FOR_SPLITS))
    columns = ["Network", "Model", "Priors", "CPU s", "Least ESS", "Sampler", "Most CPU s"]
    table = pd.DataFrame(rows, columns=columns)
    table.to_markdown(sys.stdout, index=False, floatfmt=["", "", "", ".2f", ",.0f"])
    print(f"\n\nSeed {seed}")
    if not ((table["CPU s"] < table["Most CPU s"]) & (table["Least ESS"] >= LEAST_ESS)).all():
        raise SystemExit("a fit missed its goal")


if __name__ == "__main__":
    typer.run(main)
