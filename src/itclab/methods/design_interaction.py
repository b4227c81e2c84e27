"""The design-by-treatment interaction test. A design is the set of treatments that a trial has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from itclab.data.network import Network
from itclab.methods.connectivity import comparisons
from itclab.methods.pooling.edges import Edges, study_edges
from itclab.methods.pooling.linearisation import blocks_of, linearised


def design_by_treatment(network: Network, link: str | None = None) -> pd.DataFrame:
    """Test whether trials of different designs disagree by more than those of one design do.

    It uses the contrasts that `fit_bridge` pools, but every treatment has an effect of its own, so
    that components need not add.

    Parameters
    ----------
    network : Network
        The trials.
    link : str, optional
        For contrasts derived from arms; given ones must be on the same scale.

    Returns
    -------
    DataFrame
        For each ``model``, fixed and random: ``q`` between designs, its ``df`` and its chi-squared
        ``p``; the ``tau`` that it assumes, a moment estimate from ``q_within`` designs on
        ``df_within``; and ``p_adjusted``, which allows for that estimate's error by an F
        distribution. There are no rows unless two designs inform the same comparison.

    References
    ----------
    Higgins JPT, Jackson D, Barrett JK, Lu G, Ades AE, White IR (2012). Consistency and
    inconsistency in network meta-analysis: concepts and models for multi-arm studies. Research
    Synthesis Methods 3, 98–110.

    Examples
    --------
    >>> arms = {"study": [1, 1, 2, 2, 3, 3], "treatment": list("ABACBC"), "n": 200}
    >>> loop = Network("binary", agd=pd.DataFrame(arms | {"events": [50, 50, 50, 50, 50, 100]}))
    >>> design_by_treatment(loop)[["model", "q", "df"]].round(1).values[0]
    array(['fixed', 7.9, 1], dtype=object)
    """
    network = network.informative()
    edges = study_edges(network, network.kind.link(link).name, {})
    x = comparisons(network, [own.arms for own in edges])
    designs = [frozenset(arm.treatment for arm in own.arms) for own in edges]
    rows = np.repeat([designs.index(d) for d in designs], [len(own.estimates) for own in edges])
    by_design = np.hstack([x * (rows == design)[:, None] for design in np.unique(rows)])
    by_design = by_design[:, by_design.any(axis=0)]
    df, tests = blocks_of(x, edges).df - blocks_of(by_design, edges).df, []
    for model in ("fixed", "random") if df else ():
        pooled = linearised(x, edges, 0.0 if model == "fixed" else None)
        free = blocks_of(by_design, pooled)
        tau = 0.0 if model == "fixed" else free.moment_tau
        q = max(_q(x, pooled, tau) - _q(by_design, pooled, tau), 0)
        p = chdtrc(df, q)
        adjusted = max(p, fdtrc(df, free.df, q / df)) if model == "random" and free.df else p
        tests.append((model, q, df, p, adjusted, tau, free.q, free.df))
    columns = ["model", "q", "df", "p", "p_adjusted", "tau", "q_within", "df_within"]
    return pd.DataFrame(tests, columns=columns)


def _q(x: np.ndarray, edges: Sequence[Edges], tau: float) -> float:
    """Return the weighted sum of squared residuals, with this SD between trials."""
    wider = [
        replace(own, covariance=own.covariance + tau**2 * (1 + np.eye(len(own.estimates))) / 2)
        for own in edges
    ]
    return blocks_of(x, wider).q
