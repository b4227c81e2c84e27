"""Tables of a fit's parameters: their draws, their priors and how well each was sampled."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from itclab.mlnmr.design import NORMAL_DF
from itclab.mlnmr.fit import Fit


def chain_draws(fit: Fit) -> pd.DataFrame:
    """Return a row for each ``chain`` and ``draw``, from 1, and a column for each parameter."""
    chain, draw = np.indices(fit.chains.shape[:2]).reshape(2, -1) + 1
    return pd.concat([pd.DataFrame({"chain": chain, "draw": draw}), fit.draws], axis=1)


def convergence(fit: Fit) -> pd.DataFrame:
    """Return each ``parameter``'s ``rhat``, ``ess_bulk`` and ``ess_tail``, and the ``draws``.

    Importance draws have no R-hat, and no more ESS than their weights.
    """
    chains, diagnostics = fit.chains, fit.diagnostics
    bulk = array_stats.ess(chains, 0, 1)
    tail = array_stats.ess(chains, 0, 1, method="tail", prob=(0.05, 0.95))
    return pd.DataFrame(
        {
            "parameter": fit.draws.columns,
            "rhat": array_stats.rhat(chains, 0, 1) if diagnostics.sampler == "nuts" else np.nan,
            "ess_bulk": np.fmin(bulk, diagnostics.weight_ess),
            "ess_tail": np.fmin(tail, diagnostics.weight_ess),
            "draws": len(fit.coefficients),
        }
    )


def prior_table(fit: Fit) -> pd.DataFrame:
    """Return each ``parameter``'s t prior: ``location``, ``scale``, ``df`` and whether ``half``.

    A normal prior has infinite degrees of freedom. Coefficients whose SD is estimated, such as
    random effects, have no prior of their own: that SD's is given.
    """
    design = fit.design
    each = zip(
        design.names, design.prior_location, design.prior_scale, design.prior_df, strict=True
    )
    fixed = len(design.names) - len(design.scale_of)
    rows: list[tuple[object, ...]] = [(*prior, False) for prior in list(each)[:fixed]]
    rows += [(scale.name, 0, scale.prior, scale.df or NORMAL_DF, True) for scale in design.scales]
    table = pd.DataFrame(rows, columns=["parameter", "location", "scale", "df", "half"])
    return table.assign(df=table.df.replace(NORMAL_DF, np.inf))
