import numpy as np
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from itclab.numerics.pareto import psis_loo


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.sampled_from([100, 225, 226, 2000]),
    st.sampled_from([0.01, 1, 30]),
    st.booleans(),
)
def test_light_heavy_and_tied_tails_are_smoothed_as_by_arviz(seed, draws, spread, tied):
    rng = np.random.default_rng(seed)
    terms = -spread * rng.normal(size=(4, draws)) ** 2
    if tied:
        terms = terms[:, rng.integers(draws // 3, size=draws)]
    log_weights, pareto_k = array_stats.psislw(terms)
    expected = logsumexp(log_weights + terms, axis=1), pareto_k
    assert_allclose(psis_loo(terms), expected, atol=1e-8)


def test_a_row_that_no_draw_changes_keeps_its_density():
    loo, pareto_k = psis_loo(np.full((1, 500), -1.5))
    assert_allclose(loo, -1.5)
    assert np.isnan(pareto_k).all()
