"""A study's estimators as its YAML names them, beside the same study written by hand."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from benchmarks.rows import Row
from benchmarks.timing import warm
from itclab.methods.effect import count_contrast
from itclab.methods.maic import contrast_of_means
from itclab.methods.stc import OutcomeModel
from itclab.numerics.balance import balancing_weights
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.estimators import estimate
from itclab.simulation.generator import generate
from itclab.simulation.routes.batched import Standard
from itclab.simulation.settings import Estimand, Simulate

REPLICATES, PUBLISHED = 200, 600
ESTIMAND = Estimand(treatment="A", comparator="B", target="BC")
ESTIMATORS = [
    Estimator(method="maic", match={"x1": ["mean"], "x2": ["mean"]}),
    Estimator(method="stc", modifiers=["x1", "x2"], stc={"estimand": "conditional"}),
    Estimator(method="stc", modifiers=["x1", "x2"]),
]


def binary(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Time drawing the trials and fitting MAIC and both STCs, with standard errors."""
    n, active = 600 * scale, {"effect": -1.8, "modifiers": {"x1": 0.4, "x2": 0.4}}
    ours = {"data": "ipd", "n": n, "allocation": {"A": 2, "C": 1}, "means": 0.45}
    theirs = {"data": "agd", "n": PUBLISHED, "allocation": {"B": 2, "C": 1}, "means": 0.6}
    simulate = Simulate(
        outcome="binary",
        covariates=dict.fromkeys(["x1", "x2", "x3"], "normal"),
        correlation=0.2,
        intercept=-0.6,
        prognostic=0.7,
        treatments={"C": {}, "A": active, "B": active},
        trials={"AC": ours | {"sds": 0.4}, "BC": theirs | {"sds": 0.4}},
    )
    seeds = rng.integers(2**32, size=REPLICATES).tolist()

    def study() -> np.ndarray:
        replicates = [generate(simulate, seed) for seed in seeds]
        rows = [estimate(estimator, replicates, ESTIMAND, seeds) for estimator in ESTIMATORS]
        return np.array([[[r[key] for r in own] for key in ("estimate", "se")] for own in rows])

    row, found = Row.of("A study in YAML", f"{REPLICATES} trials of {n:,}", study)
    step = max(20 // scale, 1)
    pieces = [seeds[i : i + step] for i in range(0, REPLICATES, step)]
    by_hand = warm(lambda: np.concatenate([_by_hand(n, piece) for piece in pieces], axis=-1))
    row.beside("batched by hand", by_hand, found, 1e-6)
    yield row


def _trial(n: int, mean: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    root = np.linalg.cholesky(0.8 * np.eye(3) + 0.2)
    x, treated = mean + 0.4 * rng.standard_normal((n, 3)) @ root.T, np.arange(n) < 2 * n // 3
    eta = -0.6 + x @ [0.7, 0.7, 0.7] + treated * (x @ [0.4, 0.4, 0] - 1.8)
    return x, 1.0 * (rng.random(n) < expit(eta))


def _by_hand(n: int, seeds: list[int]) -> np.ndarray:
    """Draw the same patients, and call the cores directly, without any checks."""
    streams = map(np.random.default_rng, seeds)
    drawn = [(*_trial(n, 0.45, rng), *_trial(PUBLISHED, 0.6, rng)) for rng in streams]
    x, y, their_x, their_y = map(np.array, zip(*drawn, strict=True))
    treated, k, mean = np.arange(n) < 2 * n // 3, 2 * PUBLISHED // 3, their_x.mean(axis=1)
    arms = np.split(their_x, [k], axis=1)
    squares = (a.shape[1] * (a.var(axis=1, ddof=1) + (a.mean(axis=1) - mean) ** 2) for a in arms)
    x = (x - mean[:, None]) / np.sqrt(sum(squares) / PUBLISHED)[:, None]
    published = count_contrast(their_y[:, :k].sum(1), k, their_y[:, k:].sum(1), PUBLISHED - k)
    weights, _ = balancing_weights(x[..., :2])
    ranks = x.mT.argsort().argsort() - (n - 1) / 2
    roots = np.linalg.cholesky(2 * np.sin(np.pi / 6 * (ranks @ ranks.mT) * 12 / (n**3 - n)))
    model = OutcomeModel.fit(x, y, treated, modifiers=np.array([True, True, False]))
    effects = (
        contrast_of_means(x[..., :2], weights, y, treated, "logit"),
        model.conditional(np.zeros(3)),
        model.marginal(Standard(np.zeros(3), roots)),
    )
    return np.array([effect.minus(published) for effect in effects])
