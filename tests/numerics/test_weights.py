import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from itclab.numerics.balance import balancing_weights
from itclab.numerics.mixture import Mixture
from itclab.numerics.resampling import inclusion_probabilities, systematic_sample

seeds = st.integers(0, 10**6)


@given(seeds)
def test_balancing_weights_match_a_general_optimiser(seed):
    z = np.random.default_rng(seed).normal(0.4, 1, (3, 200, 3))
    weights, converged = balancing_weights(z)
    assert converged.all()
    for rows, found in zip(z, weights, strict=True):
        alpha = optimize.minimize(lambda a, rows=rows: np.exp(rows @ a).sum(), np.zeros(3)).x
        np.testing.assert_allclose(found, np.exp(rows @ alpha) / np.exp(rows @ alpha).sum(), 1e-4)


def test_an_unreachable_target_spoils_only_its_own_member():
    z = np.random.default_rng(0).normal(size=(2, 50, 1))
    z[1] += 10
    weights, converged = balancing_weights(z)
    assert converged.tolist() == [True, False]
    np.testing.assert_allclose(weights[0], balancing_weights(z[0])[0], rtol=1e-12)


@given(seeds, st.integers(1, 60))
def test_thinning_keeps_n_distinct_draws(seed, n):
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(0, 3, 90)
    inclusion = inclusion_probabilities(weights, n)
    assert inclusion.sum() == pytest.approx(n)
    assert np.ptp(np.log(inclusion / weights)[inclusion < 1]) < 1e-9
    assert len(set(systematic_sample(inclusion, rng))) == n


def test_a_mixture_has_the_density_of_its_draws():
    scales = np.array([[[1, 0.6], [0.6, 1]], [[4, 0], [0, 0.25]]])
    mixture = Mixture(np.array([0.3, 0.7]), np.array([[0, 0], [1.0, -1]]), scales, 9)
    draws = mixture.sample(100_000, np.random.default_rng(0))
    parts = [
        stats.multivariate_t(*pair, df=9) for pair in zip(mixture.locations, scales, strict=True)
    ]
    density = 0.3 * parts[0].pdf(draws.T) + 0.7 * parts[1].pdf(draws.T)
    np.testing.assert_allclose(mixture.log_density(draws), np.log(density))
    assert np.mean(parts[0].pdf(draws.T) / density) == pytest.approx(1, abs=0.02)
