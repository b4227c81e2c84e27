from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.anchored import bucher, maic, stc, two_stage_stc
from tests.methods.outcomes import OUTCOMES, TARGET, effect, network, tables, trial

METHODS = [bucher, partial(maic, target="BC", resamples=60, seed=1), partial(stc, target="BC")]


def test_cox_contrasts_with_late_entry_match_the_heart_failure_trials(reference_data):
    ipd, agd, contrasts = (
        pd.read_csv(reference_data / f"heart_failure/{name}.csv")
        for name in ("ipd", "agd", "contrasts")
    )
    rows = pd.concat([ipd.assign(entry=0), agd])[agd.columns]
    for expected in contrasts.itertuples():
        table = bucher(Network("survival", agd=rows[rows.study == expected.study]))
        found = effect(table, expected.treatment, expected.comparator)
        assert (found.estimate, found.se) == pytest.approx((expected.estimate, expected.se), 1e-6)


@pytest.mark.parametrize("outcome", ["continuous", "count"])
def test_patients_and_their_summaries_give_one_contrast(outcome):
    rng = np.random.default_rng(0)
    trial(outcome, rng, "AC", "A", 300, 0)
    own = Network(outcome, ipd=trial(outcome, rng, "BC", "B", 300, 0.5))
    c, b = tables(outcome)["agd"].iloc[::-1].to_dict("records")
    if outcome == "continuous":
        expected = b["mean"] - c["mean"], np.hypot(b["se"], c["se"])
    else:
        ratio = b["events"] / b["exposure"] / (c["events"] / c["exposure"])
        expected = np.log(ratio), np.sqrt(1 / b["events"] + 1 / c["events"])
    published = Network(outcome, agd=tables(outcome)["agd"])
    patients, summaries = (effect(bucher(data), "B", "C") for data in (own, published))
    assert (summaries.estimate, summaries.se) == pytest.approx(expected)
    assert patients.estimate == pytest.approx(summaries.estimate)
    # Only patients' counts can show that they vary by more than Poisson's.
    assert (
        patients.se > summaries.se if outcome == "count" else np.isclose(patients.se, summaries.se)
    )


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_bucher_takes_contrasts_as_given_even_from_four_arms(outcome):
    se = [0.3, 0.32, 0.35, 0.31, 0.38, 0.33]
    rows = [("S1", a, b, 0, s) for (a, b), s in zip(combinations("ACDE", 2), se, strict=True)]
    columns = ["study", "treatment", "comparator", "estimate", "se"]
    contrasts = pd.DataFrame([*rows, ("S2", "C", "B", 0.7, 0.4)], columns=columns)
    found = effect(bucher(Network(outcome, contrasts=contrasts)))
    assert (found.estimate, found.se) == pytest.approx((0.7, 0.5))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("outcome", ["binary", "count", "survival"])
def test_an_arm_without_events_states_its_correction(outcome, method):
    given = tables(outcome)
    given["agd"].loc[
        given["agd"].treatment == "B", "status" if outcome == "survival" else "events"
    ] = 0
    table = method(network(outcome, **given))
    assert np.isfinite(table[["estimate", "se"]]).all(axis=None)
    assert "study BC" in effect(table).note
    assert "half" in effect(table).note
    assert "half" not in effect(table, "A", "C").note


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("table", "study"), [("ipd", "AC"), ("agd", "BC")])
def test_inexact_times_are_refused_with_the_study(table, study, method):
    given = tables("survival")
    given[table].loc[0, "status"] = 2
    with pytest.raises(InputError, match=f"study {study}: Cox regression needs status 0 or 1"):
        method(network("survival", **given))


def test_survival_stc_is_conditional_on_request_and_survival_maic_needs_a_seed():
    data = network("survival")
    assert not stc(data, "BC").note.str.contains("conditional").any()
    assert "unlike a published effect" in effect(stc(data, "BC", "conditional")).note
    assert "as it gives no SDs" in effect(stc(data, TARGET), "A", "C").note
    with pytest.raises(InputError, match="needs a seed"):
        maic(data, "BC", resamples=50)
    assert maic(data, "BC").se.notna().all()


def test_maic_refuses_a_population_out_of_reach():
    given = tables("count")
    given["agd"]["x_mean"] = 9
    with pytest.raises(InputError, match=r"study AC: no MAIC weights exist.*x has mean 9"):
        maic(network("count", **given), "BC")


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("outcome", ["continuous", "count"])
def test_the_outcomes_unit_does_not_matter(outcome, unit):
    given, factor = tables(outcome), unit if outcome == "continuous" else 1
    for table in given.values():
        table[table.columns.intersection(["exposure", "mean", "se"])] *= unit
    given["ipd"]["outcome"] *= factor
    two_stage = partial(two_stage_stc, study="BC", target=network(outcome).population("AC"))
    for method in *METHODS, two_stage:
        found, expected = (method(network(outcome, **t))[["estimate", "se"]] for t in (given, {}))
        np.testing.assert_allclose(found / factor, expected, rtol=1e-4)


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("outcome", OUTCOMES[1:])
def test_the_published_trial_adds_its_variance(outcome, method):
    data = network(outcome)
    table, published = method(data), effect(bucher(data), "B", "C")
    own = effect(table, "A", "C")
    assert effect(table).estimate == pytest.approx(own.estimate - published.estimate)
    assert effect(table).se == pytest.approx(np.hypot(own.se, published.se))
