import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.anchored import bucher, maic, stc, two_stage_stc
from tests.simulate import MARGINS, aggregate, patients


def triangle(seed=0, n=300, individual=("S1",)):
    rows = patients(seed, n)
    ipd, agd = rows[rows.study.isin(individual)], aggregate(rows[rows.study == "S3"])
    return {"ipd": ipd[ipd.treatment != "B"], "agd": agd}


def network(tables):
    return Network("binary", **tables, covariates=MARGINS)


def effect(table, treatment="A", comparator="B"):
    return table.set_index(["treatment", "comparator"]).loc[treatment, comparator]


def test_bucher_subtracts_log_odds_ratios_and_adds_variances():
    agd = pd.DataFrame(
        {"study": [1, 1, 2, 2], "treatment": list("ACBC"), "events": [30, 20, 25, 40], "n": 100}
    )
    table = bucher(Network("binary", agd=agd))
    assert len(table) == 6
    assert effect(table).estimate == pytest.approx(logit([0.3, 0.2, 0.25, 0.4]) @ [1, -1, -1, 1])
    assert effect(table).se ** 2 == pytest.approx((1 / agd.events + 1 / (100 - agd.events)).sum())
    assert effect(table, "B", "A").upper == pytest.approx(-effect(table).lower)
    assert effect(table).note == "through C"


@pytest.mark.parametrize("method", [maic, stc])
def test_the_published_trial_adds_its_variance(method):
    data = network(triangle())
    table, published = method(data, "S3"), effect(bucher(data), "B", "PBO")
    own = effect(table, "A", "PBO")
    assert effect(table).estimate == pytest.approx(own.estimate - published.estimate)
    assert effect(table).se == pytest.approx(np.hypot(own.se, published.se))


def test_the_adjusted_methods_find_the_effect_in_the_published_population():
    data = network(triangle(n=40_000))
    own_rows = patients(1, 400_000).query("study == 'S3' and treatment == 'B'")
    prognosis = -0.7 + np.column_stack([own_rows.age - 60, own_rows.male]) @ [0.06, 0.1]
    truth = np.subtract(*(logit(np.mean(1 / (1 + np.exp(-prognosis - d)))) for d in (0.8, -0.4)))
    for table in maic(data, "S3"), stc(data, "S3"):
        assert effect(table).estimate == pytest.approx(truth, abs=3 * effect(table).se)
    assert effect(bucher(data)).upper < truth


def test_two_stage_stc_in_the_published_population_is_g_computation():
    data = network(triangle())
    two_stage = two_stage_stc(data, "S3", data.population("S3"))
    assert two_stage.estimate.tolist() == pytest.approx(stc(data, "S3").estimate.tolist())
    elsewhere = Population({"age_mean": 50, "age_sd": 20, "male_mean": 0.2})
    assert abs(effect(two_stage_stc(data, "S3", elsewhere)).estimate) < effect(two_stage).estimate


def test_several_trials_are_pooled():
    data = network(triangle(individual=("S1", "S2")))
    both = effect(stc(data, "S3", treatment_effects="fixed"), "A", "PBO")
    each = [effect(stc(network(triangle(individual=[s])), "S3"), "A", "PBO") for s in ("S1", "S2")]
    assert both.se**-2 == pytest.approx(sum(one.se**-2 for one in each), rel=0.01)
    assert both.note == "from S1, S2"


def test_a_failed_fit_gives_its_reason():
    tables = triangle()
    tables["ipd"] = tables["ipd"].assign(
        outcome=lambda rows: rows.outcome * (rows.treatment == "A")
    )
    row = effect(stc(network(tables), "S3"))
    assert np.isnan(row.estimate)
    assert "study S1" in row.note


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["S1"], "has individual data"), (["S9"], "no study S9"), (["S3", "log"], "needs the link")],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        maic(network(triangle()), *arguments)
