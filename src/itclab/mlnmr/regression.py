"""What a meta-regression found: its slopes, and its lines beside the trials."""

from itertools import combinations

import numpy as np
import pandas as pd

from itclab.errors import InputError
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.crude import arm_information
from itclab.mlnmr.model.moderation import RISK, Point
from itclab.mlnmr.posterior.summaries import pairwise

PAIR = ["moderator", "treatment", "comparator"]
GRID = 21  # points along a line


def moderator_slopes(fit: Fit, reference: str | None = None, level: float = 0.95) -> pd.DataFrame:
    """Summarise how each link-scale effect changes with a unit of each moderator.

    Parameters
    ----------
    fit : Fit
        Of a `Model` with ``moderators`` or ``baseline_risk``.
    reference : str, optional
        The comparator of every row. By default there is a row for every ordered pair.
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.

    Returns
    -------
    DataFrame
        By ``moderator``, ``treatment`` and ``comparator``: the ``estimate``, ``se``, ``lower`` and
        ``upper``, or the reason in ``note``. A level of a category, such as ``region=Asia``, is
        compared with the commonest. A unit of baseline risk is one on the link scale. Pairs that
        the model gives the same slope are left out.

    References
    ----------
    Dias S, Sutton AJ, Welton NJ, Ades AE (2013). Evidence synthesis for decision making 3:
    heterogeneity, subgroups, meta-regression, bias, and bias-adjustment. Medical Decision Making
    33, 618–640.

    Examples
    --------
    >>> arms = pd.DataFrame({"study": list("112233"), "dose": [1, 1, 2, 2, 3, 3], "n": 1000})
    >>> arms = arms.assign(treatment=["P", "A"] * 3, events=[500, 500, 500, 622, 500, 731])
    >>> trials = Network("binary", agd=arms, moderators=["dose"])
    >>> fit = fit_mlnmr(trials, Model(moderators=["dose"], treatment_effects="fixed"), seed=1)
    >>> moderator_slopes(fit, "P").estimate.round(1).tolist()
    [0.5]
    """
    design, index, tables = fit.design, fit.network.index, []
    if not design.moderators.columns:
        raise InputError("the model has no moderators")
    for i, column in enumerate(design.moderators.columns):
        slopes = design.moderation[: len(design.treatments), i]
        screen = fit.estimability.slopes(i)
        rows = pairwise(fit, slopes @ fit.coefficients.T, screen, False, reference, level)
        differ = slopes[rows.treatment.map(index)] != slopes[rows.comparator.map(index)]
        tables.append(rows[differ.any(axis=1)].assign(moderator=column))
    columns = [*PAIR, "estimate", "se", "lower", "upper", "note"]
    return pd.concat(tables, ignore_index=True)[columns]


def trial_effects(fit: Fit, reference: str) -> pd.DataFrame:
    """Return each trial's crude effects, beside its ``value`` of each ``moderator``.

    A baseline risk is as observed. A pair that the model gives no slope is left out.
    """
    design, network, moderators = fit.design, fit.network, fit.design.moderators
    outcomes = np.array([design.crude_outcome([arm]) for arm in network.arms])
    variances, rows = 1 / arm_information(design), []
    # A comparator is the reference if it can be, and otherwise the treatment with more arms.
    counts = pd.Series([arm.treatment for arm in network.arms]).value_counts()
    place = {t: (t != reference, -counts.get(t, 0), t) for t in network.treatments}
    for s, study in enumerate(network.studies):
        own, arms = design.study_of == s, network.arms_of(study)
        unmixing = np.linalg.inv(design.mixing(study))
        levels = unmixing @ outcomes[own] - design.offsets[own]
        values = {name: network.moderators[name][study] for name in design.model.moderators}
        if design.model.baseline_risk and moderators.seen[s]:
            values[RISK] = float(design.link.inverse(moderators.trials[s, -1]))
        order = sorted(range(len(arms)), key=lambda i: place[arms[i].treatment])
        for j, i in combinations(order, 2):
            pair = arms[i].treatment, arms[j].treatment
            if np.ptp(design.moderation[list(map(network.index, pair))], axis=0).any():
                se = np.sqrt((unmixing[i] - unmixing[j]) ** 2 @ variances[own])
                effect = levels[i] - levels[j], se
                rows += [(name, *pair, study, value, *effect) for name, value in values.items()]
    return pd.DataFrame(rows, columns=[*PAIR, "study", "value", "estimate", "se"])


def regression_lines(fit: Fit, trials: pd.DataFrame, level: float = 0.95) -> pd.DataFrame:
    """Return the fitted effects of the pairs in `trial_effects`, over the range of the trials.

    The other moderators are at their means. What the data do not identify is left out.
    """
    moderators, index, tables = fit.design.moderators, fit.network.index, []
    link, draws = fit.design.link, fit.thinned().coefficients.T
    for name, own in trials.groupby("moderator", sort=False):
        pairs = own[PAIR].drop_duplicates()
        first, second = (pairs[side].map(index).to_numpy() for side in PAIR[1:])
        grid: list[str] | np.ndarray
        if name in moderators.levels:
            grid = moderators.levels[name]
        elif name == RISK:
            risks = moderators.trials[:, -1]
            grid = link.inverse(np.linspace(risks.min(), risks.max(), GRID))
        else:
            grid = np.linspace(own.value.min(), own.value.max(), GRID)
        for value in grid:
            point = Point(moderators.point({name: value}))
            levels = fit.design.at(point).treatments[:, 0]
            effects = (levels[first] - levels[second]) @ draws
            lower, upper = np.quantile(effects, [(1 - level) / 2, (1 + level) / 2], axis=1)
            rows = pairs.assign(value=value, estimate=effects.mean(1), lower=lower, upper=upper)
            tables.append(rows[fit.estimability.at(point).moderated()[0, first, second]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def slopes_against(fit: Fit, reference: str) -> pd.DataFrame:
    """Return `Fit.draws` with the moderators' slopes measured from this treatment, or its class."""
    network, draws = fit.network, fit.draws
    shared = fit.design.model.interactions != "independent"
    for column in fit.design.moderators.columns if shared or not network.components else []:
        old, new = (network.classes[t] if shared else t for t in (network.anchor, reference))
        if old != new:
            end, pivot = f":{column}]", f"interaction[{new}:{column}]"
            own = [name for name in draws if name.startswith("interaction[") and name.endswith(end)]
            origin, draws[pivot] = draws[pivot].copy(), 0.0
            draws[own] = draws[own].sub(origin, axis=0)
            draws = draws.rename(columns={pivot: f"interaction[{old}{end}"})
    return draws
