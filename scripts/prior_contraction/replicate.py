"""A scenario's information summaries and coverage. Nothing is random."""

import numpy as np

from itclab.information.coverage import exact_coverage
from itclab.information.diagnostics import contraction, effective_rank, identified, target_ratio
from itclab.study.replicate import Replicate
from scripts.prior_contraction.network import TARGET, Trials, prior_sds, trials
from scripts.prior_contraction.settings import DataFactors, Design


def generate(design: Design, factors: DataFactors, rng: np.random.Generator) -> Trials:
    """Give the design itself, in place of data."""
    return trials(design, factors)


def analyse(replicate: Replicate) -> list[dict[str, float]]:
    """Give the scenario's one row."""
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
