import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit

from itclab.data.integration import Normal, Points
from itclab.methods.effect import Effect, count_contrast, pooled
from itclab.methods.maic import maic_weights, weighted_contrast
from itclab.methods.stc import OutcomeModel
from tests.methods.sandwich import robust_se

MEAN, SD = np.array([0.4, -0.2, 0.3]), np.array([0.8, 0.9, 1.0])
PROGNOSTIC, MODIFYING = np.array([0.6, -0.4, 0.2]), np.array([0.5, 0.3, 0.0])
TARGET = Normal(MEAN, np.diag(SD))


def risk(x, effect=None):
    return expit(-0.3 + x @ PROGNOSTIC + (0 if effect is None else effect + x @ MODIFYING))


def trials(batch, n=600, seed=0):
    rng = np.random.default_rng(seed)
    x, treated = rng.normal(size=(batch, n, 3)), np.arange(n) < n // 2
    return x, rng.binomial(1, np.where(treated, risk(x, -0.7), risk(x))), treated


def people(mean=MEAN, n=400_000):
    z = np.random.default_rng(1).normal(size=(n // 2, 3))
    return mean + SD * np.vstack([z, -z])


def marginal(x, effect, against=None):
    return logit(risk(x, effect).mean()) - logit(risk(x, against).mean())


def statsmodels_fit(x, y, treated):
    rows = sm.add_constant(x)
    return sm.GLM(y, np.hstack([rows, rows * treated[:, None]]), sm.families.Binomial()).fit(
        tol=1e-12
    )


def assert_covers(effect, truth):
    lower, upper = effect.interval()
    assert np.mean((lower < truth) & (truth < upper)) == pytest.approx(0.95, abs=0.016)
    assert np.sqrt(np.mean(effect.se**2)) == pytest.approx(effect.estimate.std(), rel=0.06)


def test_a_count_contrast_is_woolfs():
    table = sm.stats.Table2x2([[12, 38], [20, 25]])
    assert count_contrast(12, 50, 20, 45) == pytest.approx(
        (table.log_oddsratio, table.log_oddsratio_se)
    )


def test_an_empty_cell_adds_a_half_to_all_four():
    assert count_contrast(0, 10, 3, 10).estimate == pytest.approx(np.log(0.5 / 10.5 * 7.5 / 3.5))


def test_pooling_weighs_by_precision():
    assert pooled([Effect(1.0, 1.0), Effect(4.0, 0.5)]) == pytest.approx((3.4, 5**-0.5))


def test_maic_matches_an_optimiser_and_a_weighted_regression():
    x, y, treated = trials(1)
    z = np.hstack([x[0] - MEAN, x[0] ** 2 - MEAN**2 - SD**2])
    alpha = minimize(
        lambda a: np.exp(z @ a).sum(), np.zeros(6), jac=lambda a: np.exp(z @ a) @ z, tol=1e-10
    ).x
    arm = sm.add_constant(treated.astype(float))
    fit = sm.GLM(y[0], arm, sm.families.Binomial(), var_weights=np.exp(z @ alpha)).fit()
    assert weighted_contrast(x, y, treated, MEAN, SD).estimate == pytest.approx(fit.params[1])


def test_an_unreachable_target_gives_no_estimate():
    assert np.isnan(weighted_contrast(*trials(1), MEAN + 9, SD)).all()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(1e-3, 1e3), st.floats(-1e3, 1e3))
def test_weights_balance_in_any_unit(seed, unit, origin):
    x = trials(1, 200, seed)[0]
    weights, found = maic_weights(origin + unit * x, origin + unit * MEAN, unit * SD)
    assert found.all()
    assert weights[0] @ x[0] == pytest.approx(MEAN, abs=1e-6)
    assert weights[0] @ (x[0] - MEAN) ** 2 == pytest.approx(SD**2, abs=1e-6)


def test_conditional_stc_matches_statsmodels():
    x, y, treated = trials(1)
    fit = statsmodels_fit(x[0] - MEAN, y[0], treated)
    effect = OutcomeModel.fit(x, y, treated).conditional(MEAN)
    assert np.ravel(effect) == pytest.approx([fit.params[4], fit.bse[4]], rel=1e-5)


def test_g_computation_matches_statsmodels_and_a_numerical_delta_method():
    x, y, treated = trials(1)
    fit, target = statsmodels_fit(x[0], y[0], treated), people(n=500)
    rows = sm.add_constant(target)

    def contrast(b):
        return logit(expit(rows @ (b[:4] + b[4:])).mean()) - logit(expit(rows @ b[:4]).mean())

    gradient = sm.tools.numdiff.approx_fprime(fit.params, contrast, centered=True).ravel()
    expected = contrast(fit.params), robust_se(fit, gradient)
    effect = OutcomeModel.fit(x, y, treated).marginal(Points(target, np.full(500, 1 / 500)))
    assert np.ravel(effect) == pytest.approx(expected, rel=1e-5)


def test_two_stage_stc_matches_a_root_finder():
    x, y, treated = trials(1)
    b = statsmodels_fit(x[0], y[0], treated).params
    source, target = people(-MEAN, 200), people(n=200)

    def mean(rows, coefficients, shift=0):
        return logit(expit(sm.add_constant(rows) @ coefficients + shift).mean())

    active = b[:4] + b[4:]
    shift = brentq(lambda s: mean(source, active, s) - mean(source, b[:4]) + 0.4, -5, 5)
    rules = [Points(rows, np.full(200, 1 / 200)) for rows in (source, target)]
    effect = OutcomeModel.fit(x, y, treated).two_stage(Effect(-0.4, 0.2), *rules)
    assert effect.estimate == pytest.approx(mean(target, active, shift) - mean(target, active))


def test_intervals_cover():
    x, y, treated = trials(2000)
    model, truth = OutcomeModel.fit(x, y, treated), marginal(people(), -0.7)
    assert_covers(weighted_contrast(x, y, treated, MEAN, SD), truth)
    assert_covers(model.marginal(TARGET), truth)
    assert_covers(model.conditional(MEAN), -0.7 + MEAN @ MODIFYING)

    rng, source = np.random.default_rng(2), people(-MEAN)
    events = [rng.binomial(300, risk(source, effect).mean(), 2000) for effect in (-0.2, None)]
    published = count_contrast(events[0], 300, events[1], 300)
    two_stage = model.two_stage(published, Normal(-MEAN, np.diag(SD)), TARGET)
    assert_covers(two_stage, marginal(people(), -0.2, against=-0.7))
