"""How far an analysis's trials differ: in each direct comparison, and in each Bayesian fit."""

from contextlib import suppress

import numpy as np
import pandas as pd

from itclab.analysis.disclosure import FEWEST
from itclab.analysis.gaps.pooling import labelled_as_first
from itclab.analysis.results import NUMBERS, PREDICTION, Results
from itclab.data.network import Network
from itclab.errors import FitError, InputError
from itclab.methods.connectivity import comparisons
from itclab.methods.pooling.direct import PAIR, direct_comparisons
from itclab.methods.pooling.edges import study_edges
from itclab.methods.pooling.heterogeneity import typical_variance
from itclab.methods.pooling.linearisation import blocks_of, linearised
from itclab.mlnmr.posterior.summaries import tau_draws

TOO_SMALL = "an arm has too few patients to be shown"


def add_heterogeneity(results: Results) -> None:
    """Add each comparison's trials and their meta-analysis, and each posterior's tau and I²."""
    if (network := results.problem.network).anchored:
        if not network.kind.levels:  # a trial of several levels has no one crude contrast
            _add_direct(results)
        _add_posterior(results)


def _add_direct(results: Results) -> None:
    problem, settings = results.problem, results.problem.settings
    trials, pooled = direct_comparisons(
        problem.network,
        settings.link,
        settings.level,
        treatment_effects=settings.treatment_effects,
        reference=problem.reference,
    )
    if not settings.export.patients:
        _hide_tiny_arms(problem.network, trials, pooled)
    if problem.patients_vary:
        trials, pooled = map(labelled_as_first, (trials, pooled))
    elif count := len(problem.imputations):  # all give the same, as no covariate is used
        trials, pooled = (table.assign(imputations=count) for table in (trials, pooled))
    results.add("direct_trials", trials)
    results.add("direct_comparisons", pooled)


def _add_posterior(results: Results) -> None:
    settings = results.problem.settings
    random = results.fits if results.treatment_effects == "random" else results.other_fits
    taus = {method: tau_draws(fit) for method, fit in random.items() if method in settings.methods}
    variance = _sampling_variance(results) if taus else np.nan
    for method, tau in taus.items():
        if tau is not None:
            row = _summary("tau", tau, settings.level)
            row |= _summary("i2", tau**2 / (tau**2 + variance), settings.level)
            results.add("posterior_heterogeneity", pd.DataFrame([row]), method=method)


def _hide_tiny_arms(network: Network, trials: pd.DataFrame, pooled: pd.DataFrame) -> None:
    """Withhold the contrasts from which a patient's own outcome could be worked out."""
    few = {arm.label for arm in network.patient_arms if arm.n < FEWEST}
    rows = list(zip(trials.study, trials.treatment, trials.comparator, strict=True))
    tiny = [(study, a, b) for study, a, b in rows if {(study, a), (study, b)} & few]
    pairs = {row[1:] for row in tiny}
    for table, hidden in (
        (trials, [row in tiny for row in rows]),
        (pooled, [pair in pairs for pair in pooled[PAIR].itertuples(index=False)]),
    ):
        if any(hidden):
            table.loc[hidden, table.columns.intersection([*NUMBERS, *PREDICTION])] = np.nan
            table.loc[hidden, "note"] = TOO_SMALL


def _sampling_variance(results: Results) -> float:
    """Return a typical trial's, or NaN if no comparison is repeated or some trial gives none."""
    with suppress(InputError, FitError):
        network = results.problem.network.informative()
        edges = study_edges(network, network.kind.link(results.problem.settings.link).name, {})
        x = comparisons(network) @ network.composition.to_numpy()
        if (blocks := blocks_of(x, linearised(x, edges, None))).df:
            return typical_variance(blocks)
    return np.nan


def _summary(name: str, draws: np.ndarray, level: float) -> dict[str, float]:
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return {name: draws.mean(), f"{name}_lower": lower, f"{name}_upper": upper}
