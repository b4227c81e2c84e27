"""ML-NMR beside plain Stan. A baseline's time is what it would need for our least bulk ESS."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.baselines.binary import plain_fit
from benchmarks.baselines.compile import baseline_program
from benchmarks.baselines.family import EFFECTS, plain_ess_per_second
from benchmarks.binary_networks import fresh_networks, product_fit
from benchmarks.networks import fresh_network
from benchmarks.rows import Peer, Row
from benchmarks.timing import geometric_mean, least_bulk_ess, peak_megabytes, timed
from itclab.data.network import Network
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.settings import Hazard, Model, Sampler
from scripts.modifier_check.replicate import FREED

SHARED = Model(interactions="class", treatment_effects="fixed")
DRAWS = Sampler(draws=2000)
ITERATIONS = {1: 300, 10: 150}  # of the baseline's warm-up, and of its draws, by scale


def family(outcome: str, effects: str, scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Fit six trials of more and more patients."""
    patients, covariates, iterations = 100 * scale, 2, ITERATIONS[scale]
    if outcome == "survival":
        # The baseline has a row for each patient and point, and takes minutes at the large size.
        patients, covariates, iterations = 50 * scale, 1, 150 if scale == 1 else 0
    data = fresh_network(outcome, rng, patients=patients, covariates=covariates)
    model = Model.model_validate({"interactions": "class", "treatment_effects": effects})
    yield _row(f"{outcome}, {effects}", f"{12 * patients:,} patients", data, model, iterations, rng)


def many_covariates(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Fit a binary outcome with up to the most covariates that are accepted."""
    data = fresh_network("binary", rng, covariates=3 * scale)
    yield _row("many covariates", f"{3 * scale} covariates", data, SHARED, ITERATIONS[scale], rng)


def many_studies(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Fit a binary outcome in more and more trials of 100 patients."""
    data = fresh_network("binary", rng, studies=10 * scale, patients=50)
    yield _row("many studies", f"{10 * scale} studies", data, SHARED, ITERATIONS[scale], rng)


def myeloma(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Fit the myeloma network of the reference data."""
    if not (reference := os.environ.get("ITCLAB_REFERENCE_DATA")):
        raise RuntimeError("set ITCLAB_REFERENCE_DATA to the folder that holds myeloma/")
    names = ("ipd", "agd", "agd_covariates")
    tables = {name: pd.read_csv(Path(reference, "myeloma", f"{name}.csv")) for name in names}
    binary = dict.fromkeys(["iss_stage3", "response_cr_vgpr", "male"], "bernoulli")
    data = {"outcome": "survival", "covariates": {"age": "gamma"} | binary, **tables}
    model = Model(interactions="class", treatment_effects="fixed", baseline=Hazard(functions=11))
    yield _row(
        "myeloma", f"{len(data['ipd']) + len(data['agd']):,} patients", data, model, 100, rng
    )


def modifier_check(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Fit the study's four models to a network of each design; when large, make only one fit."""
    _warm_up(rng), baseline_program("binary")
    networks = fresh_networks(1, rng, scale)
    tasks = ((ipd, agd, model) for _, ipd, agd in networks for model in FREED)
    chosen, seed = list(islice(tasks, None if scale == 1 else 1)), int(rng.integers(2**31))
    fits = [timed(partial(product_fit, *task, seed)) for task in chosen]
    size = f"{len(fits)} fits" if scale == 1 else f"{scale} × the patients"
    cpu = geometric_mean([cpu for _, cpu in fits])
    row, needed = Row("ML-NMR, `modifier_check`", size, cpu, peak_megabytes()), []
    for (ipd, agd, model), (fit, _) in zip(chosen, fits, strict=True):
        plain, plain_cpu = timed(partial(plain_fit, ipd, agd, FREED[model], seed))
        needed.append(plain_cpu * _ess(fit) / least_bulk_ess(plain))
    row.peers.append(Peer("plain Stan", geometric_mean(needed)))
    yield row


def _row(
    name: str,
    size: str,
    data: dict[str, Any],
    model: Model,
    iterations: int,
    rng: np.random.Generator,
) -> Row:
    _warm_up(rng)
    seed = int(rng.integers(2**31))
    row, fit = Row.of(
        f"ML-NMR, {name}", size, lambda: fit_mlnmr(Network(**data), model, DRAWS, seed=seed)
    )
    if fit.diagnostics.sampler != "importance":
        row.size += " (NUTS)"
    if iterations:
        speed = plain_ess_per_second(fit.design, iterations, seed)
        row.peers.append(Peer("plain Stan", _ess(fit) / speed))
    return row


def _warm_up(rng: np.random.Generator) -> None:
    fit_mlnmr(Network(**fresh_network("binary", rng, patients=50)), SHARED, DRAWS, seed=0)


def _ess(fit: Fit) -> float:
    if fit.diagnostics.status != "passed":
        raise RuntimeError("the fit failed its diagnostics")
    effects = fit.chains[..., np.flatnonzero(np.isin(fit.design.roles, EFFECTS))]
    return np.fmin(least_bulk_ess(effects), fit.diagnostics.weight_ess)
