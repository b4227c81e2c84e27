"""What data the priors expect, beside the data that were seen."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itclab.data.arms import EVENT, RIGHT_CENSORED, Arm, FollowUp
from itclab.errors import InputError, check_level
from itclab.methods.kaplan_meier import kaplan_meier
from itclab.mlnmr.design import NORMAL_DF, Design
from itclab.mlnmr.diagnostics import Diagnostics
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.pointwise import fitted_values, precisions

OVERFLOW = 2**30  # the Poisson mean from which a count is not simulated
GRID = 512  # times, between which a cumulative hazard is taken as straight

# An arm, what was measured, its value in some rows, and their replicates as rows by draws.
Replicates = tuple[Arm, str, np.ndarray, np.ndarray]


def prior_draws(design: Design, n: int, rng: np.random.Generator) -> np.ndarray:
    """Return draws of the coefficients and then the estimated SDs, as in `Fit.draws`."""
    scales, n_fixed = design.scales, len(design.names) - len(design.scale_of)
    df = [scale.df or NORMAL_DF for scale in scales]
    sds = np.abs(rng.standard_t(df, (n, len(scales)))) * [scale.prior for scale in scales]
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

    Returns
    -------
    DataFrame
        By ``data`` ("ipd" or "agd"), ``quantity`` ("outcome"; for survival, "event" and "time")
        and ``statistic``: the ``observed`` value, the replicates' ``median``, ``lower`` and
        ``upper``, and whether that interval ``covers`` it. ``overflow`` is the share of replicates
        with a Poisson mean of 2³⁰ or more, whose statistics count as infinite.
    """
    check_level(level)
    if draws < 2:
        raise InputError(f"draws must be 2 or more, not {draws}")
    if all(arm.relative for arm in design.network.arms):
        raise InputError("every study gives only contrasts, so there are no outcomes to predict")
    rng = np.random.default_rng(seed)
    chains = prior_draws(design, draws, rng)[None]
    prior = Fit(design, chains, Diagnostics("importance", chains), seed)
    simulate = _survival if design.network.outcome == "survival" else _outcomes
    sums: dict[tuple[str, str], np.ndarray] = {}
    with np.errstate(all="ignore"):  # vague priors reach beyond floating point
        for arm, quantity, observed, replicates in simulate(prior, rng):
            values = np.column_stack([observed, replicates])
            key = "agd" if arm.x is None else "ipd", quantity
            sums[key] = sums.get(key, 0) + np.array([(values**p).sum(axis=0) for p in range(3)])
        rows = [(*key, *row) for key in sorted(sums) for row in _statistics(sums[key], level)]
    columns = ["data", "quantity", "statistic", "observed", "median", "lower", "upper", "overflow"]
    table = pd.DataFrame(rows, columns=columns)
    table["covers"] = table.observed.between(table.lower, table.upper)
    # The SD of a yes or no says nothing that its mean does not.
    binary = (table.quantity == "event") | (table.data == "ipd") & (
        design.network.outcome == "binary"
    )
    return table[~binary | (table.statistic == "mean")].reset_index(drop=True)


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


def _outcomes(prior: Fit, rng: np.random.Generator) -> Iterator[Replicates]:
    """Yield proportions, continuous outcomes or counts."""
    precision, outcome = precisions(prior), prior.network.outcome
    for arm, _, response, size, mean, k in fitted_values(prior):
        if arm.relative:
            continue
        sizes = size[:, None]
        if outcome == "binary":
            events = rng.binomial(sizes.astype(int), np.clip(mean, 0, 1))
            yield arm, "outcome", response, events / sizes
        elif outcome == "continuous":
            sd = (sizes * precision.get(arm.label, 1)) ** -0.5
            yield arm, "outcome", response, rng.normal(mean, sd)
        else:
            mean = mean * rng.gamma(1 / k, k, mean.shape) if k else mean
            possible = sizes * mean < OVERFLOW
            counts = rng.poisson(np.where(possible, sizes * mean, 0))
            yield arm, "outcome", response * size, np.where(possible, counts, np.inf)


def _survival(prior: Fit, rng: np.random.Generator) -> Iterator[Replicates]:
    """Yield who is seen to have the event, and when each patient's follow-up ends."""
    for i, arm in enumerate(prior.network.arms):
        if follow_up := arm.follow_up:
            events = _event_times(prior, i, follow_up, rng)
            censoring = _censoring_times(follow_up, events.shape[1], rng)
            yield arm, "event", follow_up.status != RIGHT_CENSORED, 1.0 * (events <= censoring)
            yield arm, "time", follow_up.time, np.minimum(events, censoring)


def _event_times(prior: Fit, i: int, follow_up: FollowUp, rng: np.random.Generator) -> np.ndarray:
    """Draw an arm's event times, given survival to entry. Those after its study are infinite."""
    design, arm = prior.design, prior.network.arms[i]
    terms, basis = design.arms[i] @ prior.coefficients.T, design.bases[arm.study]
    if rule := design.rules[i]:
        shares, shifts = map(np.concatenate, zip(*rule.spread(terms[1:].T), strict=True))
        points = rng.choice(len(shares), (len(follow_up.time), terms.shape[1]), p=shares)
        eta = design.row(rule.mean) @ terms + np.take_along_axis(shifts, points, axis=0)
    else:
        eta = design.row(np.asarray(arm.x)) @ terms
    grid = np.union1d(np.linspace(0, basis.breaks[-1], GRID), basis.breaks)
    log_weights = design.log_weights[i, : basis.size] @ prior.coefficients.T
    largest = log_weights.max(axis=0)
    cumulative = basis.integrals(grid) @ np.exp(log_weights - largest)
    endured = rng.exponential(size=eta.shape) * np.exp(-eta - largest)
    times = [
        np.interp(np.interp(follow_up.entry, grid, hazard) + more, hazard, grid, right=np.inf)
        for hazard, more in zip(cumulative.T, endured.T, strict=True)
    ]
    return np.maximum(times, follow_up.entry).T


def _censoring_times(follow_up: FollowUp, n: int, rng: np.random.Generator) -> np.ndarray:
    """Keep the censoring times that were seen, and draw those that an event hid.

    They come from the arm's reverse Kaplan-Meier curve, beyond the time of the event.
    """
    time, censored = follow_up.time, follow_up.status == RIGHT_CENSORED
    curve = kaplan_meier(follow_up._replace(status=np.where(censored, EVENT, RIGHT_CENSORED)))
    steps, uncensored = curve.time.to_numpy(), curve.survival.to_numpy()
    so_far = np.append(1, uncensored)[np.searchsorted(steps, time)]
    step = np.searchsorted(-uncensored, -so_far[:, None] * rng.random((len(time), n)), "right")
    return np.where(censored[:, None], time[:, None], np.append(steps, time.max())[step])
