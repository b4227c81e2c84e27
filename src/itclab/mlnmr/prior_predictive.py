"""What data the priors expect, beside the data that were seen."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itclab.data.arms import ContrastArm
from itclab.errors import InputError, check_level
from itclab.mlnmr.model.design import Design
from itclab.numerics.scale_priors import NORMAL_DF, quantiles


def prior_draws(design: Design, n: int, rng: np.random.Generator) -> np.ndarray:
    """Return draws of the coefficients and then the estimated SDs, as in `Fit.draws`."""
    scales, n_fixed = design.scales, len(design.names) - len(design.scale_of)
    df = [scale.df or NORMAL_DF for scale in scales]
    sds = np.abs(rng.standard_t(df, (n, len(scales)))) * [scale.prior for scale in scales]
    for i, scale in enumerate(scales):
        if scale.location or scale.limits or scale.power != 1:  # it is no half-t
            sds[:, i] = quantiles(scale, rng.random(n))
    standard = rng.standard_t(design.prior_df, (n, len(design.names)))
    coefficients = design.prior_location + standard @ design.prior_root.T
    coefficients[:, n_fixed:] = standard[:, n_fixed:] * sds[:, design.scale_of]
    return np.hstack([coefficients, sds])


def prior_predictive(
    design: Design, *, draws: int = 1000, level: float = 0.95, seed: int
) -> pd.DataFrame:
    """Compare the outcomes' mean and SD with those of data simulated from the priors.

    Parameters
    ----------
    design : Design
        ``fit.design``, or ``Design(network, model)`` before any fit. Studies that give only
        contrasts have no outcomes, and take no part.
    draws : int, default 1000
        The number of simulated data sets.
    level : float, default 0.95
        The probability of the predictive intervals.
    seed : int
        The same seed and data give the same result.

    Returns
    -------
    DataFrame
        By ``data`` ("ipd" or "agd"), ``quantity`` ("outcome"; for survival, "event" and "time")
        and ``statistic``: the ``observed`` value, the replicates' ``median``, ``lower`` and
        ``upper``, and whether that interval ``covers`` it. ``overflow`` is the share of replicates
        with a Poisson mean of 2³⁰ or more, whose statistics count as infinite.

    References
    ----------
    Gelman A, Simpson D, Betancourt M (2017). The prior can often only be understood in the context
    of the likelihood. Entropy 19, 555.

    Examples
    --------
    >>> prior_predictive(fit.design, seed=1).query("statistic == 'mean'").covers.tolist()
    [True, True]
    """
    check_level(level)
    if draws < 2:
        raise InputError(f"draws must be 2 or more, not {draws}")
    if all(isinstance(arm, ContrastArm) for arm in design.network.arms):
        raise InputError("every study gives only contrasts, so there are no outcomes to predict")
    rng = np.random.default_rng(seed)
    sums: dict[tuple[str, str], np.ndarray] = {}
    yes_or_no = set()
    with np.errstate(all="ignore"):  # vague priors reach beyond floating point
        for model, own in design.arm_draws(prior_draws(design, draws, rng)):
            if isinstance(model.arm, ContrastArm):
                continue
            for replicates in model.outcome.simulate(model, own, rng):
                values = np.column_stack([replicates.observed, replicates.simulated])
                key = "agd" if model.rule else "ipd", replicates.quantity
                sums[key] = sums.get(key, 0) + np.array([(values**p).sum(axis=0) for p in range(3)])
                yes_or_no |= {key} if replicates.yes_or_no else set()
        rows = [(*key, *row) for key in sorted(sums) for row in _statistics(sums[key], level)]
    columns = ["data", "quantity", "statistic", "observed", "median", "lower", "upper", "overflow"]
    table = pd.DataFrame(rows, columns=columns)
    table["covers"] = table.observed.between(table.lower, table.upper)
    # The SD of a yes or no says nothing that its mean does not.
    redundant = table.set_index(["data", "quantity"]).index.isin(yes_or_no)
    return table[~redundant | (table.statistic == "mean")].reset_index(drop=True)


def _statistics(sums: np.ndarray, level: float) -> Iterator[tuple[str | float, ...]]:
    """Summarise the sums of powers 0 to 2, of the data and then of each replicate."""
    n, total, squares = sums
    overflow = np.isinf(total[1:])
    sd = np.sqrt(np.maximum(squares - total**2 / n, 0) / (n - 1))
    for name, values in {"mean": total / n, "sd": sd}.items():
        replicates = np.where(overflow, np.inf, values[1:])
        probabilities = [0.5, (1 - level) / 2, (1 + level) / 2]
        quantiles = np.quantile(replicates, probabilities, method="inverted_cdf")
        yield name, values[0], *quantiles, overflow.mean()
