"""Coverage and width of the Bayesian model's intervals, and of other priors on tau.

Run ``python -m benchmarks.coverage_bayesian [replicates] [part of a scenario's name]``.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.coverage_pooling import Scenario, scenarios
from itclab.errors import InputError
from itclab.mlnmr.effects import conditional_effects
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.predict import linear_predictors
from itclab.mlnmr.settings import Model, Sampler

# Each has a lighter tail than the default, so reweighting the default's draws gives its interval.
RIVALS = {
    "half-normal(0.5)": stats.halfnorm(scale=0.5),
    "half-normal(1)": stats.halfnorm(scale=1),
    "half-t4(1)": stats.t(4, scale=1),
}
# More draws would steady each interval, but not change their average coverage.
SAMPLER = Sampler(draws=1000)


def performance(scenario: Scenario, replicates: int, seed: int) -> pd.DataFrame:
    """Return ``coverage`` and median ``width`` by prior and comparator, over ``n`` intervals."""
    rng, rows = np.random.default_rng(seed), []
    for replicate in range(replicates):
        model = Model(link=scenario.link, treatment_effects=scenario.model)
        try:
            fit = fit_mlnmr(scenario.draw(rng), model, SAMPLER, seed=replicate)
        except InputError:  # no trial has an event
            continue
        effects = conditional_effects(fit).set_index(["treatment", "comparator"])
        for against, truth in scenario.truth.items():
            if effects.estimable["A", against]:
                limits = {"default": effects.loc[("A", against), ["lower", "upper"]]}
                for prior, (lower, upper) in (limits | _rivals(fit, against)).items():
                    rows.append((prior, against, lower < truth < upper, upper - lower))
    table = pd.DataFrame(rows, columns=["prior", "against", "covered", "width"])
    return table.groupby(["prior", "against"], sort=False).agg(
        n=("covered", "size"), coverage=("covered", "mean"), width=("width", "median")
    )


def _rivals(fit: Fit, against: str) -> dict[str, np.ndarray]:
    if fit.network.outcome != "binary" or "tau" not in fit.draws:
        return {}
    tau, levels, own = fit.draws.tau, linear_predictors(fit), fit.design.scales[0]
    default = stats.t(own.df, scale=own.prior).pdf(tau)
    draws, shares = levels["A"] - levels[against], [0.025, 0.975]
    return {
        name: np.quantile(draws, shares, weights=rival.pdf(tau) / default, method="inverted_cdf")
        for name, rival in RIVALS.items()
    }


def main(replicates: str = "400", *wanted: str) -> None:
    """Print a line for each scenario. A against C is direct, and A against B indirect."""
    for seed, scenario in enumerate(scenarios()):
        if any(part in scenario.name for part in wanted or [""]):
            cells = [
                f"{' '.join(row.Index)}: {row.coverage:.1%} {row.width:.2f} ({row.n})"
                for row in performance(scenario, int(replicates), seed).itertuples()
            ]
            print(scenario.name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
