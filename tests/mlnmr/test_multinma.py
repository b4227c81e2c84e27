"""Agreement with the R package multinma."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from itclab.data.integration import Integration
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.mlnmr.criteria import residual_dic
from itclab.mlnmr.effects import conditional_effects, marginal_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Model, Priors, Sampler

SIMULATED = Path(__file__).parents[1] / "reference" / "binary_network"
NAMES = {
    "d[A]": "treatment[A]",
    "d[C]": "treatment[C]",
    "beta[x1]": "prognostic[x1]",
    "beta[x2]": "prognostic[x2]",
    "beta[x1:.trtclassactive]": "interaction[active:x1]",
    "beta[x2:.trtclassactive]": "interaction[active:x2]",
    "beta[.trtA:x1]": "interaction[A:x1]",
    "beta[.trtC:x1]": "interaction[C:x1]",
}
RISK_DIFFERENCE = "risk_difference_C_vs_A_displacement_1"
TARGET = Population({"x1_mean": 1, "x1_sd": 1, "x2_mean": 0, "x2_sd": 1}, [[1, 0.25], [0.25, 1]])


def load(folder, covariates):
    tables = {name: pd.read_csv(folder / f"{name}.csv") for name in ("ipd", "agd")}
    reference = json.loads((folder / "reference.json").read_text())
    return Network("binary", covariates=covariates, **tables), reference


def vague(regression):
    scales = {"intercept": 10, "treatment": 10, "prognostic": regression, "interaction": regression}
    return Priors(autoscale=False, intercept_at="centre", **scales)


def assert_same_posterior(mean, sd, expected, ess):
    """Within four Monte Carlo errors, taking the reference to be worth 2,800 draws."""
    error = np.sqrt(1 / ess + 1 / 2800)
    assert mean == pytest.approx(expected["mean"], abs=4 * error * expected["sd"])
    assert sd == pytest.approx(expected["sd"], rel=4 * error)


def fit_simulated(name, rule, method="auto"):
    network, reference = load(SIMULATED, {"x1": "normal", "x2": "normal"})
    free = ("x1",) if name == "split_x1" else ()
    model = Model(
        interactions="class",
        treatment_effects="fixed",
        free=free,
        priors=vague(2.5),
        integration=Integration(rule=rule),
    )
    fit = fit_mlnmr(network, model, Sampler(draws=6000, method=method), seed=1)
    assert fit.diagnostics.status == "passed"
    effect = marginal_effects(fit, TARGET, ("PBO", 0.3), reference="A").set_index("treatment")
    return fit, effect.loc["C"], reference


@pytest.mark.parametrize("method", ["auto", "nuts"])
@pytest.mark.parametrize("name", ["common", "split_x1"])
def test_sobol_rule_gives_multinmas_posterior(name, method):
    fit, effect, reference = fit_simulated(name, "sobol", method)
    expected, ess = reference["reference_fits"][name], fit.diagnostics.min_ess
    assert fit.design.centre == pytest.approx(list(reference["model"]["centring"].values()))
    for term, summary in expected["coefficients"].items():
        draws = fit.draws[NAMES[term]]
        assert_same_posterior(draws.mean(), draws.std(), summary, ess)
    assert_same_posterior(effect.estimate, effect.se, expected[RISK_DIFFERENCE], ess)
    assert residual_dic(fit) == pytest.approx(
        [expected[key] for key in ("resdev", "pd", "dic")], abs=1
    )


@pytest.mark.parametrize("name", ["common", "split_x1"])
def test_accurate_rule_gives_the_posterior_without_integration_error(name):
    fit, effect, reference = fit_simulated(name, "accurate")
    expected = reference["reference_fits"][name]["without_integration_error"]["estimates"]
    ess = fit.diagnostics.min_ess
    assert_same_posterior(effect.estimate, effect.se, expected[RISK_DIFFERENCE], ess)
    # multinma centres at the mean of its points, so its treatment effects hold there.
    centre = Population({f"{x}_mean": m for x, m in reference["model"]["centring"].items()})
    for row in conditional_effects(fit, centre, "PBO").itertuples():
        assert_same_posterior(row.estimate, row.se, expected[f"d[{row.treatment}]"], ess)
    for term in filter(lambda term: term.startswith("beta"), expected):
        draws = fit.draws[NAMES[term]]
        assert_same_posterior(draws.mean(), draws.std(), expected[term], ess)


@pytest.fixture(scope="module", params=[False, True], ids=["one_parameter", "two_parameter"])
def psoriasis(request, reference_data):
    margins = {"durnpso": "gamma", "prevsys": "bernoulli", "bsa": "beta", "weight": "gamma"}
    network, reference = load(reference_data / "plaque_psoriasis", margins | {"psa": "bernoulli"})
    model = Model(
        link="probit",
        interactions="class",
        treatment_effects="fixed",
        two_parameter=request.param,
        priors=vague(10),
    )
    return fit_mlnmr(network, model, Sampler(draws=4000), seed=1), reference


def test_psoriasis_effects_in_each_study(psoriasis):
    fit, reference = psoriasis
    assert fit.diagnostics.status == "passed"
    for study in reference["population_average_relative_effects"]["studies"].values():
        target = Population({f"{x}_mean": m for x, m in study["covariate_means"].items()})
        effects = conditional_effects(fit, target, "PBO").set_index("treatment")
        expected = pd.DataFrame(study["effects"]).T.loc[effects.index]
        np.testing.assert_allclose(effects.estimate, expected["mean"], atol=0.03)
        np.testing.assert_allclose(effects.se, expected["sd"], rtol=0.12)
    assert residual_dic(fit).dic == pytest.approx(reference["dic"], abs=2.5)


def test_psoriasis_in_a_new_population(psoriasis):
    fit, reference = psoriasis
    new = reference["published"]["new_population"]
    target = Population(new["covariates"])
    effects = conditional_effects(fit, target, "PBO").set_index("treatment")
    for row in new["relative_effects"]:
        treatment = row["parameter"].removeprefix("d[New 1: ").removesuffix("]")
        assert effects.estimate[treatment] == pytest.approx(row["mean"], abs=0.03)

    design, rule = fit.design, fit.network.rule(target)
    intercept = np.random.default_rng(0).normal(-1.75, 0.08, len(fit.coefficients))
    for row in new["response_probabilities"]:
        treatment = row["parameter"].removeprefix("pred[New 1: ").removesuffix("]")
        terms = design.treatments[fit.network.index(treatment)] @ fit.coefficients.T
        risk = rule.weights @ ndtr(intercept + design.row(rule.x) @ terms)
        assert risk.mean() == pytest.approx(row["mean"], abs=0.03)
