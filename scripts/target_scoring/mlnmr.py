"""The extension's fifth method: ML-NMR, with A and B sharing their effect modification."""

from typing import Any

import numpy as np
import pandas as pd

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError
from itclab.mlnmr.effects import marginal_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Model, Sampler
from scripts.target_scoring.settings import DataFactors, Design
from scripts.target_scoring.trials import Trials

CLASSES = {"A": "active", "B": "active", "C": "control"}
# The trial that lends the target its intercept, as it does in two-stage STC.
BASELINE = "AC"
# Averaging over replicates hides the Monte Carlo error of any one interval.
SAMPLER = Sampler(draws=2000)


def network(design: Design, trials: Trials) -> Network:
    """Join the trials. Both BC arms report their population's true mean and SD."""
    n = design.arm_size
    ipd = pd.DataFrame(
        {"study": "AC", "treatment": np.repeat(["A", "C"], n), "outcome": trials.y.astype(int)}
    ).assign(x=trials.x)
    agd = pd.DataFrame(
        {"study": "BC", "treatment": ["B", "C"], "events": [trials.b_events, trials.c_events]}
    ).assign(n=n, x_mean=design.bc_mean, x_sd=design.covariate_sd)
    for table in (ipd, agd):
        table["class"] = table.treatment.map(CLASSES)
    return Network("binary", ipd=ipd, agd=agd, covariates={"x": "normal"})


def mlnmr_row(design: Design, factors: DataFactors, trials: Trials, seed: int) -> dict[str, Any]:
    """Summarise the posterior of B against A in the declared target, or say why there is none."""
    target = Population({"x_mean": factors.target_mean, "x_sd": design.covariate_sd})
    try:
        fit = fit_mlnmr(network(design, trials), Model(interactions="class"), SAMPLER, seed=seed)
        if fit.diagnostics.status != "passed":
            raise FitError("the sampler failed its checks")
        effects = marginal_effects(fit, target, BASELINE, "link", reference="A")
    except FitError as error:
        return {"method": "mlnmr", "failure": f"mlnmr gave no estimate: {error}"}
    effect = effects.set_index("treatment").loc["B", ["estimate", "se", "lower", "upper"]]
    return {"method": "mlnmr", **effect, "sampler": fit.diagnostics.sampler, "failure": None}
