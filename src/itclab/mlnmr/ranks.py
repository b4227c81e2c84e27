"""Rank treatments or components in a target population, as far as the data compare them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from itclab.data.population import Population
from itclab.errors import InputError, refuse
from itclab.mlnmr.effects import component_effects, marginal_outcomes, marginal_screen
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.posterior.curves import follow_up_end, published_log_ratios, restricted_means
from itclab.mlnmr.posterior.summaries import PRIOR_ONLY, pairwise
from itclab.mlnmr.predict import component_draws, linear_predictors

Better = Literal["higher", "lower"]
Elements = Literal["treatments", "components"]

METRICS = ("sucra", "prob_best", "mean_rank", "median_rank")
TOO_FEW = "fewer than two can be compared, so nothing is ranked"


class Ranks(NamedTuple):
    """Two views of one ranking, in which rank 1 is the best.

    Attributes
    ----------
    summary : DataFrame
        For each ``element``, the best first: the `METRICS` and whether it is ``ranked``. The
        ``note`` says why it is not, or what its rank assumes, and ``estimand`` what was ranked.
    probabilities : DataFrame
        For each ranked ``element`` and ``rank``: the ``probability``, plain and ``cumulative``.
    """

    summary: pd.DataFrame
    probabilities: pd.DataFrame

    def __repr__(self) -> str:
        shown = self.summary[self.summary.ranked].set_index("element")[list(METRICS)]
        lines = [
            f"Ranks of {self.summary.estimand.iloc[0]} effects (1 is the best)",
            shown.rename_axis(None).round(2).to_string(),
        ]
        for row in self.summary[self.summary.note != ""].itertuples():
            lines.append(f"{row.element}{'' if row.ranked else ' is not ranked'}: {row.note}")
        return "\n".join(lines)


def ranks(
    fit: Fit,
    target: Population | None,
    better: Better,
    of: Elements = "treatments",
    *,
    among: Sequence[str] | None = None,
    reference: str | None = None,
    ecological: bool = False,
    baseline: str | None = None,
) -> Ranks:
    """Rank effects in the target within each draw.

    They are the conditional effects at its means, unless the data identify more of the marginal
    ones, as they may in the population of a published trial.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.
    target : Population or None
        Where the effects are wanted. None only if the network has no covariates.
    better : {"higher", "lower"}
        Which direction of the outcome is good: "lower" for a hazard of death.
    of : {"treatments", "components"}, default "treatments"
        What is ranked.
    among : sequence of str, optional
        Rank only these. By default, all.
    reference : str, optional
        Treatments fall into sets whose members the data compare with each other. This one's set is
        ranked; by default, the largest.
    ecological : bool, default False
        Admit contrasts whose interaction rests on comparing aggregate trials.
    baseline : str, optional
        The study that sets the absolute risk for marginal effects. By default, a published one
        whose population is the target.

    Returns
    -------
    Ranks
        A ``summary`` with each element's SUCRA and mean rank, and the ``probabilities`` of each
        rank.

    Raises
    ------
    InputError
        If fewer than two elements can be compared.

    References
    ----------
    Salanti G, Ades AE, Ioannidis JPA (2011). Graphical methods and numerical summaries for
    presenting results from multiple-treatment meta-analysis: an overview and tutorial. Journal of
    Clinical Epidemiology 64, 163–171.

    Examples
    --------
    >>> summary = ranks(fit, clinic, better="higher").summary
    >>> summary.element.iloc[[0, -1]].tolist()  # the best and the worst
    ['Drug A', 'Placebo']
    """
    result = _ranks(fit, target, better, of, among, reference, ecological)
    if (
        of == "treatments"
        and not result.summary.ranked.all()
        and (study := _study_matching(fit, target))
    ):
        other = _ranks(fit, target, better, of, among, reference, ecological, baseline or study)
        result = max(result, other, key=lambda each: each.summary.ranked.sum())
    if not result.summary.ranked.any():
        left_out = result.summary[result.summary.note != TOO_FEW]
        raise InputError(TOO_FEW, *(left_out.element + ": " + left_out.note))
    return result


def rank_curve(
    fit: Fit,
    target: Population | None,
    better: Better,
    covariate: str,
    values: ArrayLike,
    of: Elements = "treatments",
    *,
    among: Sequence[str] | None = None,
    reference: str | None = None,
    ecological: bool = False,
) -> pd.DataFrame:
    """Repeat `ranks` along one covariate, with the others at the target's means.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.
    target : Population or None
        Gives the means of the other covariates. None only if there are none.
    better : {"higher", "lower"}
        Which direction of the outcome is good: "lower" for a hazard of death.
    covariate : str
        The covariate that is varied.
    values : array_like
        The means that it is given.
    of : {"treatments", "components"}, default "treatments"
        What is ranked.
    among : sequence of str, optional
        Rank only these. By default, all.
    reference : str, optional
        Treatments fall into sets whose members the data compare with each other. This one's set is
        ranked; by default, the largest.
    ecological : bool, default False
        Admit contrasts whose interaction rests on comparing aggregate trials.

    Returns
    -------
    DataFrame
        The summary at each ``value`` of the ``covariate``. Where nothing can be ranked, the rows
        stay, empty but for the reason.

    References
    ----------
    Salanti G, Ades AE, Ioannidis JPA (2011). Graphical methods and numerical summaries for
    presenting results from multiple-treatment meta-analysis: an overview and tutorial. Journal of
    Clinical Epidemiology 64, 163–171.

    Examples
    --------
    >>> curve = rank_curve(fit, clinic, "higher", "age", [50, 60])
    >>> curve.query("element == 'Placebo'")[["value", "median_rank"]].to_numpy().tolist()
    [[50.0, 4.0], [60.0, 4.0]]
    """
    points = (target or Population({})).along(fit.network.covariates, covariate, values)
    tables = [
        _ranks(fit, at, better, of, among, reference, ecological).summary for at in points.values()
    ]
    keys = [(covariate, value) for value in points]
    curve = pd.concat(tables, keys=keys, names=["covariate", "value", None])
    return curve.reset_index(["covariate", "value"]).reset_index(drop=True)


def rank_probabilities(losses: np.ndarray) -> np.ndarray:
    """Return each column's probability of each rank, the smallest loss first. Ties share ranks."""
    first, last = (rankdata(losses, method, axis=1) for method in ("min", "max"))
    share, places = 1 / (last - first + 1), range(1, losses.shape[1] + 1)
    return np.transpose([(share * ((first <= r) & (r <= last))).mean(axis=0) for r in places])


def _ranks(
    fit: Fit,
    target: Population | None,
    better: Better,
    of: Elements,
    among: Sequence[str] | None,
    reference: str | None,
    ecological: bool,
    baseline: str | None = None,
) -> Ranks:
    """Rank marginal effects if there is a baseline, and otherwise conditional ones."""
    if better not in ("higher", "lower"):
        raise InputError(f"better must be higher or lower, not {better}")
    if of == "treatments":
        draws, pairs = _effects(fit, target, baseline)
        screen = _comparable(fit, _admitted(pairs, ecological), _chosen(draws, among), reference)
    elif of != "components":
        raise InputError(f"of must be treatments or components, not {of}")
    elif reference is not None:
        raise InputError("components are ranked by their own effects, so take no reference")
    else:
        screen = component_effects(fit, target).set_index("component")
        draws = component_draws(fit, target)
        screen = _admitted(screen.loc[_chosen(draws, among)], ecological)
    screen["estimand"] = "marginal" if baseline else "conditional"
    if screen.ranked.sum() < 2:
        screen = screen.assign(note=screen.note.mask(screen.ranked, TOO_FEW), ranked=False)
        summary = screen.reindex(columns=[*METRICS, *screen]).rename_axis("element")
        return Ranks(summary.reset_index(), pd.DataFrame())
    losses = draws[screen.index[screen.ranked]] * (1 if better == "lower" else -1)
    return _summarised(losses, screen)


def _study_matching(fit: Fit, target: Population | None) -> str | None:
    """Return a published study whose population is the target. A linear link needs none."""
    network, evidence = fit.network, fit.estimability.evidence
    if not (target and network.covariates) or fit.design.link.linear:
        return None
    mean, sd = target.means(network.covariates), target.sds(network.covariates)
    sd = np.where(network.binary, np.sqrt(np.abs(mean * (1 - mean))), sd)
    return next(
        (study for study in evidence.aggregate if evidence.describes(study, mean, sd)), None
    )


def _effects(
    fit: Fit, target: Population | None, baseline: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each treatment's draws to be ranked, and whether each pair is estimable."""
    if baseline is None:
        draws, screen = linear_predictors(fit, target).T, fit.estimability.treatments(target)
    else:
        screen = marginal_screen(fit, target, baseline, "link")
        if baseline in fit.design.bases:
            draws = -restricted_means(fit, target, baseline, follow_up_end(fit, baseline))[:, 0]
        elif fit.network.kind.timed:
            draws = published_log_ratios(fit, target, baseline)
        else:
            draws = marginal_outcomes(fit, target, baseline, "link")
    pairs = pairwise(fit, np.asarray(draws), screen, False, None, 0.95).set_index(
        screen.index.names
    )
    screen.loc[pairs.index, ["estimable", "note"]] = pairs[["estimable", "note"]]
    return pd.DataFrame(np.transpose(draws), columns=fit.network.treatments), screen


def _chosen(draws: pd.DataFrame, among: Sequence[str] | None) -> list[str]:
    known = list(draws.columns)
    if among is None:
        return known
    if isinstance(among, str) or len(set(among)) < 2:
        raise InputError("among must list at least two elements")
    refuse([f"there is no {e} to rank, only {', '.join(known)}" for e in among if e not in known])
    return [name for name in known if name in among]


def _admitted(screen: pd.DataFrame, ecological: bool) -> pd.DataFrame:
    ranked = screen.estimable & (ecological | ~screen.ecological)
    return pd.DataFrame({"ranked": ranked, "note": screen.note})


def _comparable(
    fit: Fit, pairs: pd.DataFrame, names: list[str], reference: str | None
) -> pd.DataFrame:
    """Screen the treatments against the reference, or against a member of the largest set."""
    linked = pairs.ranked.unstack().loc[names]
    if reference is None:
        # Among equally large sets, the anchor's wins.
        candidates = sorted(names, key=lambda name: name != fit.network.anchor)
        reference = linked[candidates].sum().idxmax()
    fit.network.index(reference)
    screen = pairs.xs(reference, level="comparator").loc[names]
    for name in screen.index[~screen.ranked]:
        peers = [other for other in names if other != name and linked.loc[other, name]]
        apart = f"; it can be ranked with {', '.join(peers)}" if peers else ""
        screen.loc[name, "note"] = f"against {reference}, {screen.note[name]}{apart}"
    # Two arms without events may each beat the reference, and the prior alone order them.
    members = screen.index[screen.ranked]
    unordered = (pairs.note == PRIOR_ONLY).unstack().loc[members, members]
    for name in members[unordered.any(axis=1)]:
        screen.loc[name] = False, f"against {unordered.loc[name].idxmax()}, {PRIOR_ONLY}"
    return screen


def _summarised(losses: pd.DataFrame, screen: pd.DataFrame) -> Ranks:
    n = losses.shape[1]
    places = pd.RangeIndex(1, n + 1, name="rank")
    plain = pd.DataFrame(rank_probabilities(losses.to_numpy()), losses.columns, places)
    mean = (plain @ places.to_numpy()).sort_values(kind="stable")
    plain = plain.loc[mean.index].rename_axis("element")
    cumulative = plain.cumsum(axis=1).clip(upper=1)
    metrics = (n - mean) / (n - 1), plain[1], mean, (cumulative >= 0.5 - 1e-12).idxmax(axis=1)
    summary = pd.concat([pd.concat(metrics, axis=1, keys=METRICS), screen], axis=1)
    probabilities = pd.DataFrame({"probability": plain.stack(), "cumulative": cumulative.stack()})
    return Ranks(summary.rename_axis("element").reset_index(), probabilities.reset_index())
