"""How well a model fits, allowing for its complexity. None of this validates a bridge."""

from collections.abc import Mapping
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from itclab.data.arms import ContrastArm, PatientArm
from itclab.errors import InputError
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.posterior.pointwise import fitted_values, log_likelihoods
from itclab.mlnmr.sampling.diagnostics import MAX_PARETO_K, pareto_limit
from itclab.numerics.pareto import psis_loo

CHEAP_TERMS = 2_000_000  # rows times draws


class Dic(NamedTuple):
    """The deviance information criterion and its two parts."""

    mean_deviance: float
    penalty: float
    dic: float


def dic(fit: Fit) -> Dic:
    """Return DIC from −2 log-likelihood, with half its variance (pV) as the penalty.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.

    Returns
    -------
    Dic
        The ``mean_deviance``, the ``penalty`` and their sum, ``dic``. Lower is better.

    References
    ----------
    Spiegelhalter DJ, Best NG, Carlin BP, van der Linde A (2002). Bayesian measures of model
    complexity and fit. Journal of the Royal Statistical Society B 64, 583–639.

    Examples
    --------
    >>> result = dic(fit)
    >>> bool(1090 < result.mean_deviance < result.dic < 1130)
    True
    """
    deviance = np.zeros(len(fit.coefficients))
    for piece in log_likelihoods(fit):
        deviance -= 2 * piece.sum(axis=0)
    penalty = deviance.var(ddof=1) / 2
    return Dic(deviance.mean(), penalty, deviance.mean() + penalty)


def residual_dic(fit: Fit) -> Dic:
    """Return NICE's DIC: the residual deviance, with pD at the posterior mean fitted values.

    Parameters
    ----------
    fit : Fit
        Of any outcome but survival.

    Returns
    -------
    Dic
        The ``mean_deviance``, the ``penalty`` and their sum, ``dic``. Lower is better.

    References
    ----------
    Spiegelhalter DJ, Best NG, Carlin BP, van der Linde A (2002). Bayesian measures of model
    complexity and fit. Journal of the Royal Statistical Society B 64, 583–639.

    Examples
    --------
    >>> bool(8 < residual_dic(fit).penalty < 16)  # the effective number of parameters
    True
    """
    mean_deviance = plug_in = 0.0
    for model, rows, mean, sd in fitted_values(fit):
        deviance, precision = partial(model.outcome.deviance, model, rows), np.mean(sd**-2.0)
        mean_deviance += precision * deviance(mean).mean(axis=1).sum()
        plug_in += precision * deviance(mean.mean(axis=1, keepdims=True)).sum()
    # A study given as contrasts has a free origin, which adds 1 to the deviance but is not data.
    mean_deviance -= len({arm.study for arm in fit.network.arms if isinstance(arm, ContrastArm)})
    return Dic(mean_deviance, mean_deviance - plug_in, 2 * mean_deviance - plug_in)


def for_deviance(fit: Fit, least: int = 2000) -> Fit:
    """Thin a fit, but less where that is cheap: 2,000 draws leave a large network's DIC 1 out."""
    if fit.network.covariates or fit.network.kind.timed:
        return fit.thinned(least)
    return fit.thinned(max(least, CHEAP_TERMS // data_points(fit)))


def data_points(fit: Fit) -> int:
    """Return the number of observations, which the residual deviance of a good fit is near."""
    kind, arms = fit.network.kind, fit.network.arms
    # A study given as contrasts has one fewer of them than it has arms.
    origins = {arm.study for arm in arms if isinstance(arm, ContrastArm)}
    return sum(map(kind.data_points, arms)) - len(origins)


def pointwise(fit: Fit) -> pd.DataFrame:
    """Return each row of data's share of every criterion.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.

    Returns
    -------
    DataFrame
        ``study``, ``treatment`` and ``data`` ("ipd" or "agd"); the mean ``deviance`` and half its
        variance, the ``leverage``; the expected log predictive density by ``loo`` (PSIS, with its
        ``pareto_k`` and whether that is ``reliable``) and by ``waic``; and the log predictive
        density itself, ``lpd``.

    References
    ----------
    Vehtari A, Gelman A, Gabry J (2017). Practical Bayesian model evaluation using leave-one-out
    cross-validation and WAIC. Statistics and Computing 27, 1413–1432.

    Examples
    --------
    >>> pointwise(fit).data.value_counts().to_dict()
    {'ipd': 900, 'agd': 4}
    """
    arms = fit.network.arms
    labels = [
        (arm.study, arm.treatment, "ipd" if isinstance(arm, PatientArm) else "agd") for arm in arms
    ]
    rows = np.repeat(np.arange(len(arms)), [len(arm.size) for arm in arms])
    table = pd.DataFrame(labels, columns=["study", "treatment", "data"]).iloc[rows]
    columns = ["deviance", "leverage", "loo", "pareto_k", "waic", "lpd"]
    terms = np.hstack([_terms(piece) for piece in log_likelihoods(fit)])
    table = table.reset_index(drop=True).assign(**dict(zip(columns, terms, strict=True)))
    return table.assign(reliable=table.pareto_k <= pareto_limit(len(fit.coefficients)))


def residuals(fit: Fit) -> np.ndarray:
    """Return the signed root of each row's mean residual deviance, in the order of `pointwise`.

    Parameters
    ----------
    fit : Fit
        Of any outcome but survival.

    Returns
    -------
    array
        Positive where the outcome exceeds its fitted value.

    Examples
    --------
    >>> (np.sign(residuals(fit)[:900]) > 0).sum().item() == ipd.outcome.sum().item()
    True
    """
    roots = []
    for model, rows, mean, sd in fitted_values(fit):
        deviance = (model.outcome.deviance(model, rows, mean) / sd**2).mean(axis=1)
        errors = model.outcome.errors(model, rows, mean.mean(axis=1))
        roots.append(np.copysign(np.sqrt(np.maximum(deviance, 0)), errors))
    return np.concatenate(roots)


def compare(
    models: Mapping[str, pd.DataFrame], criterion: Literal["loo", "waic"] = "loo"
) -> pd.DataFrame:
    """Rank models of the same data, given their `pointwise` tables by name.

    Parameters
    ----------
    models : mapping of str to DataFrame
        Each model's `pointwise` table.
    criterion : {"loo", "waic"}, default "loo"
        The estimate of the expected log predictive density.

    Returns
    -------
    DataFrame
        By ``model``, the best first: ``elpd``, its ``se`` and effective number of ``parameters``;
        the ``difference`` from the best, with ``difference_se`` and ``prob_worse``; and the number
        of ``unreliable`` rows, whose Pareto k is missing or too high for the number of draws.

    References
    ----------
    Vehtari A, Gelman A, Gabry J (2017). Practical Bayesian model evaluation using leave-one-out
    cross-validation and WAIC. Statistics and Computing 27, 1413–1432.

    Examples
    --------
    >>> tight = Model(interactions="class", priors=Priors(prognostic=0.001, interaction=0.001))
    >>> other = fit_mlnmr(network, tight, Sampler(draws=500), seed=1)
    >>> compare({"no covariates": pointwise(other), "class": pointwise(fit)}).model.tolist()
    ['class', 'no covariates']
    """
    first = next(iter(models.values()))[["study", "treatment"]]
    if not all(table[first.columns].equals(first) for table in models.values()):
        raise InputError("only models of the same data can be compared")
    elpd = pd.DataFrame({name: table[criterion] for name, table in models.items()})
    gaps = elpd.sub(elpd[elpd.sum().idxmax()], axis=0)
    table = pd.DataFrame({"elpd": elpd.sum(), "se": np.sqrt(len(elpd) * elpd.var())})
    table["parameters"] = [(rows.lpd - rows[criterion]).sum() for rows in models.values()]
    table["difference"], table["difference_se"] = gaps.sum(), np.sqrt(len(gaps) * gaps.var())
    table["prob_worse"] = ndtr(-table.difference / table.difference_se)
    table["unreliable"] = [(~_reliable(rows)).sum() for rows in models.values()]
    return table.sort_values("elpd", ascending=False).rename_axis("model").reset_index()


def _reliable(rows: pd.DataFrame) -> pd.Series:
    """Say so for a table that was stored without the column too, by the limit for many draws."""
    return rows.get("reliable", rows.pareto_k <= MAX_PARETO_K)


def _terms(log_likelihood: np.ndarray) -> np.ndarray:
    loo, pareto_k = psis_loo(log_likelihood)
    best, variance = log_likelihood.max(axis=1), log_likelihood.var(axis=1, ddof=1)
    lpd = best + np.log(np.exp(log_likelihood - best[:, None]).mean(axis=1))
    return np.array(
        [-2 * log_likelihood.mean(axis=1), 2 * variance, loo, pareto_k, lpd - variance, lpd]
    )
