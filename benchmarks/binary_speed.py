"""Time binary ML-NMR beside the plain baseline, in least bulk ESS per CPU second."""

import sys
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.baselines.binary import plain_fit
from benchmarks.baselines.compile import baseline_program
from benchmarks.binary_networks import effects, fresh_networks, product_fit
from benchmarks.timing import geometric_mean, least_bulk_ess, timed
from itclab.mlnmr.stan import program
from scripts.modifier_check.replicate import FREED


def measure(each: int, seed: int) -> pd.DataFrame:
    """Return a row for each fit. Reading and checking the tables counts for the product."""
    baseline_program("binary"), program()  # compilation is not timed
    rng = np.random.default_rng(seed)
    rows = []
    for factors, ipd, agd in fresh_networks(each, rng):
        for model, free in FREED.items():
            fit_seed = int(rng.integers(2**31))
            plain, plain_cpu = timed(partial(plain_fit, ipd, agd, free, fit_seed))
            fit, cpu = timed(partial(product_fit, ipd, agd, model, fit_seed))
            ess = np.fmin(least_bulk_ess(effects(fit)), fit.diagnostics.weight_ess)
            plain_ess = least_bulk_ess(plain)
            rows.append(
                {"studies": factors.studies, "model": model, "plain_cpu": plain_cpu}
                | {"plain_ess": plain_ess, "cpu": cpu, "ess": ess}
                | {"ratio": (ess / cpu) / (plain_ess / plain_cpu)}
            )
    return pd.DataFrame(rows)


def main(
    each: Annotated[int, typer.Option(help="Networks of each design.")] = 3,
    seed: Annotated[int | None, typer.Option(help="By default a new one.")] = None,
    published_cpu: Annotated[
        float | None, typer.Option(help="CPU seconds of a whole published run, as from `time`.")
    ] = None,
) -> None:
    """Print the ratios, as geometric means over fits."""
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    fits = measure(each, seed)
    table = fits.groupby(["studies", "model"], sort=False).agg(geometric_mean)
    table.to_markdown(sys.stdout, floatfmt=".4g")
    four_fits = len(FREED) * fits["plain_cpu"].mean()
    print(f"\n\nSeed {seed}: {geometric_mean(fits['ratio']):.1f} times the baseline")
    print(f"The baseline's four fits take {four_fits:.2f} CPU s")
    if published_cpu:
        share = published_cpu / PUBLISHED_REPLICATES / four_fits
        print(f"A published replicate, everything included, costs {share:.3f} of that")


# The original's count of four-model replicates. The quadrature arm adds cost but no count.
PUBLISHED_REPLICATES = 2240

if __name__ == "__main__":
    typer.run(main)
