"""Which contrasts the trials identify, as the target moves along one covariate."""

import pandas as pd
from numpy.typing import ArrayLike

from itclab.data.population import Population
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
        The covariate that is varied.
    values : array
        The means that it is given.
    others : Population, optional
        Gives the means of the other covariates. It is required if there are any.
    reference : str, optional
        The comparator; by default the best connected treatment.

    Returns
    -------
    DataFrame
        ``covariate``, ``value``, ``treatment``, ``comparator`` and the columns of `Estimability`.

    Examples
    --------
    >>> table = estimability_map(Estimability(network), "age", [50, 70], others=clinic)
    >>> table.groupby("treatment").estimable.all().to_dict()
    {'Drug A': True, 'Drug B': True, 'Drug C': False}
    """
    network = screen.network
    points = (others or Population({})).along(network.covariates, covariate, values)
    comparator = network.treatments[network.index(reference or network.anchor)]
    tables = {(covariate, value): screen.treatments(at) for value, at in points.items()}
    table = pd.concat(tables, names=["covariate", "value"]).reset_index()
    wanted = (table.comparator == comparator) & (table.treatment != comparator)
    return table[wanted].reset_index(drop=True)
