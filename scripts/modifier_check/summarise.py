"""Every quantity and table of the study, from one row a fit."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from itclab.errors import refuse
from itclab.study.results import Results
from scripts.modifier_check import detection, gate, holdout, machinery, resolution, strategies
from scripts.modifier_check.checks import CELL, check_networks, with_weights
from scripts.modifier_check.full_prior import ARM, full_prior
from scripts.modifier_check.settings import Design, Summary
from scripts.modifier_check.tables import tables
from scripts.modifier_check.truth import material_drift, true_risk_difference


def summarise(rows: pd.DataFrame, design: Design, summary: Summary) -> Results:
    """Run every analysis. The arms other than the registered one are optional."""
    # Set apart first, so that no published key counts the extension's fits.
    extension, rows = rows[rows.arm == ARM], rows[rows.arm != ARM]
    _check_arms(rows)
    networks = check_networks(rows, design, summary)
    arm = dict(list(networks.groupby("arm")))
    registered = with_weights(arm["registered"], summary)
    grid = networks[networks.arm.isin(["registered", "boundary"])]

    results = Results()
    _exact(results, networks, design, summary)
    machinery.fit_counts(results, rows)
    _registered(results, registered, design, summary)
    detection.fire_rates(results, grid, summary)
    detection.violation_ranking(results, grid)
    machinery.convergence(results, grid)
    machinery.correlation(results, grid, design)
    if "boundary" in arm:
        gate.boundary_errors(results, arm["boundary"], design)
    if "prior" in arm:
        same_cells = registered[registered.cell.isin(arm["prior"].cell)]
        analysis = partial(resolution.prior_sensitivity, summary=summary)
        results.add_bootstrapped(
            analysis, pd.concat([same_cells, arm["prior"]]), ["prior_sd", "cell"]
        )
    if "quadrature" in arm:
        changes = machinery.quadrature_changes(arm["quadrature"], summary)
        analysis = partial(machinery.quadrature, summary=summary)
        results.add_bootstrapped(analysis, changes, ["versus", *CELL])
    if len(extension):
        full_prior(results, extension, registered, design, summary)
    results.tables |= tables(results, networks, design, summary)
    return results


def _registered(results: Results, networks: pd.DataFrame, design: Design, summary: Summary) -> None:
    """Run the analyses that use the registered arm alone."""
    for analysis in (
        partial(resolution.resolution, design=design, summary=summary),
        partial(detection.disagreement_errors, summary=summary),
        partial(gate.gate_error, design=design, summary=summary),
        partial(holdout.holdout, design=design),
    ):
        results.add_bootstrapped(analysis, networks, ["cell"])
    resolution.sharpest_network(results, networks, design, summary)
    resolution.contraction_claim(results, networks, summary)
    detection.affirmations(results, networks)
    detection.agreement(results, networks, summary)
    detection.error_ranking(results, networks, design)
    gate.gate(results, networks, design, summary)
    gate.null_errors(results, networks, design)
    strategies.accuracy(results, networks, design)
    strategies.comparisons(results, networks, design)
    strategies.decision_curve(results, networks, design, summary)
    results.add("converged_count", networks.converged.sum())


def _exact(results: Results, networks: pd.DataFrame, design: Design, summary: Summary) -> None:
    """Add what follows from the design, with no simulation."""
    epsilon = material_drift(design)
    results.add("epsilon", epsilon)
    results.add("affirm_sd_needed", resolution.affirm_sd_needed(design, summary))
    for drift in sorted(set(networks.drift)):
        results.add("drift_in_epsilons", drift / epsilon, drift=drift)
        for s in design.displacements:
            truth = true_risk_difference(design, drift, s)
            results.add("true_risk_difference", truth, drift=drift, displacement=s)
    registered_sd = networks.prior_sd[networks.arm == "registered"].iloc[0]
    for factors in [{}, *({"prior_sd": sd} for sd in sorted(set(networks.prior_sd)))]:
        contrast_sd = np.sqrt(2) * factors.get("prior_sd", registered_sd)
        beyond = 2 * ndtr(-epsilon / contrast_sd)
        results.add("prior_contrast_sd", contrast_sd, **factors)
        results.add("prior_prob_beyond_epsilon", beyond, **factors)
        results.add("prior_prob_within_epsilon", 1 - beyond, **factors)


def _check_arms(rows: pd.DataFrame) -> None:
    """Refuse a design that the analyses would misread."""
    registered = rows[rows.arm == "registered"]
    grid = rows[rows.arm.isin(["registered", "boundary"])]
    rules = set(rows.integration[rows.arm == "quadrature"])
    faults = {
        "arms.registered needs drift 0 and a drift above it": (
            not (registered.drift == 0).any() or not (registered.drift > 0).any()
        ),
        "arms.registered and arms.boundary need all four models": (grid.models != "all").any(),
        "arms.registered and arms.boundary need one prior_sd and one integration between them": (
            grid[["prior_sd", "integration"]].nunique().max() > 1
        ),
        f"arms.quadrature needs the integration {machinery.REFERENCE_RULE} and another": (
            rules and not rules > {machinery.REFERENCE_RULE}
        ),
    }
    refuse([problem for problem, found in faults.items() if found])
