"""Known parameters come back from simulated networks."""

import numpy as np
import pandas as pd
import pytest

from itclab.data.components import Components
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.mlnmr.effects import component_effects, conditional_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Hazard, Model, Sampler
from tests.simulate import EFFECT, MARGINS, SLOPES, TRIALS, cohort, split

WOMEN_OF_60 = Population({"age_mean": 60, "male_mean": 0})
OUTCOMES = ["binary", "continuous", "count", "survival"]
NO_SLOPES = dict.fromkeys(EFFECT, (0, 0))


def fitted(network, **model):
    fit = fit_mlnmr(
        network, Model(**{"treatment_effects": "fixed"} | model), Sampler(draws=600), seed=1
    )
    assert fit.diagnostics.status == "passed", fit.diagnostics.problems
    return fit


def assert_near(draws, truth, largest_sd):
    assert abs(draws.mean() - truth) < 3.5 * draws.std() < 3.5 * largest_sd


def assert_effects(fit, target=WOMEN_OF_60, largest_se=0.15):
    for row in conditional_effects(fit, target, "PBO").itertuples():
        assert abs(row.estimate - EFFECT[row.treatment]) < 3.5 * row.se < 3.5 * largest_se


def assert_slopes(fit):
    assert fit.network.anchor == "A"
    assert_near(fit.draws["prognostic[age]"], SLOPES["A"][0], 0.01)
    assert_near(fit.interaction("PBO", "age"), SLOPES["PBO"][0] - SLOPES["A"][0], 0.01)


@pytest.mark.parametrize("individual", [("S1", "S2"), tuple(TRIALS)], ids=["mixed", "ipd"])
@pytest.mark.parametrize("outcome", ["continuous", "count"])
def test_effects_and_slopes(outcome, individual):
    data = split(outcome, cohort(outcome, n=600), individual)
    fit = fitted(Network(outcome, covariates=MARGINS, **data), interactions="class")
    assert_effects(fit)
    assert_slopes(fit)


@pytest.mark.parametrize("censoring", ["right", "left", "interval", "mixed"])
def test_survival_with_late_entry(censoring):
    rows = cohort("survival", n=500, censoring=censoring, late=True, shape=1.3)
    network = Network("survival", covariates=MARGINS, **split("survival", rows))
    fit = fitted(network, interactions="class")
    assert_effects(fit)
    assert_slopes(fit)


def test_each_study_has_its_own_residual_sd():
    network = Network("continuous", ipd=cohort("continuous", n=300), covariates=MARGINS)
    draws = fitted(network, residual_sd="study").draws
    for sd, study in enumerate(TRIALS, 1):
        assert_near(draws[f"sigma[{study}]"], sd, 0.04 * sd)


@pytest.mark.parametrize("individual", [(), tuple(TRIALS)], ids=["agd", "ipd"])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_networks_without_covariates(outcome, individual):
    data = split(outcome, cohort(outcome, n=400, slopes=NO_SLOPES), individual)
    assert_effects(fitted(Network(outcome, **data), baseline=Hazard(shape="exponential")), None)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_aggregate_data_alone_with_a_covariate(outcome):
    trials = {f"S{i}": ("PBO", "A", "B") for i in range(4)}
    slopes = {name: (own[0], 0) for name, own in SLOPES.items()}
    data = split(outcome, cohort(outcome, n=600, trials=trials, slopes=slopes), ())
    network = Network(outcome, covariates={"age": "normal"}, **data)
    fit = fitted(network, baseline=Hazard(shape="exponential"))
    # Little but the prior bounds the prognostic effect, on which a conditional ratio depends.
    assert_effects(fit, largest_se={"binary": 1, "count": 0.4}.get(outcome, 0.15))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_contrasts_alone_give_the_inverse_variance_mean(outcome):
    labels = {"study": ["S", "T"], "treatment": "B", "comparator": "A"}
    contrasts = pd.DataFrame(labels | {"estimate": [0.5, 1.0], "se": [0.05, 0.1]})
    row = conditional_effects(fitted(Network(outcome, contrasts=contrasts)), reference="A").iloc[0]
    assert (row.estimate, row.se) == pytest.approx((0.6, 500**-0.5), abs=0.008)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_components_bridge_two_subnetworks(outcome):
    trials = {"S1": ("PBO", "A"), "S2": ("B", "B+C"), "S3": ("B", "A+B+C")}
    own = {"PBO": 0, "A": 0.5, "B": -0.3, "C": -0.4}
    names = [name for arms in trials.values() for name in arms]
    effect = {name: sum(own[piece] for piece in name.split("+")) for name in names}
    slopes = {name: (0.02 + 0.03 * ("A" in name), 0) for name in names}
    data = split(outcome, cohort(outcome, n=800, trials=trials, effect=effect, slopes=slopes))
    parts = Components(inactive="PBO")
    network = Network(outcome, covariates={"age": "normal"}, components=parts, **data)
    table = component_effects(fitted(network), Population({"age_mean": 63})).set_index("component")
    for name, truth in {"A": 0.5 + 3 * 0.03, "C": -0.4}.items():
        assert abs(table.estimate[name] - truth) < 3.5 * table.se[name] < 0.55
    assert table.loc["B", "estimate":"prob_above_zero"].isna().all()


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_heterogeneity_of_three_arm_trials(outcome):
    rng, trials, tau = np.random.default_rng(1), [], 0.4
    for i in range(20):
        # Independent arms with SD tau/√2 give contrasts with SD tau and correlation one half.
        effect = {name: rng.normal(mean, tau / np.sqrt(2)) for name, mean in EFFECT.items()}
        trials.append(cohort(outcome, i, 200, {f"S{i}": tuple(EFFECT)}, effect, NO_SLOPES))
    network = Network(outcome, **split(outcome, pd.concat(trials), ["S0"]))
    fit = fitted(network, treatment_effects="random", baseline=Hazard(shape="exponential"))
    assert_effects(fit, None)
    assert_near(fit.draws.tau, tau, 0.08)
