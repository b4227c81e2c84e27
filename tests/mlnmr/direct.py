"""The model written out row by row from named parameters, without the library's design or basis."""

import numpy as np
from scipy import special, stats

from itclab.mlnmr.engines.choice import engine_named
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.stan_data import stan_data
from itclab.mlnmr.sampling.diagnostics import Diagnostics

LEGENDRE = np.polynomial.legendre.leggauss(2)  # exact for a cubic


def given_fit(design, draws=2, seed=1):
    """A fit whose draws are plausible values, not a posterior."""
    rng = np.random.default_rng(seed)
    spread = np.where(np.isin(design.roles, ["intercept", "treatment"]), 2.5, design.prior_scale)
    coefficients = rng.normal(size=(draws, len(design.names))) * spread / 4
    coefficients[:, design.roles == "step"] *= 6
    scales = rng.uniform(0.8, 2, (draws, len(design.scales)))
    chains = np.hstack([coefficients, scales])[None]
    return Fit(design, chains, Diagnostics("importance", chains), seed)


def stan_likelihood(design, draws, engine=None):
    return engine_named(engine)(stan_data(design)).given(prior_power=0).density(draws)


def predictor(draw, study, treatment, age):
    """For a model whose intercepts are at age zero."""
    pieces = treatment.split("+")
    level = sum(draw.get(f"treatment[{piece}]", 0) for piece in pieces)
    slope = sum(draw.get(f"interaction[{piece}:age]", 0) for piece in pieces)
    return draw[f"intercept[{study}]"] + level + (draw["prognostic[age]"] + slope) * age


def ages(margin, mean, sd):
    """Points and weights, by the trapezium rule on normal scores."""
    z = np.linspace(-7, 7, 281)
    weights = stats.norm.pdf(z) / stats.norm.pdf(z).sum()
    if margin == "normal":
        return mean + sd * z, weights
    return special.gammaincinv((mean / sd) ** 2, special.ndtr(z)) * sd**2 / mean, weights


def m_spline(knots, j, order, t):
    """Ramsay's (1988) recursion, with intervals closed on the right."""
    low, high = knots[j], knots[j + order]
    if low == high:
        return 0 * t
    if order == 1:
        return ((low < t) & (t <= high)) / (high - low)
    left, right = (m_spline(knots, i, order - 1, t) for i in (j, j + 1))
    return order * ((t - low) * left + (high - t) * right) / ((order - 1) * (high - low))


class Baseline:
    """A study's baseline hazard in one draw: piecewise (order 1) or a cubic spline (order 4)."""

    def __init__(self, draw, study, breaks, order):
        self.breaks, self.order = np.array(breaks, float), order
        self.knots = k = np.pad(self.breaks, order - 1, mode="edge")
        later = np.arange(1, len(k) - order)
        steps = np.array([draw[f"step[{study}:{j}]"] for j in later])
        if order == 4:
            steps *= np.sqrt((k[later + 3] - k[later]) / (3 * k[-1]))
        walk = np.append(0, np.cumsum(steps))
        walk -= walk.mean() if order == 4 else 0
        self.weights = np.exp(walk) * (k[order:] - k[:-order]) / order

    def hazard(self, t):
        return sum(w * m_spline(self.knots, j, self.order, t) for j, w in enumerate(self.weights))

    def cumulative(self, start, end):
        edges = np.clip(self.breaks, start, end)
        half = np.diff(edges)[:, None] / 2
        return np.sum(half * LEGENDRE[1] * self.hazard(edges[:-1, None] + half * (LEGENDRE[0] + 1)))

    def likelihood(self, row, rate):
        """Given survival to entry, at each rate."""

        def alive(t):
            return np.exp(-rate * self.cumulative(row.entry, t))

        if row.status == 0:
            return alive(row.time)
        if row.status == 1:
            return rate * self.hazard(row.time) * alive(row.time)
        return (1 if row.status == 2 else alive(row.interval_start)) - alive(row.time)
