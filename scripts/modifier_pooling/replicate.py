"""One replicate: a network of the modifier check, and a row for each strategy."""

from typing import Any

import numpy as np

from itclab.data.network import Network
from itclab.errors import FitError
from itclab.mlnmr.criteria import residual_dic
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Model, Sampler
from itclab.study.replicate import Replicate
from scripts.modifier_check.networks import COVARIATES
from scripts.modifier_check.replicate import FREED, generate, risk_difference, specify
from scripts.modifier_check.settings import AnalysisFactors as CheckFactors
from scripts.modifier_check.truth import true_risk_difference
from scripts.modifier_pooling.settings import Design

__all__ = ["analyse", "generate"]

type Row = dict[str, Any]


def analyse(replicate: Replicate) -> list[Row]:
    """Fit every model to the network. A strategy that needs a failed fit has its reason."""
    ipd, agd = replicate.data
    design, drift = replicate.design, replicate.factors.drift
    network = Network("binary", ipd=ipd, agd=agd, covariates=dict.fromkeys(COVARIATES, "normal"))
    fits = {
        name: _fit(network, model, design, replicate.seed(name))
        for name, model in models(design, replicate.analysis.treatment_effects).items()
    }
    rows = {"common": fits["common"], "check": checked(fits, design.dic_cut)}
    rows |= {"relaxed": fits["split_all"]} | {name: fits[name] for name in design.pooling}
    truth = true_risk_difference(design, drift, design.primary_displacement)
    return [{"strategy": strategy, "truth": truth, **row} for strategy, row in rows.items()]


def models(design: Design, treatment_effects: str) -> dict[str, Model]:
    """Return the modifier check's four models, and an exchangeable one for each prior scale."""

    def varied(name: str, changes: dict[str, str], **scales: float) -> Model:
        model = specify(name, design, CheckFactors(prior_sd=design.prior_sd))
        priors = model.priors.model_copy(
            update={"heterogeneity": design.heterogeneity_prior_sd} | scales
        )
        return model.model_copy(
            update={"priors": priors, "treatment_effects": treatment_effects} | changes
        )

    return {name: varied(name, {}) for name in FREED} | {
        name: varied("common", {"interactions": "exchangeable"}, exchange=scale)
        for name, scale in design.pooling.items()
    }


def checked(fits: dict[str, Row], cut: float) -> Row:
    """Free each interaction whose freeing lowers DIC by more than the cut."""
    read = [fits[name] for name in ("common", *(f"split_{x}" for x in COVARIATES))]
    if failures := [fit["failure"] for fit in read if fit["failure"]]:
        return {"failure": failures[0]}
    gains = {x: fits["common"]["dic"] - fits[f"split_{x}"]["dic"] for x in COVARIATES}
    freed = tuple(x for x in COVARIATES if gains[x] > cut)
    return next(fits[name] for name in FREED if FREED[name] == freed) | {"alarm": bool(freed)}


def _fit(network: Network, model: Model, design: Design, seed: int) -> Row:
    try:
        fit = fit_mlnmr(network, model, Sampler(draws=design.draws), seed=seed)
        draws = risk_difference(fit, design, design.primary_displacement)
    except FitError as error:
        return {"failure": str(error)}
    tail = (1 - design.credible_level) / 2
    lower, upper = draws.quantile([tail, 1 - tail])
    row = {"estimate": draws.mean(), "se": draws.std(), "lower": lower, "upper": upper}
    row["dic"] = residual_dic(fit).dic if model.interactions == "class" else np.nan
    checks = {name: getattr(fit.diagnostics, name) for name in ("status", "sampler", "divergences")}
    return {"failure": None, **row, **checks}
