import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from itclab.data.components import Components
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.bridge import fit_bridge
from itclab.methods.connectivity import connectivity

COLUMNS = ["study", "treatment", "comparator", "estimate", "se"]
PAIR = ["treatment", "comparator"]
seeds = st.integers(0, 10_000)


def network_of(rows, inactive="P"):
    table = pd.DataFrame(rows, columns=COLUMNS)
    return Network("continuous", contrasts=table, components=Components(inactive=inactive))


def heterogeneous(seed, studies=12, tau=0.6):
    """Trials of two to four arms, in which each component is worth 1."""
    rng, rows = np.random.default_rng(seed), []
    truth = {"P": 0, "A": 1, "B": 1, "A+B": 2, "C": 1, "B+C": 2}
    for study in range(studies):
        arms = list(truth) if study == 0 else rng.choice(list(truth), rng.integers(2, 5), False)
        se = rng.uniform(0.1, 0.4, len(arms))
        y = rng.normal([truth[arm] for arm in arms], np.sqrt(se**2 + tau**2 / 2))
        rows += [
            (f"S{study}", str(arms[i]), str(arms[j]), y[i] - y[j], np.hypot(se[i], se[j]))
            for i, j in combinations(range(len(arms)), 2)
        ]
    return pd.DataFrame(rows, columns=COLUMNS)


@pytest.fixture(scope="module")
def depression(reference_data):
    table = pd.read_csv(reference_data / "component_nma/contrasts.csv")
    return Network("binary", contrasts=table, components=Components(inactive="Placebo"))


@pytest.mark.parametrize(("model", "effects"), [("common", "fixed"), ("random", "random")])
def test_effects_match_netmeta(reference_data, depression, model, effects):
    bridge = fit_bridge(depression, effects)
    for name, keys, ours in [
        ("components", ["component"], bridge.component_effects()),
        ("relative_effects", PAIR, bridge.effects()),
    ]:
        expected = pd.read_csv(reference_data / f"component_nma/expected_{name}.csv")
        expected = expected[expected.model == model].set_index(keys)[["estimate", "se"]]
        assert len(expected) >= 18
        assert_allclose(ours.set_index(keys).loc[expected.index, list(expected)], expected, 0, 1e-5)


def test_statistics_match_netmeta(reference_data, depression):
    expected = pd.read_csv(reference_data / "component_nma/expected_statistics.csv", index_col=0)
    assert_allclose(fit_bridge(depression).statistics[expected.index], expected.value, 0, 1e-4)


@pytest.mark.parametrize(
    ("name", "outcome", "file"),
    [("blocker", "binary", "agd"), ("parkinsons", "continuous", "arms")],
)
def test_fixed_effects_are_near_nice(reference_data, name, outcome, file):
    network = Network(outcome, agd=pd.read_csv(reference_data / name / f"{file}.csv"))
    nice = json.loads((reference_data / name / "expected.json").read_text())
    ours = fit_bridge(network, "fixed").effects(str(nice["reference_treatment"]))
    expected = pd.DataFrame(nice["fixed"]["relative_effects"])
    assert_allclose(ours[["estimate", "se"]], expected[["mean", "sd"]], atol=0.01)


def test_one_comparison_is_dersimonian_and_lairds_meta_analysis():
    y, se = np.array([0.1, 0.9, -0.4, 0.5]), np.array([0.2, 0.3, 0.25, 0.1])
    w = se**-2
    tau2 = (w @ (y - w @ y / w.sum()) ** 2 - 3) / (w.sum() - w @ w / w.sum())
    w = 1 / (se**2 + tau2)
    bridge = fit_bridge(network_of([(f"S{i}", "A", "P", y[i], se[i]) for i in range(4)]))
    row = bridge.effects("P").iloc[0]
    assert_allclose([bridge.tau**2, row.estimate, row.se], [tau2, w @ y / w.sum(), w.sum() ** -0.5])


def test_two_thousand_studies_recover_tau_and_the_components():
    bridge = fit_bridge(network_of(heterogeneous(1, 2000)))
    components = bridge.component_effects()
    assert bridge.tau == pytest.approx(0.6, abs=0.03)
    assert (abs(components.estimate - 1) < 3.5 * components.se).all()


@given(seeds)
def test_row_order_and_the_direction_of_a_contrast_change_nothing(seed):
    table = heterogeneous(seed)
    other = table.sample(frac=1, random_state=seed)
    turned = other[::2].rename(columns={"treatment": "comparator", "comparator": "treatment"})
    other = pd.concat([other[1::2], turned.assign(estimate=-turned.estimate)], ignore_index=True)
    assert_frame_equal(*(fit_bridge(network_of(t)).effects() for t in (table, other)), rtol=1e-9)


@given(seeds, st.sampled_from(["P", "A+B", "C"]))
def test_the_reference_only_selects_rows_and_reversed_pairs_change_sign(seed, reference):
    bridge = fit_bridge(network_of(heterogeneous(seed)))
    everything = bridge.effects()
    selected = everything[everything.comparator == reference].reset_index(drop=True)
    assert_frame_equal(bridge.effects(reference), selected)
    square = everything.pivot(index="treatment", columns="comparator", values="estimate")
    assert_allclose(square, -square.T)


@given(seeds, st.sampled_from([1e-9, 1e9]))
def test_effects_follow_the_outcomes_unit(seed, unit):
    table = heterogeneous(seed)
    scaled = table.assign(estimate=table.estimate * unit, se=table.se * unit)
    first, second = (fit_bridge(network_of(t)).effects("P") for t in (table, scaled))
    assert_allclose(second[["estimate", "se"]] / unit, first[["estimate", "se"]], rtol=1e-7)


@given(seeds)
def test_influences_at_the_fitted_tau_sum_to_the_contrast_with_multi_arm_trials(seed):
    bridge = fit_bridge(network_of(heterogeneous(seed)))
    edges = bridge.influence("B+C", "A")
    assert bridge.tau > 0
    reported = bridge.effects("A").set_index("treatment").estimate["B+C"]
    assert edges.influence @ edges.estimate == pytest.approx(reported)


def test_unidentified_components_and_contrasts_are_withheld():
    network = network_of([("1", "A+B", "P", 1, 0.3), ("2", "D+C", "D", 2, 0.4)])
    bridge = fit_bridge(network)
    components = bridge.component_effects().set_index("component")
    assert list(components.index[components.estimable]) == ["C"]
    assert components.drop("C").select_dtypes("number").isna().all(axis=None)
    effects = bridge.effects("P").set_index("treatment")
    assert_allclose(effects.estimate, [1, np.nan, np.nan])
    assert "not identified" in effects.note["D"]
    assert not connectivity(network).bridgeable
    with pytest.raises(InputError, match="not identified"):
        bridge.influence("D", "P")


def test_shared_components_bridge_a_gap_that_nothing_can_test():
    rows = [("1", "A", "P", 1, 0.3), ("2", "B", "P", 2, 0.4), ("3", "A+B+C", "A+B", 4, 1.2)]
    bridge = fit_bridge(network_of(rows))
    links = bridge.connectivity
    assert (links.connected, links.bridgeable, links.bridging, links.rank) == (
        *(False, True, ["A", "B"], 3),
    )
    assert_allclose(bridge.effects("P").set_index("treatment").loc["A+B+C", "se"], 1.3)
    assert bridge.statistics[["p_additive", "q_difference", "i2"]].isna().all()
    assert bridge.tau == 0
    assert "Q tests nothing" in bridge.warnings[0]


def test_a_zero_cell_corrects_every_arm_of_its_trial_and_is_stated():
    agd = pd.DataFrame({"study": "S", "treatment": [*"ABC"], "events": [0, 5, 9], "n": 20})
    bridge = fit_bridge(Network("binary", agd=agd))
    row = bridge.effects("B").set_index("treatment").loc["C"]
    assert row.estimate == pytest.approx(np.log(9.5 / 11.5 / (5.5 / 15.5)))
    assert row.se**2 == pytest.approx(1 / 9.5 + 1 / 11.5 + 1 / 5.5 + 1 / 15.5)
    assert "study S: a cell is empty" in bridge.warnings[0]


def test_an_arm_without_events_corrects_every_rate_of_its_trial():
    agd = pd.DataFrame({"study": "S", "treatment": [*"ABC"], "events": [0, 5, 9]})
    bridge = fit_bridge(Network("count", agd=agd.assign(exposure=[10, 20, 30])))
    row = bridge.effects("B").set_index("treatment").loc["C"]
    assert_allclose([row.estimate, row.se**2], [np.log(9.5 / 30 / (5.5 / 20)), 1 / 9.5 + 1 / 5.5])


def test_a_three_arm_survival_trial_matches_one_cox_model_with_late_entry():
    from statsmodels.duration.hazard_regression import PHReg

    rng, arm = np.random.default_rng(1), np.repeat([0, 1, 2], 60)
    entry, status = rng.uniform(0, 1, 180), rng.binomial(1, 0.8, 180)
    time = entry + rng.exponential(1 + arm)
    agd = pd.DataFrame({"study": "S", "treatment": arm, "time": time, "status": status})
    ours = fit_bridge(Network("survival", agd=agd.assign(entry=entry))).effects("0")
    cox = PHReg(time, np.eye(3)[arm, 1:], status, entry, ties="efron").fit()
    assert_allclose(ours[["estimate", "se"]].T, [cox.params, cox.bse], atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"treatment_effects": "mixed"}, "fixed or random"),
        ({"tau": -1}, "at least 0"),
        ({"tau": np.nan}, "at least 0"),
        ({"treatment_effects": "fixed", "tau": 0.2}, "have no tau"),
        ({"link": "logit"}, "needs the link identity"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fit_bridge(network_of([("1", "A", "P", 1, 0.3)]), **settings)


def test_a_preset_tau_widens_the_interval():
    bridge = fit_bridge(network_of([("1", "A", "P", 1, 0.3)]), tau=0.4)
    assert bridge.effects("P").se[0] == pytest.approx(0.5)


def test_a_network_without_an_estimable_contrast_is_refused():
    with pytest.raises(InputError, match="no contrast is estimable"):
        fit_bridge(network_of([("1", "A+P", "A", 1, 0.3)]))


def test_a_survival_arm_without_events_falls_back_to_corrected_rates_and_says_so():
    arms = {"treatment": [*"AABBCC"], "time": [1, 2, 3, 4, 5, 6], "status": [0, 0, 1, 0, 1, 1]}
    bridge = fit_bridge(Network("survival", agd=pd.DataFrame(arms).assign(study="S")))
    assert_allclose(bridge.effects("A").estimate, np.log([1.5 / 7, 2.5 / 11]) - np.log(0.5 / 3))
    assert "study S: the Cox estimate is not finite" in bridge.warnings[0]
