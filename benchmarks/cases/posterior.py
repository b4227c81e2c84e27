"""What is computed from a fit's draws."""

from collections.abc import Iterator

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from benchmarks.baselines.marginal import plain_risks, plain_rmst
from benchmarks.networks import fresh_network
from benchmarks.rows import Row
from benchmarks.timing import warm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.mlnmr.criteria import pointwise
from itclab.mlnmr.effects import marginal_effects
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.posterior.pointwise import log_likelihoods
from itclab.mlnmr.settings import Model, Sampler

TARGET = Population({"x1_mean": 0.3, "x1_sd": 1, "x2_mean": -0.2, "x2_sd": 0.8})
HORIZON = 2
SOBOL_ERROR = 0.01


def marginal(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Give risk differences from placebo, which is the last treatment."""
    fit = _fit("binary", rng, draws=2000 * scale)
    row, table = Row.of(
        "Marginal risk differences",
        f"{2000 * scale:,} draws",
        lambda: marginal_effects(fit, TARGET, "S0", reference="PBO"),
    )
    risks, cpu = warm(lambda: plain_risks(fit, TARGET, "S0"))
    row.beside("plain NumPy", (risks[:-1] - risks[-1], cpu), table.estimate, SOBOL_ERROR)
    yield row


def rmst(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Give differences in restricted mean survival time."""
    fit = _fit("survival", rng, draws=2000 * scale)
    row, table = Row.of(
        "RMST differences",
        f"{2000 * scale:,} draws",
        lambda: marginal_effects(fit, TARGET, "S0", reference="PBO", times=HORIZON),
    )
    means, cpu = warm(lambda: plain_rmst(fit, TARGET, "S0", HORIZON))
    row.beside("plain NumPy", (means[:-1] - means[-1], cpu), table.estimate, SOBOL_ERROR)
    yield row


def loo(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Give each row's PSIS-LOO and Pareto k. Both sides compute the log-likelihoods first."""
    fit = _fit("binary", rng, patients=200 * scale)

    def by_arviz() -> np.ndarray:
        pieces = []
        for terms in log_likelihoods(fit):
            log_weights, pareto_k = array_stats.psislw(terms)
            pieces.append([logsumexp(log_weights + terms, axis=1), pareto_k])
        return np.hstack(pieces).T

    row, table = Row.of("LOO", f"{800 * scale:,} patients", lambda: pointwise(fit))
    row.beside("ArviZ", warm(by_arviz), table[["loo", "pareto_k"]], 1e-8)
    yield row


def _fit(outcome: str, rng: np.random.Generator, patients: int = 50, draws: int = 2000) -> Fit:
    network = Network(**fresh_network(outcome, rng, patients=patients))
    return fit_mlnmr(
        network,
        Model(interactions="class", treatment_effects="fixed"),
        Sampler(draws=draws),
        seed=0,
    )
