"""Simulation-based calibration of ML-NMR's default sampler (Talts and colleagues, 2018).

Parameters are drawn from the prior and data from the model. If the posterior is right, each true
value's rank among the draws is uniform. Every replicate has a new network.
"""

import sys
from itertools import product
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from scipy.stats import kstest

from benchmarks.networks import fresh_arms, fresh_tables
from itclab.data.arms import PatientArm
from itclab.data.network import Network
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.prior_predictive import prior_draws
from itclab.mlnmr.settings import Hazard, Model, Priors, Sampler, SdPrior

OUTCOMES = ("binary", "continuous", "count", "survival")
COVARIATES = {"x1": "normal", "x2": "normal"}
END = 1.0  # of follow-up
# Neither these priors nor a spline without interior knots depend on the outcomes.
PRIORS = Priors(
    intercept=0.5,
    treatment=0.5,
    prognostic=0.3,
    interaction=0.3,
    heterogeneity=0.3,
    exchange=0.3,
    residual=1,
    log_gap=0.5,
    class_sd=SdPrior(uniform=(0, 0.6)),
    autoscale=False,
    intercept_at="centre",
)
FLAT = Model(
    interactions="class",
    treatment_effects="fixed",
    overdispersion=False,
    priors=PRIORS,
    baseline=Hazard(functions=4),
)
MODELS = {
    "fixed, shared": FLAT,
    "random, exchangeable": FLAT.model_copy(
        update={"interactions": "exchangeable", "treatment_effects": "random"}
    ),
}

RANDOM = FLAT.model_copy(update={"treatment_effects": "random"})
INFORMED = SdPrior(lognormal=(-3.93, 1.51), of="variance")
# Otherwise the baseline risk is centred at its observed mean, which depends on the outcomes.
UNCENTRED = PRIORS.model_copy(update={"intercept_at": "zero"})
# The outcome of a network of published arms, and what its model adds to random effects.
NETWORKS: dict[str, tuple[str, dict[str, Any]]] = {
    "log-normal τ²": ("binary", {"priors": PRIORS.model_copy(update={"heterogeneity": INFORMED})}),
    "common classes": ("binary", {"class_effects": "common"}),
    "exchangeable classes": ("binary", {"class_effects": "exchangeable"}),
    "a moderator": ("binary", {"moderators": ("dose",)}),
    "baseline risk": ("binary", {"baseline_risk": "P", "priors": UNCENTRED}),
    "a split node": ("binary", {"split": ("B", "A")}),
    "unrelated effects": ("binary", {"unrelated": "P"}),
    "a level omitted": ("ordered", {}),
}


def ranks(outcome: str, model: Model, draws: int, rng: np.random.Generator) -> pd.Series:
    """Return the share of draws below each true value, and whether NUTS made them."""
    tables = fresh_tables(outcome, rng, studies=6, patients=60)
    for name in ("ipd", "agd") if outcome == "survival" else ():
        tables[name] = tables[name].assign(time=END)
    design = Design(Network(outcome, covariates=COVARIATES, **tables), model)
    truth = prior_draws(design, 1, rng)[0]
    for i, arm in enumerate(design.network.arms):
        table = tables["ipd" if isinstance(arm, PatientArm) else "agd"]
        own = (table.study == arm.study) & (table.treatment == arm.treatment)
        for column, values in _outcomes(design, i, table[own], truth, rng).items():
            table.loc[own, column] = values
    return _ranked(truth, Network(outcome, covariates=COVARIATES, **tables), model, draws, rng)


def network_ranks(outcome: str, model: Model, draws: int, rng: np.random.Generator) -> pd.Series:
    """Return the same for a network of published arms without covariates."""
    data = fresh_arms(outcome, rng)
    if model.baseline_risk:  # the prior for a trial without that arm also depends on the outcomes
        table = data["agd"]
        data["agd"] = table[table.study.isin(table.study[table.treatment == model.baseline_risk])]
    design, arms = Design(Network(**data), model), data["agd"].set_index(["study", "treatment"])
    truth = prior_draws(design, 1, rng)
    for own, drawn in design.arm_draws(truth):
        for quantity, _, shares, _ in own.outcome.simulate(own, drawn, rng):
            column = quantity if quantity in data["levels"] else "events"
            arms.loc[own.arm.label, column] = round(shares.item() * own.arm.n)
    return _ranked(truth[0], Network(**data | {"agd": arms.reset_index()}), model, draws, rng)


def _ranked(
    truth: np.ndarray, network: Network, model: Model, draws: int, rng: np.random.Generator
) -> pd.Series:
    fit = fit_mlnmr(network, model, Sampler(draws=draws), seed=int(rng.integers(2**31)))
    below = (fit.draws < truth).mean()
    return pd.concat([below, pd.Series({"nuts": float(fit.diagnostics.sampler == "nuts")})])


def _outcomes(
    design: Design, i: int, rows: pd.DataFrame, truth: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    network, arm, coefficients = design.network, design.network.arms[i], truth[: len(design.names)]
    x = (
        rows[list(COVARIATES)].to_numpy()
        if isinstance(arm, PatientArm)
        else _people(network, i, rng)
    )
    eta = design.row(x) @ design.arms[i] @ coefficients
    if network.outcome == "survival":
        grid, basis = np.linspace(0, END, 2000), design.bases[arm.study]
        cumulative = basis.integrals(grid) @ np.exp(design.shapes[i] @ coefficients)
        time = np.interp(
            rng.exponential(size=len(rows)) / np.exp(eta[: len(rows)]), cumulative, grid
        )
        return {"time": time, "status": (time < END).astype(int)}
    mean = (
        design.link.inverse(eta if isinstance(arm, PatientArm) else eta[None])
        .reshape(len(rows), -1)
        .mean(axis=1)
    )
    column = (
        "outcome"
        if isinstance(arm, PatientArm)
        else "mean"
        if network.outcome == "continuous"
        else "events"
    )
    if network.outcome == "binary":
        return {column: rng.binomial(rows.get("n", 1), mean)}
    if network.outcome == "count":
        return {column: rng.poisson(rows.exposure * mean)}
    if not isinstance(arm, PatientArm):
        return {column: rng.normal(mean, rows.se)}
    sigma = truth[len(design.names) + design.scales.index(design.residual_sds[arm.label])]
    return {column: rng.normal(mean, sigma)}


def _people(network: Network, i: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a large population with an aggregate arm's summaries, in opposite pairs."""
    arm = network.arms[i]
    z = rng.multivariate_normal(0 * arm.mean, network.correlation, 5000)
    return arm.mean + arm.sd * np.vstack([z, -z])


def summary(replicates: pd.DataFrame) -> dict[str, float]:
    """Give the coverage over all parameters, and the least adjusted p-value of uniformity."""
    below = replicates.drop(columns="nuts")
    tails = (below - 0.5).abs()
    covered = (tails < 0.475).mean(axis=1)
    least = min(kstest(below[name], "uniform").pvalue for name in below)
    return {
        "parameters": below.shape[1],
        "by NUTS": replicates.nuts.mean(),
        "50% coverage": (tails < 0.25).mean(axis=1).mean(),
        "95% coverage": covered.mean(),
        "its MCSE": covered.sem(),
        "least p (Bonferroni)": min(least * below.shape[1], 1),
    }


def main(
    replicates: Annotated[int, typer.Option(min=10, help="For each model.")] = 500,
    draws: Annotated[int, typer.Option(min=100, help="In each fit.")] = 2000,
    seed: Annotated[int | None, typer.Option(help="By default a new one.")] = None,
) -> None:
    """Print a row for each outcome and model."""
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    rng, rows = np.random.default_rng(seed), {}
    for outcome, (name, model) in product(OUTCOMES, MODELS.items()):
        found = pd.DataFrame([ranks(outcome, model, draws, rng) for _ in range(replicates)])
        rows[f"{outcome}; {name}"] = summary(found)
    for name, (outcome, terms) in NETWORKS.items():
        model = RANDOM.model_copy(update=terms)
        found = pd.DataFrame([network_ranks(outcome, model, draws, rng) for _ in range(replicates)])
        rows[f"{outcome}; random, {name}"] = summary(found)
    pd.DataFrame(rows).T.to_markdown(sys.stdout, floatfmt=".3g")
    print(f"\n\nSeed {seed}")


if __name__ == "__main__":
    typer.run(main)
