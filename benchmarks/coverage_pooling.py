"""Coverage, width and bias of Bucher's comparison and the bridge, with their default settings.

Run ``python -m benchmarks.coverage_pooling [replicates] [part of a scenario's name] [method]``.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.anchored import bucher
from itclab.methods.bridge import fit_bridge
from itclab.numerics.links import LINKS


@dataclass(frozen=True)
class Scenario:
    """A way to draw networks, and the true effect of A against each comparator in them."""

    name: str
    draw: Callable[[np.random.Generator], Network]
    truth: dict[str, float]
    link: str | None = None
    model: str | None = None


def arms(treatments: list[str]) -> pd.DataFrame:
    """Label a trial of each treatment against C."""
    studies = np.repeat([f"S{i}" for i in range(len(treatments))], 2)
    return pd.DataFrame({"study": studies, "treatment": [x for t in treatments for x in (t, "C")]})


def heterogeneous(outcome: str, trials: int, tau: float, rng: np.random.Generator) -> Network:
    """Draw trials of A against C, worth 0.5, and one of B against C, worth 0.2."""
    effects = rng.normal([0.5] * trials + [0.2], tau)
    n = np.repeat(rng.integers(50, 400, trials + 1), 2)
    eta = (rng.normal(-0.7, 0.3, (trials + 1, 1)) + np.outer(effects, [0.5, -0.5])).ravel()
    table = arms(["A"] * trials + ["B"]).assign(n=n)
    if outcome == "binary":
        return Network(
            outcome, agd=table.assign(events=rng.binomial(n, LINKS["logit"].inverse(eta)))
        )
    return Network(outcome, agd=table.assign(mean=rng.normal(eta, n**-0.5), se=n**-0.5))


def rare(
    outcome: str,
    link: str,
    risk: float,
    effect: float,
    sizes: tuple[int, int],
    tau: float,
    rng: np.random.Generator,
    trials: int = 40,
) -> Network:
    """Draw trials of A against C, in which C has about this risk."""
    spread = np.outer(rng.normal(0, tau, trials), [0.5, -0.5])
    eta = (
        LINKS[link].forward(risk * rng.uniform(0.5, 1.5, (trials, 1)))
        + spread
        + np.array([effect, 0])
    )
    mean, n, table = LINKS[link].inverse(eta.ravel()), np.tile(sizes, trials), arms(["A"] * trials)
    if outcome == "binary":
        return Network(outcome, agd=table.assign(events=rng.binomial(n, mean), n=n))
    if outcome == "count":
        return Network(outcome, agd=table.assign(events=rng.poisson(n * mean), exposure=n))
    time = rng.exponential(1 / np.repeat(mean, n))
    patients = table.loc[table.index.repeat(n)].reset_index(drop=True)
    return Network(outcome, agd=patients.assign(time=np.minimum(time, 1), status=1 * (time < 1)))


def overdispersed(dispersion: float, rng: np.random.Generator, n: int = 300) -> Network:
    """Draw our trial of A, worth -0.5, and a published one of B, worth -0.2."""
    exposure = rng.uniform(0.5, 1.5, (4, n))
    frailty = rng.gamma(1 / dispersion, dispersion, (4, n)) if dispersion else 1
    counts = rng.poisson(exposure * frailty * 1.5 * np.exp([[-0.5], [0], [-0.2], [0]]))
    labels = arms(["A", "B"])
    ipd = labels.loc[np.repeat([0, 1], n)].reset_index(drop=True)
    ipd = ipd.assign(outcome=counts[:2].ravel(), exposure=exposure[:2].ravel())
    agd = labels[2:].assign(events=counts[2:].sum(axis=1), exposure=exposure[2:].sum(axis=1), n=n)
    return Network("count", ipd=ipd, agd=agd)


def scenarios() -> Iterator[Scenario]:
    """List the scenarios of the table in docs/pooling.md."""
    for outcome, trials, tau in product(("binary", "continuous"), (2, 5, 20), (0, 0.3, 0.8)):
        draw = partial(heterogeneous, outcome, trials, tau)
        yield Scenario(f"{outcome}, {trials} trials, tau {tau}", draw, {"C": 0.5, "B": 0.3})
    for risk, ratio in product((0.001, 0.01), (1, 0.5, 0.2, 3)):
        for sizes, model in ((200, 200), None), ((300, 100), None), ((300, 100), "fixed"):
            draw = partial(rare, "binary", "logit", risk, np.log(ratio), sizes, 0)
            name = f"rare, risk {risk}, ratio {ratio}, arms {sizes}, {model or 'default'}"
            yield Scenario(name, draw, {"C": np.log(ratio)}, model=model)
    for outcome, link, risk, effect, sizes, tau in [
        ("binary", "logit", 0.01, -0.7, (200, 200), 0.8),
        ("binary", "logit", 0.3, 1.6, (8, 8), 0),
        ("binary", "probit", 0.002, -0.3, (300, 100), 0),
        ("binary", "cloglog", 0.002, -0.7, (300, 100), 0),
        ("count", "log", 0.002, -1.6, (300, 100), 0),
        ("survival", "log", 0.01, -1.6, (60, 30), 0),
    ]:
        name = f"other, {outcome}, {link}, risk {risk}, effect {effect}, arms {sizes}, tau {tau}"
        yield Scenario(
            name, partial(rare, outcome, link, risk, effect, sizes, tau), {"C": effect}, link
        )
    for k in 0, 1, 3:
        yield Scenario(f"counts, dispersion {k}", partial(overdispersed, k), {"C": -0.5, "B": -0.3})


METHODS: dict[str, Callable[[Network, Scenario], pd.DataFrame]] = {
    "bucher": lambda network, s: bucher(network, s.link, treatment_effects=s.model),
    "bridge": lambda network, s: fit_bridge(network, s.model, link=s.link).effects(),
}


def performance(
    scenario: Scenario, replicates: int, seed: int, methods: tuple[str, ...] = ()
) -> pd.DataFrame:
    """Return ``coverage``, median ``width`` and ``bias``, over the ``n`` networks with events."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(replicates):
        network = scenario.draw(rng)
        try:
            network.informative()
        except InputError:
            continue
        for method in methods or METHODS:
            for row in METHODS[method](network, scenario).itertuples():
                if (
                    row.treatment == "A"
                    and (truth := scenario.truth.get(row.comparator)) is not None
                ):
                    found = (
                        row.lower < truth < row.upper,
                        row.upper - row.lower,
                        row.estimate - truth,
                    )
                    rows.append((method, row.comparator, *found))
    table = pd.DataFrame(rows, columns=["method", "against", "covered", "width", "error"])
    return table.groupby(["method", "against"]).agg(
        n=("covered", "size"),
        coverage=("covered", "mean"),
        width=("width", "median"),
        bias=("error", "mean"),
    )


def main(replicates: str = "1000", wanted: str = "", *methods: str) -> None:
    """Print a line for each scenario. A against C is direct, and A against B indirect."""
    for seed, scenario in enumerate(scenarios()):
        if wanted in scenario.name:
            cells = [
                f"{' '.join(row.Index)}: {row.coverage:6.1%} {row.width:5.2f} {row.bias:+.2f}"
                for row in performance(scenario, int(replicates), seed, methods).itertuples()
            ]
            print(f"{scenario.name:<72}", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
