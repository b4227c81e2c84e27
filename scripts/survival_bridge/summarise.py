"""From the tables that the fits carry to the study's quantities."""

import numpy as np
import pandas as pd

from itclab.errors import refuse
from itclab.study.carried import as_tables
from itclab.study.results import Results
from scripts.survival_bridge import estimates, evidence
from scripts.survival_bridge.models import models
from scripts.survival_bridge.oracle import shortcut
from scripts.survival_bridge.settings import FITS, PRIMARY, TWO_STAGE, Design, Summary
from scripts.survival_bridge.trials import Tables, true_effect


def summarise(rows: pd.DataFrame, design: Design, summary: Summary) -> Results:
    """Name every number of the paper, and keep each fit's tables as ``<fit>_<table>``."""
    _check(rows)
    fits = {str(fit): as_tables(own) for fit, own in rows.groupby("fit")}
    results = Results()
    for quantity, value in shortcut(summary.shortcut_hazards, summary.shortcut_follow_up).items():
        results.add("shortcut", value, quantity=quantity)
    evidence.describe(results, fits["description"], design)
    for method in TWO_STAGE:
        estimates.two_stage(results, method, fits[method], design)
    for model in models(design):
        estimates.posterior(results, model, fits[model], design)
    estimates.primary(results, fits[PRIMARY], design)
    estimates.comparisons(results, {model: fits[model]["pointwise"] for model in models(design)})
    estimates.priors(results, models(design)[PRIMARY].priors)
    _oracle(results, fits["oracle"], design)
    results.tables |= {
        f"{fit}_{name}": table for fit, tables in fits.items() for name, table in tables.items()
    }
    return results


def _oracle(results: Results, tables: Tables, design: Design) -> None:
    oracle = tables["oracle"].set_index("estimand")
    for estimand, row in oracle.iterrows():
        results.add("oracle", row.estimate, row.se, quantity=estimand)
    control, treated = (true_effect(design.truth, a, design.target) for a in design.oracle_arms)
    results.add("oracle", treated - control, quantity="truth")
    ratio = np.abs(oracle.estimate.marginal / oracle.estimate.conditional)
    results.add("oracle", 100 * (1 - ratio), quantity="attenuation_percent")


def _check(rows: pd.DataFrame) -> None:
    """Refuse to write about fits that are not there: one network has nothing to average over."""
    failed = rows[rows.failure.notna()]
    problems = [f"the fit {row.fit} failed: {row.failure}" for row in failed.itertuples()]
    problems += [f"the paper needs the fit {fit}" for fit in FITS if fit not in set(rows.fit)]
    if rows.arm.nunique() > 1 or rows.replicate.max() > 1:
        problems.append("the paper describes one network, so takes one arm of one replicate")
    refuse(problems)
