"""A network in two pieces, and posteriors whose draws are given."""

from functools import cache

import numpy as np
import pandas as pd

from itclab.data.components import Components
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.diagnostics import Diagnostics
from itclab.mlnmr.settings import Model, Priors

TARGET = Population({"x_mean": 1.0, "z_mean": 0.0})


@cache
def network():
    """Patients identify M and S. B is seen in one aggregate trial, whose means are 0."""
    rng = np.random.default_rng(0)
    arms = [("1", "Std"), ("1", "Std+M"), ("2", "B+M"), ("2", "B+M+S")]
    columns = ["outcome", "x", "z"]
    ipd = pd.concat(
        pd.DataFrame(rng.normal(size=(40, 3)), columns=columns).assign(study=s, treatment=t)
        for s, t in arms
    )
    agd = pd.DataFrame({"study": "3", "treatment": ["Std", "Std+B"], "mean": [0, 0.5], "se": 0.1})
    agd = agd.assign(n=100, x_mean=0.0, x_sd=1.0, z_mean=0.0, z_sd=1.0)
    covariates = {"x": "normal", "z": "normal"}
    return Network(
        "continuous", ipd=ipd, agd=agd, covariates=covariates, components=Components(inactive="Std")
    )


def given_fit(network, means, sd=0.0, n=4000):
    """Independent normal draws. Means are by coefficient, and otherwise 0."""
    design = Design(
        network, Model(treatment_effects="fixed", priors=Priors(intercept_at="first_arm"))
    )
    draws = np.zeros((1, n, len(design.names) + len(design.scales)))
    for i, (name, mean) in enumerate(means.items()):
        draws[..., design.names.index(name)] = np.random.default_rng(i).normal(mean, sd, n)
    return Fit(design, draws, Diagnostics("importance", draws), 0)
