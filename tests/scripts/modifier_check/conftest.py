"""Rows shaped like the fits', drawn from a normal caricature of the posterior."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import ndtr

from scripts.modifier_check.settings import AnalysisFactors, DataFactors, Design, Summary
from scripts.modifier_check.truth import material_drift, true_risk_difference

CONFIG = yaml.safe_load((Path(__file__).parents[3] / "config/modifier_check.yaml").read_text())
DESIGN, SUMMARY = Design(**CONFIG["design"]), Summary(**CONFIG["summary"])
FREED = {"common": [], "split_x1": ["x1"], "split_x2": ["x2"], "split_all": ["x1", "x2"]}


def levels(factors):
    lists = [value if isinstance(value, list) else [value] for value in factors.values()]
    return [dict(zip(factors, chosen, strict=True)) for chosen in product(*lists)]


def synthetic_rows(scale="quick", seed=0):
    rng = np.random.default_rng(seed)
    frames = []
    for name, arm in CONFIG["arms"].items():
        if not (n := arm["replicates"][scale]):
            continue
        for data, analysis in product(levels(arm["data"]), levels(arm["analysis"])):
            factors = DataFactors(**data).model_dump() | AnalysisFactors(**analysis).model_dump()
            scenario = {"arm": name, **factors, "replicate": np.arange(1, n + 1)}
            frames += [pd.DataFrame(scenario | fit) for fit in fits(factors, n, rng)]
    return pd.concat(frames, ignore_index=True)


def fits(factors, n, rng):
    drift, epsilon = factors["drift"], material_drift(DESIGN)
    sd = 2 / (factors["studies"] * factors["spread"]) * rng.lognormal(0, 0.2, n)
    z = {"x1": rng.normal(drift, sd), "x2": rng.normal(0, sd)}
    shared = {"failure": None, "spearman": rng.normal(0.24, 0.04, n), "status": "ok"}
    shared |= {"copula_correlation": 1.04 * shared["spearman"], "sampler": "importance"}
    noise = rng.normal(0, 0.04, n)
    for model in list(FREED)[: 4 if factors["models"] == "all" else 2]:
        freed = FREED[model]
        fit = {"model": model, "dic": 600 + sum(2 - (z[x] / sd) ** 2 for x in freed), **shared}
        fit |= {"max_rhat": np.nan, "min_ess": rng.uniform(90, 1500, n), "divergences": 0}
        for s in DESIGN.displacements:
            moved = true_risk_difference(DESIGN, drift, s) + 0.1 * s * (drift - z["x1"])
            fit[f"estimate_{s:g}"] = noise + ("x1" in freed) * moved
        if len(freed) == 1:
            centre = z[freed[0]]
            fit |= {"sd_A": rng.normal(0.22, 0.01, n), "sd_C": 0.95 * sd, "contrast_sd": sd}
            fit |= {"contrast_lower": centre - 1.96 * sd, "contrast_upper": centre + 1.96 * sd}
            within = ndtr((epsilon - centre) / sd) - ndtr((-epsilon - centre) / sd)
            fit |= {"prob_positive": ndtr(centre / sd), "prob_within": within}
        yield fit


@pytest.fixture(scope="session")
def design():
    return DESIGN


@pytest.fixture(scope="session")
def summary():
    return SUMMARY


@pytest.fixture(scope="session")
def make_rows():
    return synthetic_rows
