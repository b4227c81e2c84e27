"""Bucher's method, MAIC and both STCs, with standard errors, on a batch of replicates."""

from collections.abc import Iterator

import numpy as np
import yaml

from benchmarks.baselines.target_scoring import plain_estimates
from benchmarks.rows import Row
from benchmarks.timing import warm
from itclab.resources import REPOSITORY
from scripts.target_scoring.replicate import BLOCK, estimate, generate
from scripts.target_scoring.settings import DataFactors, Design

# The second stage has most to do where the target is not the BC population.
FACTORS = DataFactors(target_mean=1.2, b_modification=0.6)


def estimators(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Time the study's own batch, in trials of more and more patients."""
    given = yaml.safe_load((REPOSITORY / "config/target_scoring.yaml").read_text())["design"]
    design = Design(**given | {"arm_size": scale * given["arm_size"]})
    trials = [generate(design, FACTORS, rng) for _ in range(BLOCK)]
    size = f"{BLOCK} trials of {2 * design.arm_size:,}"
    row, effects = Row.of("Bucher, MAIC and STC", size, lambda: estimate(design, FACTORS, trials))
    plain = warm(lambda: [plain_estimates(design, FACTORS, each, with_se=True) for each in trials])
    row.beside("statsmodels", plain, np.transpose(list(effects.values())), 1e-5)
    yield row
