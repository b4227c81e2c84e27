"""Tables of a fit's parameters: their draws, their priors and how well each was sampled."""

from itertools import compress

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.terms import modifier_columns, shared_columns
from itclab.mlnmr.regression import slopes_against
from itclab.numerics.scale_priors import NORMAL_DF


def chain_draws(fit: Fit) -> pd.DataFrame:
    """Return a row for each ``chain`` and ``draw``, from 1, and a column for each parameter.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.

    Returns
    -------
    DataFrame
        The table that the plots of `itclab.plots.mcmc` take.

    Examples
    --------
    >>> draws = chain_draws(fit)
    >>> len(draws), list(draws)[:3]
    (500, ['chain', 'draw', 'intercept[ASPEN]'])
    """
    chain, draw = np.indices(fit.chains.shape[:2]).reshape(2, -1) + 1
    return pd.concat([pd.DataFrame({"chain": chain, "draw": draw}), fit.draws], axis=1)


def against(fit: Fit, reference: str) -> pd.DataFrame:
    """Return `Fit.draws` with the effects and slopes measured from this treatment.

    Component effects have no reference, and stay as they are.
    """
    network, model, draws = fit.network, fit.design.model, slopes_against(fit, reference)
    if network.components:
        return draws
    effect = "class" if model.class_effects else "treatment"
    by_class = set(compress(network.covariates, shared_columns(network, model)))
    for covariate in ("", *compress(network.covariates, modifier_columns(network, model))):
        shared = covariate in by_class if covariate else bool(model.class_effects)
        old, new = (network.classes[t] if shared else t for t in (network.anchor, reference))
        if old == new:
            continue
        role, end = ("interaction", f":{covariate}]") if covariate else (effect, "]")
        own = [name for name in draws if name.startswith(f"{role}[") and name.endswith(end)]
        origin = draws[pivot := f"{role}[{new}{end}"].copy()
        draws[pivot] = 0.0
        draws[own] = draws[own].sub(origin, axis=0)
        draws = draws.rename(columns={pivot: f"{role}[{old}{end}"})
        if covariate:
            draws[f"prognostic[{covariate}]"] += origin
    return draws


def convergence(fit: Fit, draws: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return each ``parameter``'s ``rhat``, ``ess_bulk`` and ``ess_tail``, and the ``draws``.

    Importance draws have no R-hat, and no more ESS than their weights. The parameters are the
    fit's own, or the columns of other `draws` that were computed from them.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.
    draws : DataFrame, optional
        A column for each quantity, in the order of ``fit.draws``, which is the default.

    Returns
    -------
    DataFrame
        A row for each parameter.

    Examples
    --------
    >>> bool(convergence(fit).set_index("parameter").ess_bulk["treatment[Drug A]"] > 50)
    True
    """
    draws, diagnostics = fit.draws if draws is None else draws, fit.diagnostics
    chains = draws.to_numpy().reshape(*fit.chains.shape[:2], -1)
    bulk = array_stats.ess(chains, 0, 1)
    tail = array_stats.ess(chains, 0, 1, method="tail", prob=(0.05, 0.95))
    return pd.DataFrame(
        {
            "parameter": draws.columns,
            "rhat": array_stats.rhat(chains, 0, 1) if diagnostics.sampler == "nuts" else np.nan,
            "ess_bulk": np.fmin(bulk, diagnostics.weight_ess),
            "ess_tail": np.fmin(tail, diagnostics.weight_ess),
            "draws": len(draws),
        }
    )


def prior_table(fit: Fit) -> pd.DataFrame:
    """Return each ``parameter``'s t prior: ``location``, ``scale``, ``df`` and whether ``half``.

    A normal prior has infinite degrees of freedom. Coefficients whose SD is estimated, such as
    random effects, have no prior of their own: that SD's is given. Where needed, further columns
    say that it is on the SD to a ``power`` (0 for its log), or uniform from ``least`` to ``most``.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.

    Returns
    -------
    DataFrame
        A row for each parameter that has a prior of its own.

    Examples
    --------
    >>> prior_table(fit).set_index("parameter").loc["tau", ["scale", "df", "half"]].to_dict()
    {'scale': 1.5, 'df': 4.0, 'half': True}
    """
    design = fit.design
    each = zip(
        design.names, design.prior_location, design.prior_scale, design.prior_df, strict=True
    )
    fixed = len(design.names) - len(design.scale_of)
    rows: list[tuple[object, ...]] = [(*prior, False) for prior in list(each)[:fixed]]
    rows += [(s.name, s.location, s.prior, s.df or NORMAL_DF, True) for s in design.scales]
    table = pd.DataFrame(rows, columns=["parameter", "location", "scale", "df", "half"])
    if any(s.power != 1 or s.limits for s in design.scales):
        forms = [(s.power, *(s.limits or (np.nan, np.nan))) for s in design.scales]
        table[["power", "least", "most"]] = np.vstack([[(1, np.nan, np.nan)] * fixed, forms])
    return table.assign(df=table.df.replace(NORMAL_DF, np.inf))
