"""One replicate: simulate a network, fit its models and reduce each fit to a row."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from itclab.data.integration import Integration
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError
from itclab.mlnmr.criteria import residual_dic
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.predict import mean_outcomes
from itclab.mlnmr.settings import Model, Priors, Sampler
from itclab.study.cost import cpu_seconds
from scripts.modifier_check.networks import COVARIATES, PLACEBO, covariance, simulate_network
from scripts.modifier_check.settings import AnalysisFactors, DataFactors, Design, Fitting
from scripts.modifier_check.truth import material_drift

# The covariates whose interaction each model lets differ between A and C.
FREED = {"common": (), "split_x1": ("x1",), "split_x2": ("x2",), "split_all": COVARIATES}
MODELS = {"all": tuple(FREED), "x1": ("common", "split_x1")}
INTEGRATION = {
    "accurate": Integration(),
    "sobol64": Integration(rule="sobol", points=64),
    # The label enters the sampler's seed, so this repeats the fit with other random numbers.
    "sobol64_repeat": Integration(rule="sobol", points=64),
    "sobol256": Integration(rule="sobol", points=256),
}
DIAGNOSTICS = ("status", "sampler", "attempts", "max_rhat", "min_ess", "divergences", "pareto_k")


def generate(
    design: Fitting, factors: DataFactors, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate the individual and aggregate data of one network."""
    return simulate_network(design, factors, rng)


def analyse(replicate: Any) -> list[dict[str, Any]]:
    """Fit each model to the replicate's network. A fit that fails leaves a row with its reason."""
    ipd, agd = replicate.data
    network = Network("binary", ipd=ipd, agd=agd, covariates=dict.fromkeys(COVARIATES, "normal"))
    correlations = {
        "spearman": ipd[list(COVARIATES)].corr(method="spearman").iloc[0, 1],
        "copula_correlation": network.correlation[0, 1],
    }
    rows = []
    for name in MODELS[replicate.analysis.models]:
        row = {"model": name, "failure": None, **correlations}
        started = cpu_seconds()
        try:
            model = specify(
                name, replicate.design, replicate.analysis, replicate.design.treatment_effects
            )
            row |= _fit(network, model, replicate.design, replicate.seed(name))
        except FitError as error:
            row["failure"] = str(error)
        rows.append(row | {"cpu_seconds": cpu_seconds() - started})
    return rows


def specify(
    name: str,
    design: Fitting,
    analysis: AnalysisFactors,
    effects: Literal["fixed", "random"] = "fixed",
) -> Model:
    """Return one of the four models, with priors on the centred, unscaled coefficients."""
    priors = Priors(
        autoscale=False,
        intercept_at="centre",
        intercept=design.vague_prior_sd,
        treatment=design.vague_prior_sd,
        prognostic=analysis.prior_sd,
        interaction=analysis.prior_sd,
    )
    integration = INTEGRATION[analysis.integration]
    return Model(
        interactions="class",
        free=FREED[name],
        treatment_effects=effects,
        priors=priors,
        integration=integration,
    )


def _fit(network: Network, model: Model, design: Design, seed: int) -> dict[str, Any]:
    fit = fit_mlnmr(network, model, Sampler(draws=design.draws), seed=seed)
    criterion = residual_dic(fit)
    row = {"dic": criterion.dic, "pd": criterion.penalty}
    for displacement in design.displacements:
        row[f"estimate_{displacement:g}"] = risk_difference(fit, design, displacement).mean()
    if len(model.free) == 1:
        (covariate,) = model.free
        row |= contrast(fit.interaction("A", covariate), fit.interaction("C", covariate), design)
    return row | {name: getattr(fit.diagnostics, name) for name in DIAGNOSTICS}


def contrast(gamma_a: np.ndarray, gamma_c: np.ndarray, design: Design) -> dict[str, float]:
    """Summarise the draws of a freed interaction: all that the posterior rules need."""
    z = gamma_a - gamma_c
    tail = (1 - design.credible_level) / 2
    lower, upper = np.quantile(z, [tail, 1 - tail])
    return {
        "sd_A": gamma_a.std(ddof=1),
        "sd_C": gamma_c.std(ddof=1),
        "contrast_mean": z.mean(),
        "contrast_sd": z.std(ddof=1),
        "contrast_lower": lower,
        "contrast_upper": upper,
        "prob_positive": np.mean(z > 0),
        "prob_within": np.mean(np.abs(z) <= material_drift(design)),
    }


def risk_difference(fit: Fit, design: Fitting, displacement: float) -> pd.Series:
    """Return draws of the risk under C less that under A, where x1 has this mean."""
    summaries = {"x1_mean": displacement, "x1_sd": 1, "x2_mean": 0, "x2_sd": 1}
    target = Population(summaries, correlation=covariance(design))
    risks = mean_outcomes(fit, target, baseline=(PLACEBO, design.target_placebo_risk))
    return risks["C"] - risks["A"]
