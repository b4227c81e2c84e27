import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from statsmodels.api import GLM, families

from itclab.errors import InputError
from itclab.information.coverage import exact_coverage
from itclab.information.diagnostics import contraction, effective_rank, identified, target_ratio
from itclab.information.matrices import aggregate_information, individual_information
from itclab.numerics.families import BINOMIAL
from itclab.numerics.links import LINKS, normal_nodes


def test_independent_coefficients_have_closed_forms():
    information, sd, each = np.diag([12.0, 0.5, 0]), np.array([0.5, 1, 2]), np.eye(3)
    assert contraction(information, sd, each) == pytest.approx([0.5, 1.5**-0.5, 1])
    assert target_ratio(information, sd, each) == pytest.approx([3, 0.5, 0])
    assert effective_rank(information, sd) == 1
    assert identified(information, each).tolist() == [True, True, False]


def test_a_sum_can_be_identified_when_its_terms_are_not():
    assert identified(np.ones((2, 2)), np.array([[1.0, 1], [1, 0]])).tolist() == [True, False]


def test_individual_information_matches_statsmodels():
    rng = np.random.default_rng(1)
    rows, theta = rng.normal(size=(50, 3)), np.array([0.2, -0.5, 0.3])
    glm = GLM(rng.integers(2, size=50), rows, families.Binomial(families.links.Probit()))
    ours = individual_information(rows, np.ones(50) / 50, theta, BINOMIAL, LINKS["probit"])
    assert 50 * ours == pytest.approx(-glm.hessian(theta, observed=False))


def test_aggregate_information_matches_the_probit_closed_form():
    x, weights = normal_nodes(64)
    rows, (a, b) = np.column_stack([np.ones(64), x]), (-0.4, 0.7)
    z = a / np.hypot(1, b)
    gradient = norm.pdf(z) * np.array([z / a, -z * b / (1 + b**2)])
    ours = aggregate_information(rows, weights, np.r_[a, b], BINOMIAL, LINKS["probit"])
    assert ours == pytest.approx(np.outer(gradient, gradient) / (norm.cdf(z) * norm.sf(z)))


@pytest.mark.parametrize("departure", [0, 0.3, -0.2])
def test_coverage_matches_simulation(departure):
    rng = np.random.default_rng(2)
    rows, sd = rng.normal(size=(20, 3)), np.array([2, 0.3, 0.5])
    theta, contrast = np.array([1, 0.4, -0.2]), np.array([0.0, 1, -1])
    covariance = np.linalg.inv(rows.T @ rows + np.diag(sd**-2))
    means = rng.normal(rows @ theta, size=(100_000, 20)) @ rows @ covariance @ contrast
    errors = means - (theta @ contrast - departure)
    covered = np.abs(errors) < norm.ppf(0.95) * np.sqrt(contrast @ covariance @ contrast)
    exact = exact_coverage(rows.T @ rows, sd, contrast, theta, departure, level=0.9)
    assert exact[:3] == pytest.approx([covered.mean(), errors.mean(), errors.std()], abs=0.005)


def test_without_data_an_interval_always_or_never_covers():
    result = exact_coverage(np.zeros((1, 1)), np.ones(1), np.ones(1), np.array([[1.9], [2.0]]))
    assert result.coverage.tolist() == [1, 0]


def test_tiny_coverage_is_accurate_for_either_sign_of_bias():
    result = exact_coverage(np.eye(1), np.ones(1), np.ones(1), np.zeros(1), np.array([-8, 8]))
    assert result.coverage == pytest.approx(norm.cdf(norm.ppf(0.975) * 2**0.5 - 16), abs=0)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 6))
def test_more_data_never_lose_information(seed, n):
    rng = np.random.default_rng(seed)
    rows, sd, contrast = rng.normal(size=(n, 4)), rng.uniform(0.2, 3, 4), rng.normal(size=4)
    growing = np.cumsum(rows[:, :, None] * rows[:, None], axis=0)
    shrunk, ratio = contraction(growing, sd, contrast), target_ratio(growing, sd, contrast)
    assert (np.diff(shrunk, prepend=1) <= 1e-9).all()
    assert (np.diff(effective_rank(growing, sd)) >= 0).all()
    assert (shrunk**2 <= 1 / (1 + ratio) + 1e-9).all()
    assert shrunk[-1] == pytest.approx(contraction(growing[-1], sd, contrast))


def test_bad_priors_contrasts_and_levels_are_refused():
    with pytest.raises(InputError, match="prior SD"):
        effective_rank(np.eye(1), np.zeros(1))
    with pytest.raises(InputError, match="contrast"):
        contraction(np.eye(1), np.ones(1), np.zeros(1))
    with pytest.raises(InputError, match="level"):
        exact_coverage(np.eye(1), np.ones(1), np.ones(1), np.ones(1), level=95)
