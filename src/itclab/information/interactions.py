"""What a network's data say about each interaction, and by which route."""

from itertools import combinations

import numpy as np
import pandas as pd

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.mlnmr.engines.choice import engine_named
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.evidence import Evidence
from itclab.mlnmr.model.stan_data import stan_data
from itclab.mlnmr.sampling.laplace import laplace
from itclab.mlnmr.settings import Model

# A numerical curvature is never exactly flat, so every direction keeps this much of the prior's.
NOISE = 1e-3


def diagnose_interactions(
    network: Network, model: Model | None = None, engine: str | None = None
) -> pd.DataFrame:
    """Summarise the information on effect modification at the posterior mode, without sampling.

    Parameters
    ----------
    network : Network
        It must have covariates.
    model : Model, optional
        As for `fit_mlnmr`. By default ``Model()``.
    engine : {"embedded", "cmdstan"}, optional
        What runs the Stan program. The default is as in `Sampler`.

    Returns
    -------
    DataFrame
        A row for each ``covariate`` and pair of ``treatment`` and ``comparator``. Its ``route``
        is "within trials", "across trials", "not identified", or "assumed zero" if the model
        gives both one slope, in which case ``contraction`` and ``target_ratio`` are empty.
        ``effective_rank``, out of all the ``coefficients``, describes the whole model.

    Examples
    --------
    >>> table = diagnose_interactions(network)
    >>> table.query("covariate == 'age' and comparator == 'Placebo'")[["treatment", "route"]]
      treatment           route
    0    Drug A   within trials
    1    Drug B   within trials
    2    Drug C  not identified
    """
    if not network.covariates:
        raise InputError("the network has no covariates, so it has no interactions to diagnose")
    model = model or Model()
    design = Design(network, model)
    # Everything is in the units in which the prior is standard normal.
    relative = np.linalg.solve(
        laplace(design, engine_named(engine)(stan_data(design))).root, design.prior_root
    )
    _, roots, directions = np.linalg.svd(relative)
    # A published contrast can curve the likelihood the wrong way, which is no information either.
    information = np.maximum(roots**2 - 1, 0) + NOISE
    if (model := design.model).interactions == "exchangeable":
        model = model.model_copy(update={"interactions": "independent"})
    evidence = Evidence(design.network, model)
    order = sorted(range(len(network.treatments)), key=lambda t: t != network.index(network.anchor))
    comparators, treatments = np.array(list(combinations(order, 2))).T
    names, tables = np.array(network.treatments), []
    for slot, covariate in enumerate(network.covariates, 1):
        slopes = design.treatments[:, slot] @ design.prior_root
        contrasts = slopes[treatments] - slopes[comparators]
        table = pd.DataFrame(
            {
                "covariate": covariate,
                "treatment": names[treatments],
                "comparator": names[comparators],
            }
        )
        table["route"] = evidence.slope_routes(slot)[treatments, comparators]
        free = (design.treatments[treatments, slot] != design.treatments[comparators, slot]).any(1)
        # Direction by direction, since a vague prior makes some a trillion times the others.
        shares = (contrasts[free] @ directions.T) ** 2
        shares /= shares.sum(axis=1, keepdims=True)
        summaries = {
            "contraction": np.sqrt(shares @ (1 / (information + 1))),
            "target_ratio": 1 / (shares @ (1 / information)),
        }
        table = table.join(pd.DataFrame(summaries, table.index[free]))
        table.loc[table.route == "not identified", "target_ratio"] = 0
        tables.append(table)
    whole = {"effective_rank": (information > 1).sum(), "coefficients": len(information)}
    return pd.concat(tables, ignore_index=True).assign(**whole)
