import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from itclab.data.components import Components
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError, InputError
from itclab.methods.bridge import fit_bridge
from itclab.methods.component import component_maic, component_stc

TARGET = Population({"x_mean": 0.5})
COLUMNS = ["study", "treatment", "comparator", "estimate", "se"]


def trial(study, control, treated, seed, n=2000):
    """The treated arm gains 1 + 2x, which is 2 in the target and 1 in the trial."""
    rng, arm = np.random.default_rng(seed), np.arange(n) % 2
    x = rng.normal(size=n)
    outcome = x + arm * (1 + 2 * x) + rng.normal(size=n)
    labels = np.where(arm, treated, control)
    return pd.DataFrame({"study": study, "treatment": labels, "x": x, "outcome": outcome})


def network_of(*trials, published=None, outcome="continuous"):
    return Network(
        outcome,
        ipd=pd.concat(trials, ignore_index=True),
        contrasts=published and pd.DataFrame(published, columns=COLUMNS),
        covariates={"x": "normal"},
        components=Components(inactive="P"),
    )


def maic(*args):
    return component_maic(*args, resamples=50, seed=1)


@pytest.fixture(scope="module")
def mixed():
    published = [("own", "P", "A", -1, 0.1), ("other", "A+B+C", "A+C", 3, 0.2)]
    return network_of(trial("own", "P", "A", 1), published=[*published, ("c", "C", "P", 1, 0.2)])


@pytest.mark.parametrize("method", [component_stc, maic])
def test_adjusted_components_add_across_a_gap_without_an_opt_in(method):
    bridge = method(network_of(trial("1", "P", "A", 1), trial("2", "B", "A+B", 2)), TARGET)
    row = bridge.component_effects().iloc[0]
    assert abs(row.estimate - 2) < 3 * row.se < 0.5
    assert (row.unadjusted_share, row.note, bridge.warnings) == (0, "", [])


@pytest.mark.parametrize("method", [component_stc, maic])
def test_unadjusted_edges_need_an_opt_in_that_leaves_a_warning(mixed, method):
    with pytest.raises(FitError, match=r"studies c, other.*allow_unadjusted_edges"):
        method(mixed, TARGET)
    assert "studies c, other" in method(mixed, TARGET, True).warnings[0]


def test_each_contrast_shows_its_share_of_influence_from_unadjusted_edges(mixed):
    effects = component_stc(mixed, TARGET, True).effects("P").set_index("treatment")
    assert_allclose(
        effects.unadjusted_share[["A", "A+C", "A+B+C", "C"]], [0, 1 / 2, 2 / 3, 1], 0, 1e-9
    )
    assert effects.note["A+C"] == "50% of its influence is from unadjusted edges"
    assert effects.estimate["A"] == pytest.approx(2, abs=0.15)
    assert fit_bridge(mixed).component_effects().estimate[0] == pytest.approx(1)


def test_individual_data_without_influence_are_flagged(mixed):
    bridge = component_stc(mixed, TARGET, True)
    idle = bridge.influence("C", "P").query("idle_ipd")
    assert list(idle.study) == ["own"]
    assert idle.note.str.startswith("this study has individual data").all()
    assert not bridge.influence("A", "P").idle_ipd.any()


def test_maic_off_the_identity_link_needs_the_opt_in():
    patients = trial("1", "P", "A", 1, 200)
    network = network_of(patients.assign(outcome=1 * (patients.outcome > 0)), outcome="binary")
    with pytest.raises(FitError, match=r"study 1.*logit link"):
        maic(network, TARGET)
    bridge = maic(network, TARGET, True)
    assert "logit link" in bridge.warnings[0]
    assert 100 < bridge.weighting["1"].ess < 200


def test_individual_data_that_replace_no_published_row_need_the_opt_in():
    network = network_of(trial("Onw", "P", "A", 1), published=[("Own", "A", "P", 1, 0.1)])
    with pytest.raises(FitError, match=r"study Onw\) replace no row"):
        component_stc(network, TARGET)


def survival(status=None):
    rng, patients = np.random.default_rng(2), trial("1", "P", "A", 1, 300).drop(columns="outcome")
    entry = rng.uniform(0, 2, 300)
    time = entry + rng.exponential(np.exp(patients.x * (patients.treatment == "A")))
    return patients.assign(time=time, status=status or rng.binomial(1, 0.8, 300), entry=entry)


def test_component_stc_respects_late_entry():
    from statsmodels.duration.hazard_regression import PHReg

    rows = survival()
    arm, x = 1.0 * (rows.treatment == "A"), rows.x - 0.5
    cox = PHReg(rows.time, np.c_[arm, x, arm * x], rows.status, rows.entry, ties="efron").fit()
    row = component_stc(network_of(rows, outcome="survival"), TARGET).effects("P").iloc[0]
    assert_allclose([row.estimate, row.se], [cox.params[0], cox.bse[0]], atol=1e-5)


def test_two_stage_refusals_name_the_cause(mixed):
    with pytest.raises(InputError, match=r"study 1: .*exactly two arms, not 3"):
        component_stc(network_of(trial("1", "P", "A", 1), trial("1", "P", "B", 2)), TARGET)
    with pytest.raises(InputError, match="need individual data"):
        component_stc(Network("continuous", contrasts=mixed.contrasts), TARGET, True)
    with pytest.raises(InputError, match=r"study 1: Cox regression needs"):
        component_stc(network_of(survival(status=2), outcome="survival"), TARGET)
    with pytest.raises(InputError, match="x_mean"):
        component_stc(mixed, Population({}), True)
    with pytest.raises(InputError, match="resamples"):
        component_maic(mixed, TARGET, True, resamples=1, seed=1)
