"""Small networks with known parameters."""

import numpy as np
import pandas as pd
from scipy.special import expit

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
