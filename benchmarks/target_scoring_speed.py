"""Time the batched Bucher, MAIC and STC estimators beside a loop over statsmodels and SciPy."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
import yaml

from benchmarks.baselines.target_scoring import plain_estimates
from benchmarks.timing import timed
from itclab.study.simulate import BATCH_SIZE
from scripts.target_scoring.replicate import estimate, generate
from scripts.target_scoring.settings import DataFactors, Design

CONFIG = Path(__file__).parents[1] / "config/target_scoring.yaml"
# The second stage has most to do where the target is not the BC population.
FACTORS = DataFactors(target_mean=1.2, b_modification=0.6)
TOLERANCE = 1e-5


def measure(design: Design, rng: np.random.Generator) -> dict[str, float]:
    """Time both on one batch of new data, in CPU ms a replicate. Drawing the data is not timed."""
    trials = [generate(design, FACTORS, rng) for _ in range(BATCH_SIZE)]
    plain, plain_cpu = timed(lambda: [plain_estimates(design, FACTORS, each) for each in trials])
    effects, cpu = timed(lambda: estimate(design, FACTORS, trials))
    expected = pd.DataFrame(plain)
    found = pd.DataFrame({method: effects[method].estimate for method in expected})
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE, equal_nan=False)
    return {
        "plain_ms": 1000 * plain_cpu / BATCH_SIZE,
        "ms": 1000 * cpu / BATCH_SIZE,
        "difference": np.abs(found - expected).to_numpy().max(),
    }


def main(
    batches: Annotated[int, typer.Option(min=1, help=f"Of {BATCH_SIZE} replicates each.")] = 3,
    seed: Annotated[int | None, typer.Option(help="By default a new one.")] = None,
) -> None:
    """Print both times and their ratio, or fail if the estimates differ."""
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    rng = np.random.default_rng(seed)
    design = Design(**yaml.safe_load(CONFIG.read_text())["design"])
    runs = pd.DataFrame([measure(design, rng) for _ in range(batches)])
    plain, batched = runs["plain_ms"].mean(), runs["ms"].mean()
    print(f"Seed {seed}: {plain / batched:.1f} times the baseline")
    print(f"A replicate takes {batched:.3f} CPU ms with standard errors")
    print(f"The baseline takes {plain:.3f} CPU ms without them")
    print(f"The estimates differ by at most {runs['difference'].max():.1e}")


if __name__ == "__main__":
    typer.run(main)
