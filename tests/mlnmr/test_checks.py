import numpy as np
import pandas as pd
import pytest
from scipy import stats

from itclab.data.integration import Integration
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.integration_check import integration_check, integration_errors
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.prior_predictive import prior_draws, prior_predictive
from itclab.mlnmr.sensitivity import prior_sensitivity
from itclab.mlnmr.settings import Hazard, Model, Priors, Sampler
from tests import bridged, simulate

EIGHT = Integration(rule="sobol", points=8)
CERTAIN = Priors(
    intercept=1e-6,
    treatment=1e-6,
    prognostic=1e-6,
    interaction=1e-6,
    heterogeneity=1e-6,
    smoothing=1e-6,
)


def network_of(outcome, margin="normal", n=300):
    """Survival has a rate of exp(x/2 − 2), late entry and uniform censoring."""
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"study": np.repeat(["1", "2"], 2 * n), "treatment": ["A", "B"] * 2 * n})
    rows["x"] = rng.gamma(9, 1 / 3, 4 * n)
    rate, ipd, by = np.exp(rows.x / 2 - 2), rows.study == "1", ["study", "treatment"]
    arms = rows[~ipd].groupby(by).x.agg(x_mean="mean", x_sd="std")
    if outcome == "survival":
        event, censoring = rng.exponential(1 / rate), rng.uniform(0, 4, 4 * n)
        rows["entry"] = rng.choice([0, 0.5], 4 * n)
        rows["time"], rows["status"] = (
            rows.entry + np.minimum(event, censoring),
            1 * (event < censoring),
        )
        tables = {"agd": rows[~ipd].drop(columns="x"), "agd_covariates": arms.reset_index()}
    else:
        rows["outcome"] = rng.poisson(rate) if outcome == "count" else 1 * (rng.poisson(rate) > 0)
        arms["events"] = rows[~ipd].groupby(by).outcome.sum()
        arms["exposure" if outcome == "count" else "n"] = n
        tables = {"agd": arms.reset_index()}
    return Network(outcome, ipd=rows[ipd], covariates={"x": margin}, **tables)


def test_prior_moves_match_the_conjugate_answer_within_their_monte_carlo_errors():
    agd = pd.DataFrame({"study": "1", "treatment": ["A", "B"], "mean": [0, 2], "se": 1, "n": 9})
    model = Model(priors=Priors(intercept=100, treatment=1, autoscale=False))
    fit = fit_mlnmr(Network("continuous", agd=agd), model, seed=1)
    row = prior_sensitivity(fit, reference="A", prior="treatment").iloc[0]
    tighter, middle, looser = (2 * sd**2 / (sd**2 + 2) for sd in (0.5, 1, 2))
    assert abs(row.move_tighter - (middle - tighter)) < 4 * row.move_tighter_mcse < 0.2
    assert abs(row.move - (looser - middle)) < 4 * row.move_mcse < 0.2
    assert row.beyond_noise
    with pytest.raises(InputError, match="no interaction prior"):
        prior_sensitivity(fit)


def test_unidentified_contrasts_are_flagged_and_chance_moves_are_not_called_real():
    fit = fit_mlnmr(bridged.network(), sampler=Sampler(draws=2000), seed=1)
    table = prior_sensitivity(
        fit, bridged.TARGET, factor=1.001, sampler=Sampler(draws=2000)
    ).set_index("treatment")
    row = table[table.comparator == "Std"].loc["Std+B"]
    assert not row.estimable and "not identified by within-trial comparisons" in row.note
    assert row.move > 0 and row.move_mcse > row.se / 100
    assert not table.beyond_noise.any()


def test_prior_draws_follow_the_priors_and_their_estimated_sds():
    priors = Priors(interaction_df=4, heterogeneity=0.5, autoscale=False)
    design = Design(network_of("binary"), Model(treatment_effects="random", priors=priors))
    draws = prior_draws(design, 5000, np.random.default_rng(0))
    interaction, random = (
        draws[:, list(design.roles).index(r)] for r in ("interaction", "random_effect")
    )
    tau = draws[:, -1]
    for values, law in (
        (interaction, stats.t(4)),
        (tau, stats.halfnorm(0, 0.5)),
        (random / tau, stats.norm),
    ):
        assert stats.kstest(values, law.cdf).pvalue > 0.001


@pytest.mark.parametrize("outcome", ["binary", "count", "survival"])
def test_priors_certain_of_the_crude_outcome_predict_the_observed_means(outcome):
    design = Design(
        network_of(outcome), Model(priors=CERTAIN, overdispersion=False, treatment_effects="fixed")
    )
    table = prior_predictive(design, draws=300, level=0.99, seed=1).query("statistic == 'mean'")
    assert set(table.data) == {"ipd", "agd"}
    assert table.covers.all() and ((table.upper - table.lower) / table.observed < 0.5).all()


def test_continuous_replicates_have_the_residual_sd_of_the_prior():
    priors = CERTAIN.model_copy(update={"autoscale": False, "residual": 10})
    design = Design(bridged.network(), Model(priors=priors, residual_sd="common"))
    row = prior_predictive(design, seed=1).query("data == 'ipd' and statistic == 'sd'").iloc[0]
    assert row["median"] == pytest.approx(stats.halfnorm(0, 10).median(), rel=0.1)


def test_survival_replicates_of_uncensored_data_nearly_all_have_the_event():
    time = np.random.default_rng(0).exponential(size=600)
    ipd = pd.DataFrame({"study": "1", "treatment": ["A", "B"] * 300, "time": time, "status": 1})
    model = Model(priors=CERTAIN, baseline=Hazard(shape="exponential"))
    table = prior_predictive(Design(Network("survival", ipd=ipd), model), draws=200, seed=1)
    assert table["median"][table.quantity == "event"].item() > 0.98
    assert table.covers.all()


def test_huge_poisson_means_are_reported_as_overflow_and_never_capped():
    design = Design(network_of("count"), Model(priors=Priors(intercept=100)))
    table = prior_predictive(design, draws=300, seed=1)
    assert table.overflow.between(0.3, 0.6).all() and np.isinf(table.upper).all()


@pytest.mark.parametrize(
    ("outcome", "margin"),
    [("binary", "gamma"), ("count", "normal"), ("survival", "normal"), ("survival", "gamma")],
)
def test_eight_sobol_points_fail_the_integration_check_and_the_default_passes(outcome, margin):
    network, sampler = network_of(outcome, margin), Sampler(draws=500)
    default, coarse = (
        fit_mlnmr(network, Model(integration=rule), sampler, seed=1)
        for rule in (Integration(), EIGHT)
    )
    assert integration_check(default).verdict == "accurate"
    check = integration_check(coarse)
    assert check.verdict == "inaccurate" and check.moves.move.abs().max() <= check.bound


def test_reweighting_predicts_what_a_refit_finds():
    network = Network("binary", **simulate.tables(), covariates=simulate.MARGINS)
    priors, sampler = Priors(intercept_at="zero", intercept=100), Sampler(draws=8000)
    coarse, accurate = (
        fit_mlnmr(network, Model(integration=rule, priors=priors), sampler, seed=1)
        for rule in (EIGHT, Integration())
    )
    moves = (accurate.draws.mean() - coarse.draws.mean()) / coarse.draws.std()
    assert list(integration_check(coarse, 8000).moves.move) == pytest.approx(list(moves), abs=0.08)
    few = integration_check(coarse).moves
    assert (abs(few.move - moves.to_numpy()) < 3 * few.mcse).all()


def test_integration_errors_match_the_lognormal_mean():
    fit = bridged.given_fit(network_of("count"), {"prognostic[x]": 0.5}, n=10)
    arm = fit.network.arms_of("2")[0]
    rows = integration_errors(fit).query("treatment == @arm.treatment").set_index("points")
    scores = stats.norm.ppf([0.5, 0.75, 0.25, 0.375])
    spread = np.exp(0.5 * arm.sd[0] * scores).mean() - np.exp((0.5 * arm.sd[0]) ** 2 / 2)
    assert rows["median"][4] == pytest.approx(spread)
    assert rows["median"][rows.rule == "fitted"].item() == pytest.approx(0, abs=1e-9)
