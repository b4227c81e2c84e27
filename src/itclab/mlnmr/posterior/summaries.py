"""Draws of effects as tables, with those that the data do not determine left empty."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtri

from itclab.errors import check_level
from itclab.methods.pooling.heterogeneity import PREDICTION
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.posterior.prior_influence import influence

PRIOR_ONLY = "the prior, more than the data, would determine this effect"
MOST_STRETCH = 0.65  # about the prior's share of the posterior precision
OF_PRIOR = ["prior", "prior_shift"]

# Gives draws of one treatment against each of some others, all by their positions.
Against = Callable[[int, np.ndarray], np.ndarray]


def pairwise(
    fit: Fit,
    draws: np.ndarray | Against,
    screen: pd.DataFrame,
    ratio: bool,
    reference: str | None,
    level: float,
    predict: bool = False,
) -> pd.DataFrame:
    """Summarise contrasts, one treatment's at a time. An array has a row of draws for each.

    `predict` says that a trial's random effect adds to them, so that they have prediction limits.
    """
    tau = tau_draws(fit) if predict else None
    departures = None if tau is None else tau * normal_scores(fit, "new trial")
    everyone = np.arange(size := len(fit.network.treatments))
    comparators = everyone if reference is None else np.array([fit.network.index(reference)])
    others = [comparators[comparators != t] for t in everyone]
    # Across a gap in the network, draws from the prior can be infinite. They are then withheld.
    with np.errstate(invalid="ignore"):
        tables = [
            summarised(
                fit,
                draws(t, own) if callable(draws) else draws[t] - draws[own],
                ratio,
                level,
                departures,
            )
            for t, own in enumerate(others)
            if len(own)
        ]
    rows = np.hstack([t * size + own for t, own in enumerate(others)])
    unlearnt = _unlearnt(fit).ravel()[rows] if screen.ecological.any() else False
    return screened(pd.concat(tables), screen.iloc[rows], unlearnt)


def tau_draws(fit: Fit) -> np.ndarray | None:
    """Return draws of the SD of an effect between trials, if the effects are random."""
    names = [scale.name for scale in fit.design.scales]
    if "tau" not in names:
        return None
    return fit.chains[..., len(fit.design.names) + names.index("tau")].ravel()


def normal_scores(fit: Fit, stream: str) -> np.ndarray:
    """Return a standard normal value for each draw, from the fit's seed and the stream's name.

    They are evenly spaced quantiles in a random order, which add little Monte Carlo error.
    """
    n, rng = len(fit.coefficients), np.random.default_rng([fit.seed, *stream.encode()])
    return ndtri((rng.permutation(n) + 0.5) / n)


def summarised(
    fit: Fit, draws: np.ndarray, ratio: bool, level: float, departures: np.ndarray | None = None
) -> pd.DataFrame:
    """Summarise each row of draws, for `screened`. `departures` are those of a new trial."""
    check_level(level)
    tails = [(1 - level) / 2, (1 + level) / 2]
    lower, upper = np.quantile(np.sort(draws), tails, axis=1)
    columns = {"estimate": draws.mean(axis=1), "se": draws.std(axis=1, ddof=1)}
    columns |= {"lower": lower, "upper": upper, "prob_above_zero": (draws > 0).mean(axis=1)}
    if departures is not None:
        # With both signs, a pair's limits are exactly those of its reverse.
        new = np.sort(np.hstack([draws + departures, draws - departures]))
        low, high = np.quantile(new, tails, axis=1)
        # If tau is tiny, Monte Carlo error could put them inside the mean effect's.
        columns |= dict(
            zip(PREDICTION, (np.minimum(low, lower), np.maximum(high, upper)), strict=True)
        )
    if ratio:
        with np.errstate(over="ignore"):  # in draws from a vague prior, which are then withheld
            columns |= {
                "ratio": np.exp(columns["estimate"]),
                "mean_ratio": np.exp(draws).mean(axis=1),
            }
    ess = np.fmin(draws.shape[1], fit.diagnostics.weight_ess)
    shift, prior, stretch = influence(draws, fit.prior_scores, ess)
    open_ends = np.sum(stretch > MOST_STRETCH, axis=0)
    return pd.DataFrame(columns | {"prior": prior, "prior_shift": shift, "open_ends": open_ends})


def screened(
    summaries: pd.DataFrame, screen: pd.DataFrame, unlearnt: np.ndarray | bool = False
) -> pd.DataFrame:
    """Join the screen's columns, and withhold what fails it or rests on the prior alone."""
    summaries = summaries.set_axis(screen.index)
    # An arm without events leaves one end open, and still shows which treatment is better.
    # Trials too alike to show an interaction leave one open too, but there the prior is a bias.
    allowed = np.where(screen.ecological & unlearnt, 0, 1)
    prior_only = screen.estimable & (summaries.pop("open_ends") > allowed)
    screen = screen.assign(
        estimable=screen.estimable & ~prior_only, note=screen.note.mask(prior_only, PRIOR_ONLY)
    )
    shown = summaries.where(screen.estimable, axis=0).fillna({"prior": ""})
    return pd.concat([shown.drop(columns=OF_PRIOR), screen, shown[OF_PRIOR]], axis=1).reset_index()


def _unlearnt(fit: Fit) -> np.ndarray:
    """Say for each pair of treatments if some interaction keeps most of its prior variance."""
    design, draws = fit.design, fit.thinned().coefficients
    centred = (draws - draws.mean(axis=0)).T / np.sqrt(len(draws))
    found = np.zeros((len(design.treatments),) * 2, bool)
    for slopes in design.treatments[:, 1:].swapaxes(0, 1):
        after, before = (squareform(pdist(slopes @ root)) for root in (centred, design.prior_root))
        found |= after**2 > MOST_STRETCH * before**2
    return found
