"""Which contrasts the trials identify, as the target moves along one covariate."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.estimability import Estimability


def estimability_map(
    screen: Estimability,
    covariate: str,
    values: ArrayLike,
    others: Population | None = None,
    reference: str | None = None,
) -> pd.DataFrame:
    """Screen each treatment's conditional effect at each mean of one covariate.

    Parameters
    ----------
    screen : Estimability
        ``fit.estimability``, or ``Estimability(network)`` before any fit.
    covariate : str
    values : array
    others : Population, optional
        Gives the means of the other covariates. It is required if there are any.
    reference : str, optional
        The comparator; by default the best connected treatment.

    Returns
    -------
    DataFrame
        ``covariate``, ``value``, ``treatment``, ``comparator`` and the columns of `Estimability`.
    """
    network, grid = screen.network, np.unique(np.asarray(values, float))
    if covariate not in network.covariates:
        raise InputError(f"{covariate} is not one of the covariates {network.covariates}")
    if not grid.size:
        raise InputError(f"give at least one value of {covariate}")
    comparator = network.treatments[network.index(reference or network.anchor)]
    held = (others or Population({})).means(network.covariates)
    means = {f"{name}_mean": mean for name, mean in zip(network.covariates, held, strict=True)}
    tables = {
        (covariate, value): screen.treatments(Population(means | {f"{covariate}_mean": value}))
        for value in grid
    }
    table = pd.concat(tables, names=["covariate", "value"]).reset_index()
    wanted = (table.comparator == comparator) & (table.treatment != comparator)
    return table[wanted].reset_index(drop=True)
