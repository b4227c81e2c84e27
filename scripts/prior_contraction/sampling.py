"""Simulated outcomes for a scenario's trials, and the real posterior of the target interaction."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from itclab.data.components import Components
from itclab.data.network import Network
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Model, Priors, Sampler
from itclab.study.replicate import Replicate
from scripts.prior_contraction.network import Trials
from scripts.prior_contraction.settings import Design

PLACEBO = "placebo"
INTERACTION = "interaction[3:x]"


def simulate_network(trials: Trials, rng: np.random.Generator) -> Network:
    """Draw every patient's covariate and binary outcome.

    An aggregate arm reports its population's mean and SD, which the approximation takes as known.
    """
    size = round(trials.arm_size)
    ipd, agd = [], []
    for arm in trials.arms:
        x = rng.normal(arm.mean, arm.sd, size)
        outcome = rng.binomial(1, expit(arm.rows(x) @ trials.coefficients))
        treatment = "+".join(map(str, arm.components)) or PLACEBO
        labels = {"study": f"S{arm.study + 1}", "treatment": treatment}
        if arm.aggregate:
            report = {"events": outcome.sum(), "n": size, "x_mean": arm.mean, "x_sd": arm.sd}
            agd.append(labels | report)
        else:
            ipd.append(pd.DataFrame(labels | {"x": x, "outcome": outcome}))
    return Network(
        "binary",
        ipd=pd.concat(ipd, ignore_index=True),
        agd=pd.DataFrame(agd) if agd else None,
        covariates={"x": "normal"},
        components=Components(inactive=PLACEBO),
    )


def specify(design: Design, prior_sd: float) -> Model:
    """Return the model whose priors are those of the approximation."""
    vague = dict.fromkeys(["intercept", "treatment", "prognostic"], design.vague_sd)
    priors = Priors(autoscale=False, intercept_at="zero", interaction=prior_sd, **vague)
    return Model(link="logit", treatment_effects=design.treatment_effects, priors=priors)


def sample_posterior(replicate: Replicate) -> dict[str, Any]:
    """Summarise the target's draws, whether or not the estimability screen would report it."""
    design, prior_sd = replicate.design, replicate.analysis.prior_sd
    if replicate.factors.state == "absent":
        # The likelihood has no such coefficient, so its posterior is its prior.
        draws = replicate.rng("prior").normal(0, prior_sd, design.draws)
        checks = {"sampler": "prior", "status": "passed"}
    else:
        model, sampler = specify(design, prior_sd), Sampler(draws=design.draws)
        fit = fit_mlnmr(replicate.data, model, sampler, seed=replicate.seed("posterior"))
        draws = fit.draws[INTERACTION].to_numpy()
        checks = {"sampler": fit.diagnostics.sampler, "status": fit.diagnostics.status}
    lower, upper = np.quantile(draws, [(1 - design.level) / 2, (1 + design.level) / 2])
    summaries = {"estimate": draws.mean(), "se": draws.std(ddof=1), "lower": lower, "upper": upper}
    return summaries | checks
