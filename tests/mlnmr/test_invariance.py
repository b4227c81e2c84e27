"""What must not change a result."""

import logging
import warnings

import numpy as np
import pytest

from itclab.data.components import Components
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.mlnmr.effects import conditional_effects, marginal_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.settings import Hazard, Model, Priors, Sampler
from tests.simulate import MARGINS, cohort, split

FEW = Sampler(draws=1000)


def clinic(unit=1):
    return Population({"age_mean": 63 * unit, "age_sd": 8 * unit, "male_mean": 0.5})


def small(outcome, change="age = age", model=None):
    """So few patients that a prior in the wrong unit would show."""
    rows = cohort(outcome, n=12, censoring="mixed", late=True).eval(change)
    network = Network(outcome, covariates=MARGINS, **split(outcome, rows))
    return fit_mlnmr(network, model, FEW, seed=1)


def assert_same(table, expected, unit=1):
    assert (np.abs(table.estimate / unit - expected.estimate) < 0.2 * expected.se).all()
    np.testing.assert_allclose(table.se / unit, expected.se, rtol=0.15)


@pytest.mark.parametrize("outcome", ["continuous", "count", "survival"])
def test_shuffled_rows_give_identical_draws(outcome):
    data = split(outcome, cohort(outcome, n=30, censoring="mixed", late=True))
    shuffled = {name: t.sample(frac=1, random_state=1).iloc[:, ::-1] for name, t in data.items()}
    networks = [Network(outcome, covariates=MARGINS, **tables) for tables in (data, shuffled)]
    np.testing.assert_array_equal(*(fit_mlnmr(n, None, FEW, seed=1).chains for n in networks))


@pytest.mark.parametrize(
    ("outcome", "change", "unit"),
    [
        ("continuous", "outcome = 1000 * outcome + 50000", 1000),
        ("count", "exposure = exposure * 365", 1),
    ],
)
def test_units_of_outcome_and_covariate_change_no_effect(outcome, change, unit):
    changed = conditional_effects(small(outcome, f"{change}\nage = age * 12"), clinic(12))
    assert_same(changed, conditional_effects(small(outcome), clinic()), unit)


@pytest.mark.parametrize("cuts", [(), (1,)], ids=["mspline", "piecewise"])
def test_the_unit_of_time_scales_rmst_and_changes_no_hazard_ratio(cuts):
    def fit(unit):
        change = "\n".join(f"{t} = {t} * {unit}" for t in ("time", "entry", "interval_start"))
        hazard = Hazard(shape="piecewise", cuts=(cuts[0] * unit,)) if cuts else Hazard()
        return small("survival", change, Model(baseline=hazard))

    years, days = fit(1), fit(365)
    assert_same(conditional_effects(days, clinic()), conditional_effects(years, clinic()))
    rmst = marginal_effects(years, clinic(), "S2", times=2)
    assert_same(marginal_effects(days, clinic(), "S2", times=730), rmst, 365)


def test_the_unit_of_exposure_changes_no_prior_where_arms_give_no_size():
    def design(unit):
        data = split("count", cohort("count").eval(f"exposure = exposure * {unit}"))
        data["agd"] = data["agd"].drop(columns="n")
        return Design(Network("count", covariates=MARGINS, **data), Model())

    years, days = design(1), design(365)
    assert days.names == years.names
    np.testing.assert_allclose(days.prior_scale, years.prior_scale)
    np.testing.assert_allclose(days.centre, years.centre)


def test_the_intercepts_prior_does_not_leak_into_component_effects():
    trials, effect = {"S1": ("B", "A+B")}, {"B": 0, "A+B": -0.3}
    rows = cohort(
        "survival", n=30, trials=trials, effect=effect, slopes=dict.fromkeys(effect, (0, 0))
    )
    network = Network("survival", ipd=rows.eval("time = time * 365"), components=Components())

    def mean_of_b(**priors):
        model = Model(
            baseline=Hazard(shape="exponential"),
            priors=Priors(intercept=2.5, treatment=2.5, **priors),
        )
        return fit_mlnmr(network, model, FEW, seed=1).draws["treatment[B]"].mean()

    # No trial measures B, so it should keep its prior, whose mean is zero.
    assert abs(mean_of_b()) < 0.4
    assert mean_of_b(intercept_at="zero") < -2.5


def test_a_spline_fit_is_silent(caplog, capfd):
    with warnings.catch_warnings(action="error"), caplog.at_level(logging.WARNING):
        fit = small("survival", model=Model(priors=Priors(smoothing=5)))
    assert np.isfinite(fit.chains).all()
    assert (caplog.text, *capfd.readouterr()) == ("", "", "")
