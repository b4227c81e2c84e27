"""A scenario's information summaries and coverage or, if it is simulated, one real posterior."""

from typing import Any

import numpy as np

from itclab.data.network import Network
from itclab.information.coverage import exact_coverage
from itclab.information.diagnostics import contraction, effective_rank, identified, target_ratio
from itclab.study.replicate import Replicate
from scripts.prior_contraction.network import TARGET, Trials, prior_sds, trials
from scripts.prior_contraction.sampling import sample_posterior, simulate_network
from scripts.prior_contraction.settings import DataFactors, Design


def generate(design: Design, factors: DataFactors, rng: np.random.Generator) -> Trials | Network:
    """Give simulated data, or the design itself in their place."""
    layout = trials(design, factors)
    return simulate_network(layout, rng) if factors.simulated else layout


def analyse(replicate: Replicate) -> list[dict[str, Any]]:
    """Give the replicate's one row."""
    if replicate.factors.simulated:
        return [sample_posterior(replicate)]
    network, design = replicate.data, replicate.design
    information = network.information(design.nodes)
    prior_sd = prior_sds(design, replicate.analysis.prior_sd)
    interval = exact_coverage(
        information, prior_sd, TARGET, network.coefficients, network.departure, design.level
    )
    row = {
        "contraction": contraction(information, prior_sd, TARGET),
        "target_ratio": target_ratio(information, prior_sd, TARGET),
        "eff_rank": effective_rank(information, prior_sd),
        "rank_screen": identified(information, TARGET),
    }
    return [{name: float(value) for name, value in (row | interval._asdict()).items()}]
