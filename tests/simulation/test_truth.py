"""True values agree with closed forms, with SciPy's quadrature and with very large trials."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, optimize, special, stats

from itclab import Estimand, InputError, Simulate, generate, true_value

MARGINAL = Estimand(treatment="A", comparator="C", target="T")
NORMALS = {"u": "normal", "v": "normal"}
SKEWED = {"u": "gamma", "v": "bernoulli"}


def scenario(outcome, covariates, means, sds, modifiers=0.4, n=100, **keys):
    trial = {"data": "ipd", "n": n, "allocation": ["C", "A"], "means": means, "sds": sds}
    return Simulate(
        outcome=outcome,
        covariates=covariates,
        treatments={"C": {}, "A": {"effect": -1, "modifiers": modifiers}},
        trials={"other": trial | {"n": 4, "intercept": -5}, "T": trial},
        **{"prognostic": 0.7, "intercept": -0.5} | keys,
    )


def test_closed_forms_for_normal_covariates():
    def value(outcome, estimand=MARGINAL, **keys):
        return true_value(
            scenario(outcome, NORMALS, [1, -2], [1, 2], correlation=0.25, **keys), estimand
        )

    # The covariates' sum has mean -1 and variance 6, and slopes of 1.1 under A and 0.7 under C.
    means, variances = np.array([-2.6, -1.2]), 6 * np.array([1.1, 0.7]) ** 2
    conditional = MARGINAL.model_copy(update={"kind": "conditional"})
    assert value("continuous", predictor_scale=2) == pytest.approx(-2.8)
    assert value("binary", conditional) == value("survival", conditional) == pytest.approx(-1.4)
    assert value("count") == pytest.approx((means + variances / 2) @ [1, -1], abs=1e-10)
    probits = means / np.sqrt(1 + variances)
    assert value("binary", link="probit") == pytest.approx(probits @ [1, -1], abs=1e-10)


def test_closed_form_for_a_rate_with_skewed_covariates():
    simulate = scenario("count", SKEWED, [1, 0.2], 0.5)
    logs = [-4 * np.log1p(-slope / 4) + np.log(0.8 + 0.2 * np.exp(slope)) for slope in (1.1, 0.7)]
    assert true_value(simulate, MARGINAL) == pytest.approx(-1 + logs[0] - logs[1], abs=1e-4)


@pytest.mark.parametrize(
    ("margin", "law", "tolerance"),
    [
        ("normal", stats.norm(2, 9), 1e-8),
        ("lognormal", stats.lognorm(1), 1e-5),
        ("beta", stats.beta(0.5, 2), 1e-5),
    ],
)
def test_an_odds_ratio_agrees_with_adaptive_quadrature(margin, law, tolerance):
    risks = [
        law.expect(lambda x, a=a, b=b: special.expit(a + b * x))
        for a, b in [(-1.5, 1.1), (-0.5, 0.7)]
    ]
    found = true_value(scenario("binary", {"x": margin}, law.mean(), law.std()), MARGINAL)
    assert found == pytest.approx(special.logit(risks) @ [1, -1], abs=tolerance)


@pytest.mark.parametrize(
    ("shape", "cured", "rate", "end"),
    [(1, 0, 0, None), (1.3, 0, 0.96, None), (2, 0.3, 0.1, None), (0.7, 0.3, 0.5, 3)],
)
def test_a_hazard_ratio_solves_the_expected_score(shape, cured, rate, end):
    rates, shares = np.exp([[-1.5, 0.9], [-0.5, 1.5]]), np.array([0.6, 0.4])

    def score(time, ratio):
        left = np.exp(time**shape / np.log(cured)) if cured else 1
        cumulative = -np.log(cured) * (1 - left) if cured else time**shape
        alive = np.exp(-rates * cumulative) * shares
        (a, c), dying = alive.sum(axis=1), (alive * rates).sum(axis=1)
        weight = left * shape * time ** (shape - 1) * np.exp(-rate * time)
        return weight * (dying[0] - dying.sum() * a * ratio / (a * ratio + c))

    root = optimize.brentq(
        lambda ratio: integrate.quad(score, 0, end or 60, (ratio,), points=[1, 2])[0], 0.1, 2
    )
    keys = {"hazard": {"shape": shape, "cured": cured}, "censoring": {"rate": rate, "end": end}}
    simulate = scenario("survival", {"x": "bernoulli"}, 0.4, 1, prognostic=2, **keys)
    assert true_value(simulate, MARGINAL) == pytest.approx(np.log(root), abs=1e-4)


@pytest.mark.parametrize("covariates", [NORMALS, SKEWED])
@pytest.mark.parametrize("outcome", ["binary", "count", "continuous", "survival"])
def test_a_very_large_trial_finds_the_true_value(outcome, covariates):
    keys = {"correlation": 0.5, "dispersion": 0.5, "exposure": [1, 2], "hazard": {"shape": 1.3}}
    n = 12_000 if outcome == "survival" else 100_000
    simulate = scenario(
        outcome, covariates, [1, 0.3], 0.6, -0.4, n, prognostic=1.2, censoring=0.5, **keys
    )
    own = generate(simulate, 1).patients["T"]
    if outcome == "survival":
        fit = sm.PHReg(own["time"], 1.0 * own["treatment"], own["status"]).fit()
    else:
        family = {"binary": sm.families.Binomial, "count": sm.families.Poisson}.get(
            outcome, sm.families.Gaussian
        )
        arms = sm.add_constant(own["treatment"])
        fit = sm.GLM(own["outcome"], arms, family(), exposure=own.get("exposure")).fit(
            cov_type="HC0"
        )
    assert abs(fit.params[-1] - true_value(simulate, MARGINAL)) < 3.5 * fit.bse[-1]


def test_rare_events_make_a_hazard_ratio_collapsible():
    simulate = scenario("survival", NORMALS, 0, 1, 0, intercept=-14, censoring={"end": 1})
    assert true_value(simulate, MARGINAL) == pytest.approx(-1, abs=1e-4)


def test_without_covariates_no_target_is_needed():
    simulate = scenario("survival", {}, None, 1, heterogeneity=1, predictor_scale=0.5)
    assert true_value(simulate, Estimand(treatment="C", comparator="A")) == 0.5


@pytest.mark.parametrize("margin", ["gamma", "lognormal"])
def test_a_rate_without_a_finite_mean_is_refused(margin):
    with pytest.raises(InputError, match="not finite, or rests on the far tail"):
        true_value(scenario("count", {"x": margin}, 1, 1), MARGINAL)


def test_many_normal_covariates_beside_a_trait_cost_little_accuracy():
    covariates = dict.fromkeys("abcdefghi", "normal") | {"trait": "bernoulli"}
    simulate = scenario("count", covariates, 0.3, 0.5, correlation=0.2)

    def log_rate(slope):
        # Tilting by the normal covariates moves the trait's latent score by their covariance.
        variance, covariance = (0.5 * slope) ** 2 * (9 + 72 * 0.2), 0.5 * slope * 9 * 0.2
        share = special.ndtr(special.ndtri(0.3) + covariance)
        return 2.7 * slope + variance / 2 + np.log1p(share * np.expm1(slope))

    expected = -1 + log_rate(1.1) - log_rate(0.7)
    assert true_value(simulate, MARGINAL) == pytest.approx(expected, abs=1e-3)


def test_a_long_tail_does_not_coarsen_a_hazard_ratio():
    # Equally likely patients, and the score summed over an even grid of log times.
    x = stats.lognorm(1).ppf((np.arange(2000) + 0.5) / 2000)
    time = np.exp(np.arange(-45, 3.5, 0.1))
    hazards = time[:, None, None] * np.exp([-1.5 + 1.1 * x, -0.5 + 0.7 * x])
    (a, c), dying = np.exp(-hazards).mean(axis=2).T, (hazards * np.exp(-hazards)).mean(axis=2).T
    root = optimize.brentq(
        lambda r: np.exp(-time) @ (dying[0] - dying.sum(axis=0) * a * r / (a * r + c)), 0.1, 2
    )
    moments = stats.lognorm(1).mean(), stats.lognorm(1).std()
    simulate = scenario("survival", {"x": "lognormal"}, *moments, censoring=1)
    assert true_value(simulate, MARGINAL) == pytest.approx(np.log(root), abs=1e-3)
