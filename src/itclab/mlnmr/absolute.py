"""Each treatment's own outcome in a target, and numbers needed to treat."""

import numpy as np
import pandas as pd

from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.posterior.summaries import screened, summarised
from itclab.mlnmr.predict import Baseline, baseline_treatments, mean_outcomes

# What a positive number needed to treat brings about, and what a negative one does.
GAINS = {
    "higher": ("benefit", "harm"),
    "lower": ("benefit", "harm"),
    None: ("one more event", "one fewer event"),
}


def absolute_outcomes(
    fit: Fit, target: Population | None, baseline: Baseline, level: float = 0.95
) -> pd.DataFrame:
    """Summarise each treatment's risk, rate or mean, averaged over the target.

    Parameters
    ----------
    fit, target, baseline
        As for `mean_outcomes`.
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.

    Returns
    -------
    DataFrame
        For each ``treatment``, the ``quantity``, its posterior mean (``estimate``), SD (``se``),
        ``lower`` and ``upper``, and the columns of `Estimability`. The numbers are empty unless
        the data compare the treatment with one of the baseline's.

    References
    ----------
    Dias S, Welton NJ, Sutton AJ, Ades AE (2013). Evidence synthesis for decision making 5: the
    baseline natural history model. Medical Decision Making 33, 657–670.

    Examples
    --------
    >>> from itclab.mlnmr.settings import OutsideBaseline
    >>> registry = OutsideBaseline(treatment="Placebo", mean=-1.1, sd=0.1)
    >>> risks = absolute_outcomes(fit, clinic, registry).set_index("treatment")
    >>> round(float(risks.estimate["Placebo"]), 2)
    0.25
    """
    link, draws = fit.design.link, mean_outcomes(fit, target, baseline).to_numpy().T
    # Across a gap in the network, draws from the prior can be infinite. They are then withheld.
    with np.errstate(all="ignore"):
        table = summarised(fit, draws, False, level).drop(columns="prob_above_zero")
        if not link.linear:
            # A risk near 0 or 1 hardly moves, however much it owes to the prior.
            inside = draws.clip(1e-300, 1 - 1e-16 if link.bounded else 1e300)
            table["open_ends"] = summarised(fit, link.forward(inside), False, level).open_ends
    table.insert(0, "quantity", "risk" if link.bounded else "mean" if link.linear else "rate")
    found = screened(table, _screen(fit, target, baseline_treatments(fit, baseline)))
    return found.assign(quantity=table.quantity)


def _screen(fit: Fit, target: Population | None, donors: list[str]) -> pd.DataFrame:
    """Give each treatment the verdict on its best comparison with one of the baseline's."""
    pairs = fit.estimability.marginal(target, donors).reset_index()
    pairs = pairs[pairs.comparator.isin(donors)].assign(plain=lambda rows: rows.note == "")
    best = pairs.sort_values(["estimable", "plain"], kind="stable").groupby("treatment").last()
    return best.drop(columns=["comparator", "plain"]).loc[list(fit.network.treatments)]


def numbers_needed(differences: pd.DataFrame, better: str | None = None) -> pd.DataFrame:
    """Turn risk differences into numbers needed to treat.

    Parameters
    ----------
    differences : DataFrame
        ``treatment``, ``comparator``, and the ``estimate``, ``lower`` and ``upper`` of a risk
        difference, as from `marginal_effects`.
    better : {"higher", "lower"}, optional
        Which risk is a benefit. Without it, a positive number is for one more event.

    Returns
    -------
    DataFrame
        The ``risk_difference`` and its limits; ``nnt``, which is negative for harm, and what it is
        ``needed_for``; and ``nnt_best`` and ``nnt_worst``, the reciprocals of the limits. If these
        differ in sign, the interval runs from one ``through_infinity`` to the other.

    References
    ----------
    Altman DG (1998). Confidence intervals for the number needed to treat. BMJ 317, 1309–1312.

    Examples
    --------
    >>> pair = {"treatment": ["A"], "comparator": "B"}
    >>> difference = pd.DataFrame(pair | {"estimate": -0.1, "lower": -0.25, "upper": 0.05})
    >>> numbers_needed(difference, "lower").filter(like="nnt").iloc[0].to_dict()
    {'nnt': 10.0, 'nnt_best': 4.0, 'nnt_worst': -20.0}
    """
    if better not in GAINS:
        raise InputError(f"better must be higher or lower, not {better}")
    risks = differences[["estimate", "lower", "upper"]].astype(float)
    gains = -risks if better == "lower" else risks
    best, worst = gains[["lower", "upper"]].max(axis=1), gains[["lower", "upper"]].min(axis=1)
    return differences[["treatment", "comparator"]].assign(
        risk_difference=risks.estimate,
        risk_difference_lower=risks.lower,
        risk_difference_upper=risks.upper,
        nnt=1 / gains.estimate,
        needed_for=np.select([gains.estimate > 0, gains.estimate < 0], GAINS[better], ""),
        nnt_best=1 / best,
        nnt_worst=1 / worst,
        through_infinity=((worst <= 0) & (best >= 0)).astype("boolean").mask(best.isna()),
        note=differences.get("note", ""),
    )
