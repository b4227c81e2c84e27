"""I², prediction intervals and the bridge's moderators, against metafor and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from itclab import Components, InputError, Network, bucher, fit_bridge
from itclab.methods.connectivity import comparisons
from itclab.methods.imputation.prediction import with_pooled_prediction
from itclab.methods.pooling.direct import direct_comparisons
from itclab.methods.pooling.edges import study_edges
from itclab.methods.pooling.heterogeneity import PREDICTION, typical_variance
from itclab.methods.pooling.linearisation import blocks_of

COLUMNS = ["study", "treatment", "comparator", "estimate", "se"]


@pytest.fixture(scope="module")
def bcg(reference_data):
    """The log odds ratios. Answers are metafor's: rma(yi, vi, mods, method = "DL") and predict."""
    arms = pd.read_csv(reference_data / "bcg_vaccine/agd.csv").set_index(["treatment", "study"])
    level, variance = (
        np.log(arms.events / (arms.n - arms.events)),
        1 / arms.events + 1 / (arms.n - arms.events),
    )
    table = arms.loc["Vaccinated", ["latitude"]].assign(
        treatment="V",
        comparator="U",
        estimate=level["Vaccinated"] - level["Unvaccinated"],
        se=np.sqrt(variance.groupby("study").sum()),
    )
    return table.reset_index()


def test_tau_i2_weights_and_prediction_are_metafors(bcg):
    network = Network("binary", contrasts=bcg)
    trials, pooled = direct_comparisons(network, reference="U")
    found = pooled.iloc[0][["estimate", "se", "tau", "i2", "q"]].tolist()
    assert found == pytest.approx([-0.7473923, 0.1922628, 0.6052631, 0.9264548, 163.164915])
    weights = trials.set_index("study").weight[["1", "2", "3"]]
    assert weights.tolist() == pytest.approx([0.05109415, 0.06434562, 0.04622032])
    normal = fit_bridge(network).effects("U", interval="normal")
    assert normal[PREDICTION].iloc[0].tolist() == pytest.approx([-1.9920982, 0.4973135])
    blocks = blocks_of(comparisons(network), study_edges(network, "logit", {}))
    assert typical_variance(blocks) == pytest.approx(0.02908162)
    for table in bucher(network), fit_bridge(network).effects():
        limits = table.set_index("treatment")[PREDICTION]
        assert limits.loc["V"].tolist() == pytest.approx(pooled[PREDICTION].iloc[0].tolist())
        assert limits.loc["U"].tolist() == pytest.approx((-limits.loc["V"])[::-1].tolist())
    assert bucher(network).attrs["i2"] == pytest.approx(0.9264548)


def test_a_regression_on_latitude_is_metafors(bcg):
    fit = fit_bridge(Network("binary", contrasts=bcg, moderators=["latitude"]))
    assert fit.slopes("U")[["estimate", "se"]].iloc[0].tolist() == pytest.approx(
        [-0.03157236, 0.006172559]
    )
    assert fit.statistics[["tau", "i2", "q_additive"]].tolist() == pytest.approx(
        [0.2190651, 0.561673, 25.095418]
    )
    north = fit.at({"latitude": 50}).effects("U", interval="normal").iloc[0]
    assert north[["estimate", "se", *PREDICTION]].tolist() == pytest.approx(
        [-1.275583, 0.1505852, -1.7965996, -0.7545664]
    )
    at_mean = fit.at({"latitude": bcg.latitude.mean()}).effects("U").estimate[0]
    assert fit.effects("U").estimate[0] == pytest.approx(at_mean)


def test_a_regression_on_categories_is_metafors(bcg):
    zones = pd.cut(bcg.latitude, [0, 20, 40, 90], labels=["hot", "mild", "cold"]).astype(str)
    fit = fit_bridge(Network("binary", contrasts=bcg.assign(zone=zones), moderators=["zone"]))
    slopes = fit.slopes("U").set_index("moderator")
    assert slopes.estimate.to_dict() == pytest.approx(
        {"zone: hot against cold": 0.9595149, "zone: mild against cold": 1.088728}
    )
    cold = fit.at({"zone": "cold"}).effects("U").iloc[0]
    assert [cold.estimate, cold.se] == pytest.approx([-1.271714, 0.1674914])
    with pytest.raises(InputError, match="no trial has polar as its zone"):
        fit.at({"zone": "polar"})


def exact_trials(unit=1.0, second="B", **options):
    """Against P, A's effect is 1 + 0.1 dose and the other's 2 + 0.1 dose. It has one trial."""
    rows = [("S1", "A", "P", 1.1, 0.2), ("S2", "A", "P", 1.3, 0.3), ("S3", "A", "P", 1.6, 0.1)]
    table = pd.DataFrame([*rows, ("S4", second, "P", 2.4, 0.2)], columns=COLUMNS)
    table = table.assign(dose=np.array([1, 3, 6, 4]) * unit, comparator_class="none")
    table["class"] = "drug"
    return Network("continuous", contrasts=table, moderators=["dose"], **options)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_one_trial_gives_an_effect_only_at_its_own_value_unless_its_class_lends_a_slope(unit):
    def effects(fit, dose):
        return fit.at({"dose": dose * unit}).effects("P").set_index("treatment")

    own = fit_bridge(exact_trials(unit))
    assert effects(own, 4).estimate.tolist() == pytest.approx([1.4, 2.4])
    elsewhere = effects(own, 5)
    assert elsewhere.estimate.isna().tolist() == [False, True] and "too little" in elsewhere.note.B
    assert (own.slopes("P").estimate * unit).tolist() == pytest.approx([0.1, np.nan], nan_ok=True)
    shared = fit_bridge(exact_trials(unit), interactions="class")
    assert effects(shared, 5).estimate.tolist() == pytest.approx([1.5, 2.5])
    assert "share their slopes" in shared.slopes("A").note[0]


def test_components_have_slopes_of_their_own():
    fit = fit_bridge(exact_trials(second="A+B", components=Components(inactive="P")))
    assert fit.at({"dose": 4}).component_effects().estimate.tolist() == pytest.approx([1.4, 1])
    assert fit.at({"dose": 5}).component_effects().estimable.tolist() == [True, False]


def test_exchangeable_slopes_are_refused():
    with pytest.raises(InputError, match="cannot make them exchangeable"):
        fit_bridge(exact_trials(), interactions="exchangeable")


@pytest.mark.parametrize("seed", range(3))
def test_multi_arm_trials_give_the_weighted_regression_of_their_arms(seed):
    rng = np.random.default_rng(seed)
    designs = ["ABC", "AB", "BC", "AC", "ABC", "AB", "AC", "BC"]
    rows = [(f"S{i}", t, z) for i, z in enumerate(rng.normal(size=8)) for t in designs[i]]
    arms = pd.DataFrame(rows, columns=["study", "treatment", "z"]).assign(n=50)
    arms = arms.assign(mean=rng.normal(size=len(arms)), se=rng.uniform(0.1, 0.5, len(arms)))
    fit = fit_bridge(Network("continuous", agd=arms, moderators=["z"]), tau=0.3)
    treated = pd.get_dummies(arms.treatment)[["B", "C"]].to_numpy(float)
    x = np.hstack([treated, treated * (arms[["z"]].to_numpy() - 1), pd.get_dummies(arms.study)])
    weighted = x.T / (arms.se.to_numpy() ** 2 + 0.3**2 / 2)
    answer = np.linalg.solve(weighted @ x, weighted @ arms["mean"])
    found = pd.concat([fit.at({"z": 1}).effects("A"), fit.slopes("A")])
    assert found.estimate.tolist() == pytest.approx(answer[:4])
    assert found.se.tolist() == pytest.approx(np.linalg.inv(weighted @ x).diagonal()[:4] ** 0.5)


def test_prediction_intervals_cover_a_new_trials_effect():
    rng, chances = np.random.default_rng(1), []
    se = rng.uniform(0.15, 0.5, 8)
    for estimates in rng.normal(0, np.hypot(se, 0.5), (80, 8)):
        table = pd.DataFrame({"study": range(8), "estimate": estimates, "se": se})
        network = Network("binary", contrasts=table.assign(treatment="A", comparator="B"))
        chances.append(np.diff(norm.cdf(bucher(network)[PREDICTION].iloc[0], scale=0.5)))
    assert 0.92 < np.mean(chances) < 0.985


def test_nothing_is_predicted_without_a_tau():
    one = Network("binary", contrasts=pd.DataFrame([("S", "A", "B", 1, 0.2)], columns=COLUMNS))
    assert PREDICTION[0] not in bucher(one, treatment_effects="random")
    assert PREDICTION[0] not in fit_bridge(exact_trials(), "fixed").effects()
    assert direct_comparisons(one).pooled[["tau", "i2", *PREDICTION]].isna().all(axis=None)


def test_a_trial_without_events_is_listed_but_not_pooled():
    arms = pd.DataFrame({"study": np.repeat(["S1", "S2", "S3"], 2), "treatment": ["A", "B"] * 3})
    network = Network("binary", agd=arms.assign(events=[0, 0, 0, 4, 3, 9], n=200))
    trials, pooled = direct_comparisons(network, reference="B")
    assert "no events" in trials.note[0] and "half an event" in trials.note[1]
    assert pooled.trials[0] == 2 and trials.weight.sum() == pytest.approx(1)
    assert pooled.estimate[0] == pytest.approx(bucher(network).estimate[0])


def test_the_variance_between_imputations_widens_a_prediction():
    averaged = pd.DataFrame(
        [(0, -3, 3, -5, 5)], columns=["estimate", "lower", "upper", *PREDICTION]
    )
    pooled = pd.DataFrame({"estimate": [0], "lower": -7.5, "upper": 7.5})
    assert with_pooled_prediction(averaged, pooled)[PREDICTION].iloc[0].tolist() == [-8.5, 8.5]
