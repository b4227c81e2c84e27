"""A trial of A against C with individual data, and a published one of B against C."""

import numpy as np
import pandas as pd
from scipy.special import expit

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.methods.trials import pairs

OUTCOMES = ["binary", "continuous", "count", "survival"]
TARGET = Population({"x_mean": 0.5})


def trial(outcome, rng, study, treatment, n, mean):
    x, treated = rng.normal(mean, 1, n), np.arange(n) % 2
    eta = 0.3 * x + treated * (-0.5 + 0.4 * x if treatment == "A" else -0.2)
    rows = {"study": study, "treatment": np.where(treated, treatment, "C"), "x": x}
    if outcome == "binary":
        rows["outcome"] = 1 * (rng.random(n) < expit(eta))
    elif outcome == "continuous":
        rows["outcome"] = rng.normal(eta, 1.5)
    elif outcome == "count":
        rows["exposure"] = rng.uniform(0.5, 2, n)
        rows["outcome"] = rng.poisson(rows["exposure"] * np.exp(eta))
    else:
        entry = rng.random(n) * (rng.random(n) < 0.3)
        time = entry + rng.exponential(np.exp(-eta))
        rows |= {"entry": entry, "time": np.minimum(time, 2), "status": 1 * (time < 2)}
    return pd.DataFrame(rows)


def tables(outcome, seed=0, n=300):
    rng = np.random.default_rng(seed)
    ipd, rows = trial(outcome, rng, "AC", "A", n, 0), trial(outcome, rng, "BC", "B", n, 0.5)
    arms, agd = rows.groupby(["study", "treatment"]), rows.drop(columns="x")
    if outcome == "binary":
        agd = arms.outcome.agg(events="sum", n="size").reset_index()
    elif outcome == "continuous":
        agd = arms.outcome.agg(mean="mean", se="sem", n="size").reset_index()
    elif outcome == "count":
        agd = arms.agg(events=("outcome", "sum"), exposure=("exposure", "sum")).reset_index()
    return {"ipd": ipd, "agd": agd.assign(x_mean=0.5, x_sd=1.0)}


def network(outcome, **given):
    return Network(outcome, **(given or tables(outcome)), covariates={"x": "normal"})


def own_trial(data):
    return data, pairs(data)["A", "C"][0]


def effect(table, treatment="A", comparator="B"):
    return table.set_index(["treatment", "comparator"]).loc[treatment, comparator]
