import arviz as az
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.criteria import compare, pointwise
from itclab.mlnmr.effects import conditional_effects, marginal_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.predict import mean_outcomes
from itclab.mlnmr.sampling import diagnostics, variational
from itclab.mlnmr.sampling.binary import proposal
from itclab.mlnmr.settings import Model, Priors, Sampler
from tests.simulate import EFFECT, MARGINS, aggregate, patients, tables

FIXED = Model(treatment_effects="fixed")
WOMEN_OF_60 = Population({"age_mean": 60, "age_sd": 8, "male_mean": 0})
CLINIC = Population({"age_mean": 65, "age_sd": 10, "male_mean": 0.5})


def network(**changes):
    return Network("binary", covariates=MARGINS, **tables() | changes)


@pytest.fixture(scope="module")
def fit():
    return fit_mlnmr(network(), FIXED, seed=1)


@pytest.mark.parametrize(
    ("link", "inverse"),
    [("logit", special.expit), ("probit", special.ndtr), ("cloglog", stats.gumbel_l.cdf)],
)
def test_effects_are_recovered(link, inverse):
    large = Network("binary", covariates=MARGINS, **tables(n=2000, inverse_link=inverse))
    fit = fit_mlnmr(
        large, Model(link=link, interactions="class", treatment_effects="fixed"), seed=1
    )
    assert (fit.diagnostics.sampler, fit.diagnostics.status) == ("importance", "passed")
    for row in conditional_effects(fit, WOMEN_OF_60, "PBO").itertuples():
        assert abs(row.estimate - EFFECT[row.treatment]) < 3.5 * row.se < 0.3


def test_individual_data_alone_give_logistic_regression():
    rows = patients(n=600)
    vague = Priors(intercept=50, treatment=50, prognostic=50, interaction=50)
    fit = fit_mlnmr(
        Network("binary", ipd=rows, covariates=MARGINS),
        Model(priors=vague, treatment_effects="fixed"),
        seed=1,
    )
    formula = "outcome ~ study + C(treatment, Treatment('PBO')) * (I(age - 60) + male)"
    glm = smf.logit(formula, rows).fit(disp=0)
    for row in conditional_effects(fit, WOMEN_OF_60, "PBO").itertuples():
        term = f"C(treatment, Treatment('PBO'))[T.{row.treatment}]"
        assert row.estimate == pytest.approx(glm.params[term], abs=0.15 * row.se)
        assert row.se == pytest.approx(glm.bse[term], rel=0.07)


@pytest.mark.parametrize("events", [0, 3, 20])
def test_one_small_trial_matches_numerical_integration(events):
    agd = pd.DataFrame(
        {"study": "S", "treatment": ["A", "B"], "events": [8, events], "n": [30, 20]}
    )
    fit = fit_mlnmr(Network("binary", agd=agd), sampler=Sampler(draws=8000), seed=1)
    control, effect = np.meshgrid(np.linspace(-5, 3, 300), np.linspace(-50, 50, 3000))
    density = stats.norm.pdf(control + effect / 2, special.logit((8.5 + events) / 51), 25)
    density *= stats.norm.pdf(effect, 0, 25) * stats.binom.pmf(8, 30, special.expit(control))
    density *= stats.binom.pmf(events, 20, special.expit(control + effect))
    for eta in control, control + effect:  # Jeffreys's prior
        density *= np.sqrt(special.expit(eta) * special.expit(-eta))
    mean = np.average(effect, weights=density)
    sd = np.sqrt(np.average((effect - mean) ** 2, weights=density))
    draws = fit.draws["treatment[B]"]
    assert draws.mean() == pytest.approx(mean, abs=4 * sd / np.sqrt(fit.diagnostics.min_ess))
    assert draws.std() == pytest.approx(sd, rel=0.06)


def test_order_of_rows_and_columns_changes_no_draw(fit):
    shuffled = {k: t.sample(frac=1, random_state=1).iloc[:, ::-1] for k, t in tables().items()}
    np.testing.assert_array_equal(fit_mlnmr(network(**shuffled), FIXED, seed=1).chains, fit.chains)


def test_a_covariates_unit_changes_no_effect(fit):
    rows = patients().eval("age = age * 365")
    individual = rows.study.isin(["S1", "S2"])
    in_days = fit_mlnmr(
        network(ipd=rows[individual], agd=aggregate(rows[~individual])), FIXED, seed=1
    )
    target = Population({"age_mean": 65 * 365, "age_sd": 3650, "male_mean": 0.5})
    expected = marginal_effects(fit, CLINIC, "S3")
    pd.testing.assert_frame_equal(marginal_effects(in_days, target, "S3"), expected, atol=0.005)


def test_uneven_weights_hand_over_to_nuts(fit, monkeypatch):
    t_draws = proposal.t_draws

    def too_narrow(*arguments):
        draws, log_density = t_draws(*arguments)
        return draws / 4, log_density

    for module in proposal, variational:
        monkeypatch.setattr(module, "t_draws", too_narrow)
    again = fit_mlnmr(network(), FIXED, Sampler(draws=2000), seed=1)
    assert (again.diagnostics.sampler, again.diagnostics.attempts) == ("nuts", 2)
    assert again.diagnostics.status == "passed"
    assert ((again.draws.mean() - fit.draws.mean()) / fit.draws.std()).abs().max() < 0.15


def test_a_fit_that_never_passes_is_flagged(monkeypatch):
    monkeypatch.setattr(diagnostics, "MIN_ESS", 10_000)
    small = Network("binary", agd=aggregate(patients()))
    checks = fit_mlnmr(small, sampler=Sampler(method="nuts", draws=200), seed=1).diagnostics
    assert (checks.status, checks.attempts) == ("failed", 3)
    assert any("bulk ESS" in problem for problem in checks.problems)


@pytest.mark.parametrize("risk", [0.001, 0.3, 0.98])
def test_a_known_baseline_risk_is_met_in_every_draw(fit, risk):
    np.testing.assert_allclose(mean_outcomes(fit, CLINIC, ("A", risk))["A"], risk, rtol=1e-4)


def test_a_studys_own_population_gets_about_its_observed_risks(fit):
    risks = mean_outcomes(fit, fit.network.population("S2"), "S2").mean()
    observed = patients().query("study == 'S2'").groupby("treatment").outcome.mean()
    np.testing.assert_allclose(risks, observed[risks.index], atol=0.06)


def test_arviz_data_name_the_coefficients(fit):
    fit = fit.thinned()
    draws = fit.to_arviz().posterior["interaction"].sel(interaction_of="B:age")
    np.testing.assert_array_equal(draws.to_numpy().ravel(), fit.draws["interaction[B:age]"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit_mlnmr(fit.network, seed=1.5), "seed must be a whole number"),
        (lambda fit: fit_mlnmr(fit.network, Model(free=("bmi",)), seed=1), "bmi"),
        (lambda fit: mean_outcomes(fit, CLINIC, "S9"), "no study S9; the studies are S1"),
        (lambda fit: mean_outcomes(fit, CLINIC, ("A", 1.2)), "1.2 is impossible"),
        (lambda fit: conditional_effects(fit, Population({"age_mean": 60})), "male_mean"),
        (lambda fit: conditional_effects(fit, CLINIC, "Z"), "the treatments are A, B, PBO"),
        (lambda fit: conditional_effects(fit, CLINIC, level=95), "between 0 and 1"),
    ],
)
def test_refusals(fit, call, message):
    with pytest.raises(InputError, match=message):
        call(fit)


def test_arviz_compares_fits_as_we_do():
    fits = {
        name: fit_mlnmr(
            network(), FIXED.model_copy(update={"interactions": name}), Sampler(draws=500), seed=1
        )
        for name in ("independent", "class")
    }
    theirs = az.compare({name: fit.to_arviz() for name, fit in fits.items()}, round_to="none")
    ours = compare({name: pointwise(fit) for name, fit in fits.items()}).set_index("model")
    np.testing.assert_allclose(theirs.elpd[ours.index], ours.elpd, atol=0.05)
