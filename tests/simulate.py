"""Small networks with known parameters."""

import numpy as np
import pandas as pd
from scipy.special import expit

from itclab import outcomes

# Those that every method takes. tests/outcomes has the ordered one's tests.
OUTCOMES = {name: own for name, own in outcomes.OUTCOMES.items() if name != "ordered"}
MARGINS = {"age": "normal", "male": "bernoulli"}
EFFECT = {"PBO": 0.0, "A": 0.8, "B": -0.4}
SLOPES = {"PBO": [0.03, 0.4], "A": [0.06, 0.1], "B": [0.06, 0.1]}
TRIALS = {"S1": ("PBO", "A"), "S2": ("PBO", "A", "B"), "S3": ("PBO", "B"), "S4": ("A", "B")}


def patients(seed=0, n=150, inverse_link=expit):
    """Effects are at age 60 for a woman."""
    rng = np.random.default_rng(seed)
    arms = []
    for number, (study, treatments) in enumerate(TRIALS.items()):
        for treatment in treatments:
            age = rng.normal(56 + 3 * number, 8, n)
            male = rng.binomial(1, 0.3 + 0.1 * number, n)
            eta = -0.7 + EFFECT[treatment] + np.column_stack([age - 60, male]) @ SLOPES[treatment]
            kind = "control" if treatment == "PBO" else "active"
            labels = {"study": study, "treatment": treatment, "class": kind}
            values = {"outcome": rng.binomial(1, inverse_link(eta)), "age": age, "male": male}
            arms.append(pd.DataFrame(labels | values))
    return pd.concat(arms, ignore_index=True)


def aggregate(rows):
    return rows.groupby(["study", "treatment", "class"], as_index=False).agg(
        events=("outcome", "sum"),
        n=("outcome", "size"),
        age_mean=("age", "mean"),
        age_sd=("age", "std"),
        male_mean=("male", "mean"),
    )


def tables(seed=0, n=150, inverse_link=expit):
    rows = patients(seed, n, inverse_link)
    individual = rows.study.isin(["S1", "S2"])
    return {"ipd": rows[individual], "agd": aggregate(rows[~individual])}


def cohort(outcome, seed=0, n=150, trials=TRIALS, effect=EFFECT, slopes=SLOPES, **follow_up):
    """Patients with any outcome. Effects are at age 60 for a woman."""
    rng = np.random.default_rng(seed)
    arms = []
    for number, (study, treatments) in enumerate(trials.items()):
        for treatment in treatments:
            age = rng.normal(56 + 3 * number, 8, n)
            male = rng.binomial(1, 0.3 + 0.1 * number, n)
            eta = effect[treatment] + np.column_stack([age - 60, male]) @ slopes[treatment]
            eta += 0.2 * number - 0.7
            kind = "control" if treatment == "PBO" else "active"
            labels = {"study": study, "treatment": treatment, "class": kind}
            values = _outcomes(outcome, eta, rng, sd=1 + number, **follow_up)
            arms.append(pd.DataFrame(labels | values | {"age": age, "male": male}))
    return pd.concat(arms, ignore_index=True)


def split(outcome, rows, individual=("S1", "S2")):
    """The tables of a network in which only these studies give their patients."""
    own = rows.study.isin(individual)
    arms = rows[~own].groupby(["study", "treatment", "class"], as_index=False)
    columns = {"age_mean": ("age", "mean"), "age_sd": ("age", "std"), "male_mean": ("male", "mean")}
    columns |= {
        "binary": {"events": ("outcome", "sum")},
        "continuous": {"mean": ("outcome", "mean"), "se": ("outcome", "sem")},
        "count": {"events": ("outcome", "sum"), "exposure": ("exposure", "sum")},
        "survival": {},
    }[outcome]
    data = {"ipd": rows[own], "agd": arms.agg(n=("age", "size"), **columns)}
    if outcome == "survival":
        data |= {"agd": rows[~own].drop(columns=list(MARGINS)), "agd_covariates": data["agd"]}
    return {name: table for name, table in data.items() if len(table)}


def _outcomes(outcome, eta, rng, sd, **follow_up):
    if outcome == "binary":
        return {"outcome": rng.binomial(1, expit(eta))}
    if outcome == "continuous":
        return {"outcome": rng.normal(eta, sd)}
    if outcome == "count":
        exposure = rng.uniform(0.5, 3, len(eta))
        return {"outcome": rng.poisson(exposure * np.exp(eta)), "exposure": exposure}
    return _survival(eta, rng, **follow_up)


def _survival(eta, rng, censoring="right", late=False, shape=1.0):
    """Weibull times. Left censoring is one visit, interval censoring is yearly visits."""
    n = len(eta)
    entry = rng.choice([0, 0.25, 0.5], n) if late else np.zeros(n)
    time = (entry**shape + rng.exponential(size=n) / np.exp(eta)) ** (1 / shape)
    end = rng.choice([1.0, 2.0, 3.0], n)
    kinds = {"right": [1], "left": [2], "interval": [3], "mixed": [1, 2, 3]}[censoring]
    status = np.where(time > end, 0, rng.choice(kinds, n))
    return {
        "time": np.select([status == 1, status == 3], [time, np.ceil(time)], end),
        "status": status,
        "entry": entry,
        "interval_start": np.where(status == 3, np.maximum(np.floor(time), entry), np.nan),
    }
