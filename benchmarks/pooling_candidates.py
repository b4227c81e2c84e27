"""Coverage and width of candidate intervals for a random-effects mean of normal estimates.

Run ``python -m benchmarks.pooling_candidates``. It shares no code with the library, so the row
of the library's own prior also checks ``benchmarks.coverage_pooling``.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtr, softmax

REPLICATES = 4000
TAUS = np.geomspace(1e-3, 300, 60)
PRIORS = {
    "half-normal(0.5)": stats.halfnorm(scale=0.5),
    "half-normal(1)": stats.halfnorm(scale=1),
    "half-Cauchy(0.5)": stats.halfcauchy(scale=0.5),
    "half-t4(0.7)": stats.t(4, scale=0.7),
    "half-t4(0.85)": stats.t(4, scale=0.85),
}


def half_widths(y: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return DerSimonian and Laird's estimates, and each candidate's half-widths."""
    df = y.shape[1] - 1

    def fit(tau2: np.ndarray | float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        w = 1 / (v + tau2)
        mean = np.vecdot(w, y) / w.sum(axis=1)
        return w, mean, np.vecdot(w, (y - mean[:, None]) ** 2)

    w, _, q = fit(0.0)
    tau2 = np.maximum(q - df, 0) / (w.sum(axis=1) - np.vecdot(w, w) / w.sum(axis=1))
    w, estimate, q = fit(tau2[:, None])
    se, t = w.sum(axis=1) ** -0.5, stats.t.ppf(0.975, df)
    found = {
        "normal": 1.96 * se,
        "Hartung-Knapp": t * se * np.sqrt(q / df),
        "truncated Hartung-Knapp": t * se * np.sqrt(np.maximum(q / df, 1)),
    }
    shares = (w * se[:, None] ** 2) ** 2
    sds = np.sqrt(np.vecdot(shares, v)[:, None] + shares.sum(axis=1)[:, None] * TAUS**2)
    likelihood = np.transpose(
        [(np.log(w).sum(axis=1) - np.log(w.sum(axis=1)) - q) / 2 for w, _, q in map(fit, TAUS**2)]
    )
    for name, prior in PRIORS.items():
        mass = softmax(likelihood + prior.logpdf(TAUS) + np.log(TAUS), axis=1)
        width = np.zeros(len(y))
        for _ in range(12):
            z = width[:, None] / sds
            slope = np.vecdot(mass, np.exp(-(z**2) / 2) / sds) / np.sqrt(2 * np.pi)
            width += (0.975 - np.vecdot(mass, ndtr(z))) / slope
        found[name] = width
    return estimate, found


def rows(rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """Simulate trials whose standard errors vary fourfold about a typical one."""
    for trials, tau, typical in product((2, 5, 20), (0, 0.3, 0.8), (0.1, 0.3)):
        v = (typical * 2 ** rng.uniform(-1, 1, (REPLICATES, trials))) ** 2
        estimate, found = half_widths(rng.normal(0, np.sqrt(v + tau**2)), v)
        for name, half in found.items():
            cell = f"{np.mean(np.abs(estimate) < half):.1%} {2 * half.mean():.2f}"
            yield {"trials": trials, "tau": tau, "se": typical, "interval": name, "cell": cell}


if __name__ == "__main__":
    table = pd.DataFrame(rows(np.random.default_rng(1)))
    wide = table.pivot_table("cell", ["se", "trials", "tau"], "interval", "first", sort=False)
    print(wide.sort_index().to_string())
