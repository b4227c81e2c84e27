"""A scenario is one analysis of the network, and its rows carry that analysis's tables."""

import numpy as np
import pandas as pd

from itclab.methods.bridge import Bridge, fit_bridge
from itclab.methods.component import component_maic, component_stc
from itclab.mlnmr.bands import observed_survival
from itclab.study.carried import as_rows
from itclab.study.replicate import Replicate
from scripts.survival_bridge.oracle import oracle
from scripts.survival_bridge.posterior import posterior_tables
from scripts.survival_bridge.settings import DataFactors, Design
from scripts.survival_bridge.trials import Tables, at, draw_tables, network_of, paper_tables


def generate(design: Design, factors: DataFactors, rng: np.random.Generator) -> Tables:
    """Give the paper's data, or a new network. Every fit of a run gets the same one."""
    return paper_tables() if design.data == "paper" else draw_tables(design, rng)


def analyse(replicate: Replicate) -> list[dict[str, str]]:
    """Run the scenario's fit."""
    design, fit = replicate.design, replicate.analysis.fit
    network, target, seed = network_of(replicate.data), at(design.target), replicate.seed(fit)
    match fit:
        case "description":
            tables = replicate.data | {
                "contrasts": _unadjusted(fit_bridge(network), design),
                "kaplan_meier": observed_survival(network),
            }
        case "stc":
            stc = component_stc(network, target, allow_unadjusted_edges=True)
            tables = _bridge_tables(stc, design)
        case "maic":
            maic = component_maic(
                network,
                target,
                allow_unadjusted_edges=True,
                resamples=design.resamples,
                small_sample=design.small_sample,
                seed=seed,
            )
            weights = [{"study": study} | own.diagnostics for study, own in maic.weighting.items()]
            tables = _bridge_tables(maic, design) | {"weights": pd.DataFrame(weights)}
        case "oracle":
            tables = {"oracle": oracle(design, replicate.rng(fit))}
        case _:
            tables = posterior_tables(network, fit, design, seed)
    return as_rows(tables)


def _unadjusted(bridge: Bridge, design: Design) -> pd.DataFrame:
    """Give each trial's Cox contrast, of the second arm in its design against the first."""
    edges = bridge.edges[["study", "treatment", "comparator", "estimate", "se", "ipd"]]
    flipped = edges.assign(
        treatment=edges.comparator, comparator=edges.treatment, estimate=-edges.estimate
    )
    controls = edges.study.map({name: trial.arms[0] for name, trial in design.trials.items()})
    return edges.mask(edges.treatment == controls, flipped, axis=0)


def _bridge_tables(bridge: Bridge, design: Design) -> Tables:
    return {
        "effects": bridge.effects(interval=design.interval),
        "influence": bridge.influence(design.treatment, design.influence_comparator),
        "statistics": pd.DataFrame([bridge.statistics]),
    }
