"""Time the batched Bucher, MAIC and STC estimators beside a loop over statsmodels and SciPy."""

from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
import yaml

from benchmarks.baselines.target_scoring import plain_estimates
from benchmarks.timing import timed
from scripts.target_scoring.replicate import BLOCK, estimate, generate
from scripts.target_scoring.settings import DataFactors, Design

CONFIG = Path(__file__).parents[1] / "config/target_scoring.yaml"
# The second stage has most to do where the target is not the BC population.
FACTORS = DataFactors(target_mean=1.2, b_modification=0.6)
TOLERANCE = 1e-5


def measure(design: Design, rng: np.random.Generator) -> dict[str, float]:
    """Time each on one batch of new data, in CPU ms a replicate. Drawing the data is not timed."""
    trials = [generate(design, FACTORS, rng) for _ in range(BLOCK)]
    plain = partial(plain_estimates, design, FACTORS)
    expected, plain_cpu = timed(lambda: [plain(each, with_se=True) for each in trials])
    _, bare_cpu = timed(lambda: [plain(each, with_se=False) for each in trials])
    effects, cpu = timed(lambda: estimate(design, FACTORS, trials))
    found = np.transpose(list(effects.values()))
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE, equal_nan=False)
    return {
        "plain_ms": 1000 * plain_cpu / BLOCK,
        "bare_ms": 1000 * bare_cpu / BLOCK,
        "ms": 1000 * cpu / BLOCK,
        "difference": np.abs(found - expected).max(),
    }


def main(
    batches: Annotated[int, typer.Option(min=1, help=f"Of {BLOCK} replicates each.")] = 20,
    seed: Annotated[int | None, typer.Option(help="By default a new one.")] = None,
) -> None:
    """Print the times and their ratios, or fail if estimates or standard errors differ."""
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    rng = np.random.default_rng(seed)
    design = Design(**yaml.safe_load(CONFIG.read_text())["design"])
    runs = pd.DataFrame([measure(design, rng) for _ in range(batches)])
    plain, bare, batched = runs[["plain_ms", "bare_ms", "ms"]].mean()
    print(f"Seed {seed}: a replicate takes {batched:.3f} CPU ms with standard errors")
    print(f"{plain / batched:.1f} times the baseline with standard errors ({plain:.3f} ms)")
    print(f"{bare / batched:.1f} times the baseline without them ({bare:.3f} ms)")
    print(f"The answers differ by at most {runs['difference'].max():.1e}")


if __name__ == "__main__":
    typer.run(main)
