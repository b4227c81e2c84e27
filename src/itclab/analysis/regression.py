"""Meta-regression in an analysis: the model, its targets, and the cautions that go with them."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from itclab.analysis.problem import Target
from itclab.analysis.results import Results
from itclab.analysis.settings import Analysis
from itclab.data.moderators import with_trial_means
from itclab.data.network import Network
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.moderation import RISK
from itclab.mlnmr.regression import moderator_slopes, regression_lines, trial_effects
from itclab.mlnmr.settings import Model

ROUNDING = 1e-9  # of a moderator's range


def nma_of(settings: Analysis, network: Network, model: Model) -> tuple[Network, Model]:
    """Return the network and the model of ``nma``, in which only moderators have interactions."""
    moderated = settings.moderators or settings.baseline_risk
    update = {
        "moderators": settings.moderators,
        "baseline_risk": settings.baseline_risk,
        "interactions": model.interactions if moderated else "independent",
    }
    network = with_trial_means(network, settings.moderators)
    return network.unadjusted(), model.model_copy(update=update)


def fit_in(fit: Fit, target: Target | None) -> Fit:
    """Return the fit at a target's values of its moderators, if it has any."""
    if target is None or not fit.design.moderators.names:
        return fit
    return fit.at(values_in(fit, target), study=target.study)


def values_in(fit: Fit, target: Target) -> dict[str, float | str]:
    """Return the values that a target gives of the fit's moderators, or its covariates' means."""
    names, summaries = fit.design.moderators.names, target.population.summaries
    known: dict[str, float | str | None] = {name: summaries.get(f"{name}_mean") for name in names}
    known |= {**target.moderators, RISK: target.baseline_risk}
    return {name: x for name in names if (x := known[name]) is not None}


def cautions(fit: Fit, target: Target | None) -> Iterator[str]:
    """Say which moderators are at their mean for want of a value, and which beyond the trials."""
    moderators, link = fit.design.moderators, fit.design.link
    values = values_in(fit, target) if target else {}
    study = target.study if target else None
    shows_risk = study in {*compress(fit.network.studies, moderators.seen)}
    for name in moderators.names:
        if study and name not in values and (name != RISK or shows_risk):
            continue
        if name in moderators.levels:
            if name not in values:
                yield f"at the trials' mix of {name}"
        else:
            x = moderators.trials[:, moderators.columns.index(name)]
            summary = np.array([x.min(), x.mean(), x.max()])
            low, mean, high = link.inverse(summary) if name == RISK else summary
            shown, room = name.replace(RISK, "baseline risk"), ROUNDING * (high - low)
            if name not in values:
                yield f"at the trials' mean {shown}, {mean:.4g}"
            elif not low - room <= float(values[name]) <= high + room:
                yield (
                    f"extrapolated: {shown} {values[name]:.4g} is outside the trials' range, "
                    f"{low:.4g} to {high:.4g}"
                )


def add_regression(results: Results, fit: Fit) -> None:
    """Add the slopes, the trials beside the fitted lines, and what the reader must know."""
    problem, level = results.problem, results.problem.settings.level
    results.add("slopes", moderator_slopes(fit, problem.reference, level), method="nma")
    trials = trial_effects(fit, fit.design.model.baseline_risk or problem.reference)
    results.add("moderator_trials", trials, method="nma")
    results.add("moderator_lines", regression_lines(fit, trials, level), method="nma")
    for name, target in problem.targets.items():
        for caution in cautions(fit, target):
            results.remark("nma", name, "population", f"the effects are {caution}")
    if studies := fit.design.moderators.borrowers:
        text = (
            f"the risk under {fit.design.model.baseline_risk} is not shown by "
            f"{', '.join(studies)}, where it is taken to be unknown, and like the other trials'"
        )
        results.remark("nma", "", "method", text)
