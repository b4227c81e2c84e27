"""Time ML-NMR of every outcome beside the plain baseline, in least bulk ESS per CPU second."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from benchmarks.baselines.family import EFFECTS, plain_ess_per_second
from benchmarks.networks import fresh_tables
from benchmarks.timing import least_bulk_ess, timed
from itclab.data.components import Components
from itclab.data.network import Network
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Hazard, Model
from itclab.mlnmr.stan import program
from itclab.resources import REPOSITORY

SURVIVAL_TABLES = ("ipd", "agd", "agd_covariates")


def cases(rng: np.random.Generator) -> Iterator[tuple[str, dict[str, Any], Model, int]]:
    """Yield each name, the network's arguments, the model and the baseline's iterations."""
    for outcome in ("binary", "continuous", "count"):
        for effects in ("fixed", "random"):
            data = fresh_tables(outcome, rng) | {"covariates": {"x1": "normal", "x2": "normal"}}
            model = Model.model_validate({"interactions": "class", "treatment_effects": effects})
            yield f"{outcome}, {effects}", {"outcome": outcome, **data}, model, 500
    settings = {"covariates": {"egfr_c": "normal"}, "components": Components(inactive="Std")}
    yield "heart_failure", _read(REPOSITORY / "config/data/heart_failure") | settings, Model(), 300
    if reference := os.environ.get("ITCLAB_REFERENCE_DATA"):
        binary = dict.fromkeys(["iss_stage3", "response_cr_vgpr", "male"], "bernoulli")
        data = _read(Path(reference) / "myeloma") | {"covariates": {"age": "gamma"} | binary}
        yield "myeloma", data, Model(interactions="class", baseline=Hazard(functions=11)), 100


def measure(arguments: dict[str, Any], model: Model, iterations: int, seed: int) -> dict[str, Any]:
    """Time one fit of each. Checking the tables counts for the product."""
    fit, cpu = timed(lambda: fit_mlnmr(Network(**arguments), model, seed=seed))
    effects = fit.chains[..., np.flatnonzero(np.isin(fit.design.roles, EFFECTS))]
    ess = np.fmin(least_bulk_ess(effects), fit.diagnostics.weight_ess)
    plain = plain_ess_per_second(fit.design, iterations, seed)
    row = {"sampler": fit.diagnostics.sampler, "CPU s": cpu, "ESS": ess, "ESS/s": ess / cpu}
    return row | {"baseline ESS/s": plain, "ratio": ess / cpu / plain}


def main(seed: Annotated[int | None, typer.Option(help="By default a new one.")] = None) -> None:
    """Print a row for each model."""
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    program()  # compilation is not timed
    rows = {name: measure(*case, seed) for name, *case in cases(np.random.default_rng(seed))}
    pd.DataFrame(rows).T.to_markdown(sys.stdout, floatfmt=".4g")
    print(f"\n\nSeed {seed}")


def _read(folder: Path) -> dict[str, Any]:
    tables = {name: pd.read_csv(folder / f"{name}.csv") for name in SURVIVAL_TABLES}
    return {"outcome": "survival", **tables}


if __name__ == "__main__":
    typer.run(main)
