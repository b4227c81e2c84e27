"""Whether a fit's average over aggregate arms' covariates was fine enough."""

from copy import copy
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from itclab.data.arms import Arm
from itclab.data.integration import (
    MOST_NODES,
    Integration,
    Normal,
    Rule,
    finest_rule,
    integration_rule,
)
from itclab.data.network import Network
from itclab.errors import FitError, InputError
from itclab.mlnmr.engines.choice import engine_named
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.stan_data import stan_data

DRAWS = 500  # enough to reweight, where the two rules nearly agree
TOLERANCE = 0.1  # posterior SDs
# The fine rule can cost a hundred times what the fit's does, so small samples are tried first.
# Each size has the bound below which it is enough, allowing for that bound's Monte Carlo error.
PILOTS = {32: TOLERANCE / 10, 125: TOLERANCE / 2}
SOBOL_SIZES = (4, 8, 16, 32, 64, 128, 256, 512)


class IntegrationCheck(NamedTuple):
    """What a much finer rule would do to the posterior.

    Attributes
    ----------
    moves : DataFrame
        For each ``parameter``, the ``move`` of its mean in posterior SDs, with its ``mcse``.
        Reweighting understates a move of more than about two.
    bound : float
        No function of the parameters, such as an effect in any target, moves by more SDs.
    verdict : {"accurate", "doubtful", "inaccurate"}
        Accurate if the bound is within `TOLERANCE`, inaccurate if some move is clearly beyond it.
    """

    moves: pd.DataFrame
    bound: float
    verdict: Literal["accurate", "doubtful", "inaccurate"]


def integration_check(fit: Fit, draws: int | None = None) -> IntegrationCheck:
    """Check the numerical integration, by reweighting the draws under a much finer rule.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.
    draws : int, optional
        The least number of draws to reweight, 100 or more. By default 500, or fewer if they show an
        error far within the tolerance.

    Returns
    -------
    IntegrationCheck
        How far each parameter would move, a bound for any effect, and the verdict.

    Examples
    --------
    >>> integration_check(fit).verdict
    'accurate'
    """
    if draws is not None and draws < 100:
        raise InputError(f"draws must be 100 or more, not {draws}")
    refined = _refined(fit.design)
    for few, enough in PILOTS.items() if draws is None else []:
        if (check := _reweighted(fit, refined, few)).bound < enough:
            return check
    return _reweighted(fit, refined, draws or DRAWS)


def _reweighted(fit: Fit, refined: Design, draws: int) -> IntegrationCheck:
    sample = fit.thinned(draws).draws
    used, fine = (
        engine_named(fit.engine)(stan_data(design)).density(sample.to_numpy())
        for design in (fit.design, refined)
    )
    weights = softmax(fine - used)
    if not np.isfinite(weights).all():
        raise FitError("the likelihood is not finite under the finer integration rule")
    z = (sample - sample.mean()) / sample.std(ddof=0)
    move = weights @ z
    mcse = np.linalg.norm(weights[:, None] * (z - move) - z / len(z), axis=0)
    moves = move.rename_axis("parameter").reset_index(name="move").assign(mcse=mcse)
    bound = float(weights.std() / weights.mean())  # by the Cauchy-Schwarz inequality
    if bound <= TOLERANCE:
        return IntegrationCheck(moves, bound, "accurate")
    clear = (move.abs() - 2 * mcse > TOLERANCE).any()
    return IntegrationCheck(moves, bound, "inaccurate" if clear else "doubtful")


def integration_errors(fit: Fit) -> pd.DataFrame:
    """Return the error in each aggregate arm's mean risk or rate, against a much finer rule.

    Parameters
    ----------
    fit : Fit
        Of a binary or count outcome, with covariates and aggregate arms.

    Returns
    -------
    DataFrame
        By ``study``, ``treatment``, ``rule`` and its number of ``points``: the error's posterior
        ``median``, and ``lower`` and ``upper`` at 95%. The rule is "fitted" for the fit's own,
        and "sobol" for the running mean over the plain Sobol sequence.

    References
    ----------
    Phillippo DM, Dias S, Ades AE, and others (2020). Multilevel network meta-regression for
    population-adjusted treatment comparisons. Journal of the Royal Statistical Society A 183,
    1189–1210.

    Examples
    --------
    >>> errors = integration_errors(fit)
    >>> bool(errors.query("rule == 'fitted'")["median"].abs().max() < 1e-3)
    True
    """
    design, network, rows = fit.design, fit.network, []
    if design.link.linear or network.kind.timed:
        raise InputError("only binary and count arms have this table; use integration_check")
    if not (network.covariates and any(design.rules)):
        raise InputError("no arm is averaged over covariates, so there is no integration error")
    margins, coefficients = list(network.kinds.values()), fit.thinned(DRAWS).coefficients
    sobol = [Integration(rule="sobol", points=n) for n in SOBOL_SIZES]
    for arm, used, matrix in zip(network.arms, design.rules, design.arms, strict=True):
        if not used:
            continue
        terms = matrix @ coefficients.T
        exact = _mean_outcome(design, _finest(network, arm), terms)
        plain = [integration_rule(margins, arm.mean, arm.sd, network.correlation, s) for s in sobol]
        for rule in (*plain, used):
            error = np.quantile(_mean_outcome(design, rule, terms) - exact, [0.5, 0.025, 0.975])
            points = rule.nodes if isinstance(rule, Normal) else len(rule.x)
            name = "fitted" if rule is used else "sobol"
            rows.append((arm.study, arm.treatment, name, points, *error))
    columns = ["study", "treatment", "rule", "points", "median", "lower", "upper"]
    return pd.DataFrame(rows, columns=columns)


def _mean_outcome(design: Design, rule: Rule, terms: np.ndarray) -> np.ndarray:
    return rule.mean_outcome(design.link, design.row(rule.mean) @ terms, terms[1:].T)


def _refined(design: Design) -> Design:
    """Swap only the rules. A new Design would move the centre, and so what coefficients mean."""
    fine, network = copy(design), design.network
    vars(fine).pop("arm_models", None)
    fine.model = design.model.model_copy(update={"integration": Integration(points=MOST_NODES)})
    fine.rules = [
        rule and _finest(network, arm) for arm, rule in zip(network.arms, design.rules, strict=True)
    ]
    return fine


def _finest(network: Network, arm: Arm) -> Rule:
    return finest_rule(list(network.kinds.values()), arm.mean, arm.sd, network.correlation)
