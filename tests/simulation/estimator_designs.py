"""Designs on which the estimators are tested."""

from itclab.simulation.generator import generate
from itclab.simulation.settings import Estimand, Simulate

A_B = Estimand(treatment="A", comparator="B", target="BC")


def usual(outcome="binary", n=120, data="agd", mean=0.3, more=None, **keys):
    """One trial of ours and one published, with C in common, and any `more`."""
    shared = {"effect": -0.6, "modifiers": {"x1": 0.4}, "class": "drug"}
    trials = {
        "BC": {"data": data, "n": n + 30, "allocation": {"C": 1, "B": 2}, "means": 0.6, "sds": 0.3},
        "AC": {"data": "ipd", "n": n, "allocation": {"A": 3, "C": 2}, "means": mean, "sds": 0.4},
    }
    defaults = {
        "outcome": outcome,
        "covariates": {"x1": "normal", "x2": "normal"},
        "correlation": 0.3,
        "prognostic": 0.7,
        "dispersion": 0.5,
        "exposure": [0.5, 2],
        "censoring": {"rate": 0.3, "end": 2},
        "treatments": {"C": {}, "A": shared, "B": shared},
        "trials": trials | (more or {}),
    }
    return Simulate(**defaults | keys)


def drawn(simulate, count):
    return [generate(simulate, seed) for seed in range(count)]
