"""Compare the default sampler with long runs of plain NUTS, coefficient by coefficient."""

import sys
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from arviz_stats.base import array_stats

from benchmarks.baselines.binary import reference_fit
from benchmarks.binary_networks import effects, fresh_networks, product_fit
from scripts.modifier_check.replicate import FREED


def compare(chains: np.ndarray, reference: np.ndarray) -> pd.DataFrame:
    """Return, for each coefficient, how two samples differ in centre and in spread."""
    errors = [array_stats.mcse(sample, 0, 1, method="mean") for sample in (chains, reference)]
    ours, theirs = (sample.reshape(-1, sample.shape[2]) for sample in (chains, reference))
    lower, upper = np.quantile(ours, [0.025, 0.975], axis=0)
    return pd.DataFrame(
        {
            "z": (ours.mean(axis=0) - theirs.mean(axis=0)) / np.hypot(*errors),
            "sd_ratio": ours.std(axis=0) / theirs.std(axis=0),
            "mass_within_limits": ((theirs > lower) & (theirs < upper)).mean(axis=0),
        }
    )


def main(
    each: Annotated[int, typer.Option(help="Networks of each design.")] = 2,
    draws: Annotated[int, typer.Option(help="Draws of each reference run.")] = 8000,
    seed: Annotated[int | None, typer.Option(help="By default a new one.")] = None,
) -> None:
    """Print the agreement for each model. Errors are from the spread between fits."""
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    rng = np.random.default_rng(seed)
    fits = []
    for _, ipd, agd in fresh_networks(each, rng):
        for model, free in FREED.items():
            fit_seed = int(rng.integers(2**31))
            fit = product_fit(ipd, agd, model, fit_seed)
            rows = compare(effects(fit), reference_fit(ipd, agd, free, fit_seed, draws))
            weak = ["[C" in name for name in fit.design.names[-len(rows) :]]
            fits.append(rows.assign(model=model, fit=len(fits), weak=weak))
    rows = pd.concat(fits)
    groups = {**dict(list(rows.groupby("model"))), "C's own terms": rows[rows.weak], "all": rows}
    table = pd.DataFrame({name: _summary(group) for name, group in groups.items()}).T
    table.to_markdown(sys.stdout, floatfmt=".4f")
    print(f"\n\nSeed {seed}, {len(fits)} fits")


def _summary(rows: pd.DataFrame) -> dict[str, float]:
    by_fit = rows.groupby("fit")[["sd_ratio", "mass_within_limits"]].mean()
    return {
        "RMS z of means": np.sqrt((rows.z**2).mean()),
        "largest z": rows.z.abs().max(),
        "SD ratio": by_fit.sd_ratio.mean(),
        "its SE": by_fit.sd_ratio.sem(),
        "mass within 95% limits": by_fit.mass_within_limits.mean(),
        "that SE": by_fit.mass_within_limits.sem(),
    }


if __name__ == "__main__":
    typer.run(main)
