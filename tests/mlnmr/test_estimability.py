import numpy as np
import pandas as pd
import pytest

from itclab.data.arms import PatientArm
from itclab.data.components import Components
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.effects import component_effects, conditional_effects, marginal_effects
from itclab.mlnmr.estimability import Estimability
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.settings import Model
from tests.mlnmr.direct import given_fit
from tests.simulate import MARGINS, cohort, split

TWO_TRIALS = {"S1": ("PBO", "A"), "S3": ("PBO", "B")}
ELSEWHERE = Population({"age_mean": 70, "age_sd": 8, "male_mean": 0.5})
LOW_EGFR = Population({"egfr_c_mean": -1, "egfr_c_sd": 1.8})


def network(trials=TWO_TRIALS, rows=None, covariates=MARGINS):
    rows = cohort("binary", trials=trials) if rows is None else rows
    return Network("binary", covariates=covariates, **split("binary", rows))


def verdict(table, *pair):
    return tuple(table.loc[pair, ["estimable", "identified_by", "grade"]])


@pytest.fixture(scope="module")
def heart_failure(reference_data):
    names = "ipd", "agd", "agd_covariates"
    data = {name: pd.read_csv(reference_data / "heart_failure" / f"{name}.csv") for name in names}
    parts = Components(inactive="Std")
    network = Network("survival", covariates={"egfr_c": "normal"}, components=parts, **data)
    return given_fit(Design(network, Model()), draws=20)


def test_two_trials_compare_only_in_the_aggregate_trials_population():
    screen = Estimability(two := network())
    own, elsewhere = screen.treatments(two.population("S3")), screen.treatments(ELSEWHERE)
    assert verdict(own, "B", "A") == (False, "none", "not identified")
    assert "published effect is marginal" in own.note["B", "A"]
    assert not own.ecological.any()
    assert verdict(elsewhere, "A", "PBO") == (True, "ipd", "exact")
    assert verdict(elsewhere, "B", "A") == (False, "none", "not identified")
    assert "within-trial comparisons" in elsewhere.note["B", "A"]
    assert screen.marginal(two.population("S3"), ["PBO", "B"]).estimable.all()
    assert not screen.marginal(ELSEWHERE, ["PBO", "B"]).estimable["B", "A"]


def test_a_class_lends_its_interaction_and_says_so():
    shared = Estimability(network(), Model(interactions="class")).treatments(ELSEWHERE)
    assert verdict(shared, "B", "PBO") == (True, "aggregate", "first-order screen")
    assert shared.note["B", "PBO"] == "through the shared modifier assumption"
    assert shared.note["A", "PBO"] == ""
    freed = Estimability(network(), Model(interactions="class", free=("age",)))
    assert not freed.treatments(ELSEWHERE).estimable["B", "PBO"]


def test_exchangeable_interactions_are_reported_with_the_independent_grade():
    table = Estimability(network(), Model(interactions="exchangeable")).treatments(ELSEWHERE)
    assert verdict(table, "B", "PBO") == (True, "none", "not identified")
    assert "exchangeable" in table.note["B", "PBO"]


def test_an_interaction_from_two_aggregate_trials_is_ecological():
    three = network(TWO_TRIALS | {"S4": ("PBO", "B")}, covariates={"age": "normal"})
    table = Estimability(three).treatments(ELSEWHERE)
    assert verdict(table, "B", "PBO") == (True, "aggregate", "first-order screen")
    assert table.ecological["B", "PBO"]
    assert not table.ecological["A", "PBO"]


def test_an_arm_of_women_identifies_nothing_about_men():
    rows = cohort("binary", trials=TWO_TRIALS).query("treatment != 'A' or male == 0")
    screen = Estimability(network(rows=rows))
    for male, estimable in (0, True), (0.5, False), (1, False):
        target = Population({"age_mean": 70, "male_mean": male})
        assert screen.treatments(target).estimable["A", "PBO"] == estimable


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_no_unit_decides_a_verdict(unit):
    rows = cohort("binary", trials=TWO_TRIALS).eval(f"age = age * {unit}")
    target = Population({"age_mean": 70 * unit, "male_mean": 0.5})
    expected = Estimability(network()).treatments(ELSEWHERE)
    pd.testing.assert_frame_equal(Estimability(network(rows=rows)).treatments(target), expected)


@pytest.mark.parametrize("egfr", [-1, 0, 0.5])
def test_heart_failure_matches_the_row_space_written_out(heart_failure, egfr):
    network = heart_failure.network
    parts, rows = network.composition, []
    for study in network.studies:
        first, second = network.arms_of(study)
        m = parts.loc[second.treatment] - parts.loc[first.treatment]
        at = (
            [[1, (first.mean[0] + second.mean[0]) / 2]]
            if not isinstance(first, PatientArm)
            else np.eye(2)
        )
        rows += [np.kron(w, m) for w in at]
    table = heart_failure.estimability.treatments(Population({"egfr_c_mean": egfr}))
    for (t, u), estimable in table.estimable.items():
        v = np.kron([1, egfr], parts.loc[t] - parts.loc[u])
        assert estimable == (np.linalg.matrix_rank([*rows, v]) == np.linalg.matrix_rank(rows))
    assert "exact" not in set(table.grade)


def test_unidentified_components_and_contrasts_are_withheld(heart_failure):
    table = component_effects(heart_failure, Population({"egfr_c_mean": 0})).set_index("component")
    assert list(table.index[~table.estimable]) == ["A", "B"]
    for shown in table, conditional_effects(heart_failure, LOW_EGFR):
        numbers = shown.select_dtypes(float)
        assert numbers[~shown.estimable].isna().all(axis=None)
        assert numbers[shown.estimable].notna().all(axis=None)


def test_marginal_effects_are_screened_against_the_donors_arms(heart_failure):
    def shown(donor):
        table = marginal_effects(heart_failure, LOW_EGFR, donor, times=12)
        return set(table.treatment[table.estimate.notna()])

    assert shown("HF-3") >= {"Std+B", "B+M", "B+M+S"}
    assert "Std" not in shown("HF-3")
    assert shown("HF-2") == {"Std", "Std+M"}


@pytest.mark.parametrize("effects", [component_effects, conditional_effects])
def test_no_modifier_is_silently_zero(heart_failure, effects):
    with pytest.raises(InputError, match="the target needs a number for egfr_c_mean"):
        effects(heart_failure)
