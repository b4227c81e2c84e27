"""How far effects move when the priors are made tighter and looser."""

from typing import Literal

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.effects import conditional_effects
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.predict import contrast_draws
from itclab.mlnmr.settings import Model, Sampler

# The fields of Priors that each choice scales.
SCALED = {
    "interaction": ("interaction", "exchange"),
    "treatment": ("treatment",),
    "all": (
        *("intercept", "treatment", "prognostic", "interaction"),
        *("heterogeneity", "class_sd", "exchange", "residual", "smoothing"),
    ),
}
NOISE = 3  # Monte Carlo errors, which a move must exceed to be told from chance


def prior_sensitivity(
    fit: Fit,
    target: Population | None = None,
    reference: str | None = None,
    *,
    prior: Literal["interaction", "treatment", "all"] = "interaction",
    factor: float = 2.0,
    sampler: Sampler | None = None,
) -> pd.DataFrame:
    """Refit with some prior SDs divided and multiplied by a factor, and compare the effects.

    This is the one table that shows contrasts which are not ``estimable``. One that stays put is
    not thereby identified: the model may be holding it by a comparison across trials.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.
    target : Population, optional
        Where the effects are wanted. None only if the network has no covariates.
    reference : str, optional
        The comparator of every row. By default there is a row for every ordered pair.
    prior : {"interaction", "treatment", "all"}, default "interaction"
        Whose prior SDs are changed.
    factor : float, default 2.0
        What they are divided and multiplied by, above 1.
    sampler : Sampler, optional
        For the refits. By default ``Sampler()``.

    Returns
    -------
    DataFrame
        For each ``treatment`` and ``comparator``, the link-scale posterior means ``estimate``,
        ``tighter`` and ``looser``, and the first's SD, ``se``. ``move_tighter``, ``move_looser``
        and the larger, ``move``, are absolute, and each has a Monte Carlo error, ``..._mcse``.
        ``beyond_noise`` says whether either is over three of those. ``status`` is the worst of
        the three fits' diagnostics. The columns of `Estimability` follow.

    Examples
    --------
    >>> table = prior_sensitivity(fit, clinic, "Placebo", sampler=Sampler(draws=500))
    >>> (table.move < table.se / 2).tolist()
    [True, True, True]
    """
    if prior not in SCALED:
        raise InputError(f"prior must be one of {', '.join(SCALED)}, not {prior}")
    if prior == "interaction" and not fit.network.covariates:
        raise InputError("without covariates there is no interaction prior; vary treatment or all")
    if not 1 < factor < np.inf:
        raise InputError(f"factor must be a finite number above 1, not {factor}")
    pairs = conditional_effects(fit, target, reference)
    # Streams of their own make the three fits' Monte Carlo errors independent.
    seeds = np.random.SeedSequence(fit.seed).generate_state(2).tolist()
    given = fit.design.given
    refits = {
        name: fit_mlnmr(given, _scaled(fit.design.model, prior, by), sampler, seed=seed)
        for name, by, seed in zip(("tighter", "looser"), (1 / factor, factor), seeds, strict=True)
    }
    estimate, mcse = _means(fit, target, pairs)
    table = pairs[["treatment", "comparator"]].assign(estimate=estimate)
    table["se"] = contrast_draws(fit, target, pairs).std(axis=0, ddof=1)
    moves, errors = np.empty((2, 2, len(pairs)))
    for i, (name, refit) in enumerate(refits.items()):
        table[name], own_mcse = _means(refit, target, pairs)
        moves[i], errors[i] = np.abs(table[name] - estimate), np.hypot(mcse, own_mcse)
        table[f"move_{name}"], table[f"move_{name}_mcse"] = moves[i], errors[i]
    table["move"], table["move_mcse"] = moves.max(axis=0), moves.argmax(axis=0).choose(errors)
    table["beyond_noise"] = (moves > NOISE * errors).any(axis=0)
    statuses = [each.diagnostics.status for each in (fit, *refits.values())]
    table["status"] = max(statuses, key=("passed", "unknown", "failed").index)
    return pd.concat([table, pairs.loc[:, "estimable":]], axis=1)


def _scaled(model: Model, prior: str, factor: float) -> Model:
    return model.model_copy(update={"priors": model.priors.widened(SCALED[prior], factor)})


def _means(
    fit: Fit, target: Population | None, pairs: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Return each contrast's posterior mean and its Monte Carlo error."""
    draws = contrast_draws(fit, target, pairs)
    chains = draws.reshape(*fit.chains.shape[:2], -1)
    ess = np.fmin(array_stats.ess(chains, 0, 1, method="mean"), fit.diagnostics.weight_ess)
    sd = draws.std(axis=0, ddof=1)  # zero within a common class
    return draws.mean(axis=0), np.where(sd > 0, sd / np.sqrt(ess), 0)
