import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from itclab.numerics.cox import fit_cox


def sample(seed, n=80, tied=True):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2))
    entry = rng.integers(0, 4, n) * (rng.random(n) < 0.4)
    wait = rng.exponential(5 * np.exp(-x @ [0.7, -0.4]))
    return x, entry + (np.ceil(wait) if tied else wait), rng.random(n) < 0.7, entry


def partial_likelihood(beta, x, time, status, entry, weights):
    risk, total = weights * np.exp(x @ beta), (weights * status) @ x @ beta
    for t in np.unique(time[status]):
        died, at_risk = status & (time == t), (entry < t) & (t <= time)
        shares = np.arange(died.sum()) / died.sum()
        total -= (
            weights[died].mean() * np.log(risk[at_risk].sum() - shares * risk[died].sum()).sum()
        )
    return total


@pytest.mark.parametrize("tied", [True, False])
def test_ties_and_late_entry_match_statsmodels(tied):
    x, time, status, entry = sample(1, tied=tied)
    # statsmodels counts a row as at risk at the very time of its entry.
    expected = PHReg(time, x, status, entry=entry + 1e-9, ties="efron").fit()
    fit = fit_cox(x, time, status, entry)
    assert fit.converged
    np.testing.assert_allclose(fit.coefficients, expected.params, atol=1e-7)
    np.testing.assert_allclose(fit.covariance, expected.cov_params(), rtol=1e-5)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.booleans())
def test_weights_ties_and_entry_together_maximise_the_written_out_likelihood(seed, tied):
    data = *sample(seed, tied=tied), np.random.default_rng(seed).gamma(2, size=80)
    fit = fit_cox(*data)
    score = approx_fprime(fit.coefficients, partial_likelihood, args=data, centered=True)
    np.testing.assert_allclose(score, 0, atol=1e-5)
    hessian = approx_hess(fit.coefficients, partial_likelihood, args=data)
    np.testing.assert_allclose(fit.covariance, np.linalg.inv(-hessian), rtol=1e-3, atol=1e-7)


def test_whole_weights_are_repeated_rows_where_they_make_no_new_ties():
    data = sample(2)
    counts = np.random.default_rng(0).integers(0, np.where(data[2], 2, 5))
    fit, repeated = fit_cox(*data, counts), fit_cox(*(a.repeat(counts, axis=0) for a in data))
    np.testing.assert_allclose(fit.coefficients, repeated.coefficients)
    np.testing.assert_allclose(fit.covariance, repeated.covariance, rtol=1e-5)


@pytest.mark.parametrize("own_x", [False, True])
def test_a_batch_is_its_members_even_if_one_fails(own_x):
    x, *times = sample(3)
    weights = np.random.default_rng(0).poisson(1, (6, 80))
    weights[2, times[1]] = 0
    xs = x * (np.arange(1, 7) if own_x else np.ones(6))[:, None, None]
    batch = fit_cox(xs if own_x else x, *times, weights)
    assert batch.converged.tolist() == [True, True, False, True, True, True]
    for i in np.flatnonzero(batch.converged):
        alone = fit_cox(xs[i], *times, weights[i])
        np.testing.assert_allclose(batch.coefficients[i], alone.coefficients, atol=1e-12)


def test_units_and_origins_do_not_matter():
    x, time, status, entry = sample(4)
    moved = fit_cox(x * [1e6, 1e-6] + [1e9, 0], 30 * time, status, 30 * entry, np.full(80, 1e-8))
    expected = fit_cox(x, time, status, entry).coefficients
    np.testing.assert_allclose(moved.coefficients * [1e6, 1e-6], expected)


def test_an_overshooting_step_is_halved():
    x, time = np.zeros((200, 1)), np.arange(200.0) + 1
    x[[0, 2]] = 1
    fit = fit_cox(x, time, np.ones(200))
    assert fit.coefficients == pytest.approx(PHReg(time, x).fit(method="bfgs").params, abs=1e-2)
    assert fit.converged


def test_no_finite_maximum_is_not_convergence():
    x, time, status, _ = sample(5, tied=False)
    arm = x[:, :1] > 0
    assert not fit_cox(arm * 1.0, time, status & arm[:, 0]).converged
    assert not fit_cox(x[:, [0, 0]], time, status).converged
    assert not fit_cox(np.ones((80, 1)), time, status).converged
    assert not fit_cox(x, time, np.zeros(80)).converged
