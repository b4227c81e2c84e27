import numpy as np
import pandas as pd
import pytest

from itclab.data.components import Components
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.bands import fitted_survival, observed_survival, target_survival
from itclab.mlnmr.estimability import Estimability
from itclab.mlnmr.estimability_map import estimability_map
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.parameters import chain_draws, convergence, prior_table
from itclab.mlnmr.settings import Hazard, Model, Priors, Sampler
from itclab.plots.survival import plot_fitted_survival
from tests.simulate import MARGINS, tables

RATES = {("S1", "A"): 0.2, ("S1", "B"): 0.1, ("S2", "C"): 0.15, ("S2", "D"): 0.3}


@pytest.fixture(scope="module")
def fit():
    """Two unconnected trials with exponential times, in which half of the patients enter late."""
    rng, n = np.random.default_rng(1), 1500
    ipd = pd.DataFrame([arm for arm in RATES for _ in range(n)], columns=["study", "treatment"])
    ipd["entry"] = rng.uniform(0, 6, len(ipd)) * rng.integers(0, 2, len(ipd))
    time = ipd.entry + rng.exponential(1 / np.repeat(list(RATES.values()), n))
    ipd = ipd.assign(time=time.clip(upper=10), status=(time < 10).astype(int))
    priors = Priors(treatment=3, heterogeneity=0.05, heterogeneity_df=7)
    model = Model(baseline=Hazard(shape="exponential"), treatment_effects="random", priors=priors)
    network = Network("survival", ipd=ipd, components=Components(inactive="A"))
    return fit_mlnmr(network, model, Sampler(method="nuts", draws=600), seed=1)


def test_fitted_and_entry_aware_kaplan_meier_curves_share_a_panel(fit):
    figure = plot_fitted_survival(fitted_survival(fit), observed_survival(fit.network))
    assert [ax.get_title("left") for ax in figure.axes] == ["S1", "S2"]
    lines = [line for ax in figure.axes for line in ax.lines]
    for rate, smooth, steps in zip(RATES.values(), lines[::2], lines[1::2], strict=True):
        assert smooth.get_color() == steps.get_color()
        assert steps.get_drawstyle() == "steps-post"
        for time, survival in smooth.get_data(), steps.get_data():
            np.testing.assert_allclose(survival, np.exp(-rate * np.asarray(time)), atol=0.045)
            assert (min(time), max(time)) == (0, 10)


def test_target_curves_are_withheld_beyond_the_baseline_studys_reach(fit):
    last = target_survival(fit, None, "S1").groupby("treatment").last()
    assert last.estimable.tolist() == [True, True, False, False]
    np.testing.assert_allclose(last.estimate, np.exp([-2, -1, np.nan, np.nan]), atol=0.04)
    assert last.loc[["C", "D"], ["lower", "upper"]].isna().all(axis=None)


def test_priors_are_those_of_the_model(fit):
    priors = prior_table(fit).set_index("parameter")
    assert priors.loc["treatment[B]"].tolist() == [0, 3, np.inf, False]
    assert priors.loc["tau"].tolist() == [0, 0.05, 7, True]
    assert not priors.index.str.startswith("random_effect").any()


def test_draws_keep_their_chains_and_match_arviz(fit):
    from arviz_stats import ess, rhat

    tau = chain_draws(fit).pivot(index="chain", columns="draw", values="tau")
    np.testing.assert_array_equal(tau, fit.to_arviz().posterior["tau"])
    row = convergence(fit).set_index("parameter").loc["tau"]
    assert row.rhat == pytest.approx(float(rhat(fit.to_arviz())["tau"]))
    assert row.ess_bulk == pytest.approx(float(ess(fit.to_arviz())["tau"]))


def test_an_aggregate_trial_identifies_its_contrast_only_at_its_own_mean():
    agd = pd.DataFrame({"study": "S", "treatment": ["A", "B"], "mean": 5, "se": 1, "n": 20})
    network = Network("continuous", agd=agd.assign(x_mean=2, x_sd=1), covariates={"x": "normal"})
    table = estimability_map(Estimability(network), "x", [1, 2, 3], reference="A")
    assert table.identified_by.tolist() == ["none", "aggregate", "none"]


def test_an_estimability_map_needs_the_other_covariates_values():
    screen = Estimability(Network("binary", covariates=MARGINS, **tables()))
    with pytest.raises(InputError, match="needs a number for male_mean"):
        estimability_map(screen, "age", [50, 60])
    assert estimability_map(screen, "age", [50, 60], Population({"male_mean": 0.5})).estimable.all()
