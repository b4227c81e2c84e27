"""The generator and the truth, against regression and brute-force simulation."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.optimize import brentq
from scipy.special import expit

from itclab.errors import InputError
from scripts.modifier_check.networks import simulate_network
from scripts.modifier_check.settings import DataFactors
from scripts.modifier_check.truth import material_drift, true_risk_difference


@pytest.mark.parametrize(("studies", "trials_of_c"), [(6, 3), (12, 6)])
def test_layout(design, studies, trials_of_c):
    factors = DataFactors(drift=0, studies=studies, spread=0.25, heterogeneity=0)
    ipd, agd = simulate_network(design, factors, np.random.default_rng(0))
    assert ipd.treatment.value_counts().to_dict() == {"PBO": 250, "A": 250}
    arms = {"PBO": studies - 1, "C": trials_of_c, "A": trials_of_c - 1}
    assert agd.treatment.value_counts().to_dict() == arms
    assert set(agd.n) == {200}


def test_regression_recovers_the_mechanism(design):
    large = design.model_copy(update={"individual_arm_size": 20_000, "intercept_sd": 0})
    factors = DataFactors(drift=0.6, studies=3, spread=0.6, heterogeneity=0, individual_studies=2)
    ipd, _ = simulate_network(large, factors, np.random.default_rng(0))
    expected = {"PBO": (-0.9217, 0.4, 0.4), "A": (-0.2217, 1.0, 0.7), "C": (-0.2217, 0.4, 0.7)}
    for treatment, arm in ipd.groupby("treatment"):
        fit = smf.logit("outcome ~ x1 + x2", arm).fit(disp=False)
        assert (abs(fit.params.to_numpy() - expected[treatment]) < 4 * fit.bse).all()


def test_truth_matches_a_simulated_target(design):
    rng = np.random.default_rng(0)
    x = rng.multivariate_normal([1.5, 0], [[1, 0.25], [0.25, 1]], 200_000)
    intercept = brentq(lambda mu: expit(mu + x @ [0.4, 0.4]).mean() - 0.3, -5, 5)
    c, a = (expit(intercept + 0.7 + x @ [slope, 0.7]).mean() for slope in (0.1, 1.3))
    assert true_risk_difference(design, 1.2, 1.5) == pytest.approx(c - a, abs=0.002)


def test_epsilon_is_just_material(design):
    assert true_risk_difference(design, material_drift(design), 1) == pytest.approx(-0.03)
    with pytest.raises(InputError, match="material_error"):
        material_drift(design.model_copy(update={"material_error": 0.99}))
