"""Bad labels, contrasts, values, survival times, models and targets."""

import numpy as np
import pandas as pd
import pytest

from itclab.data.components import Components
from itclab.data.integration import Integration
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.settings import Model, Priors, Sampler
from tests.simulate import MARGINS, cohort, split


def refusal(call, *arguments, **keywords):
    with pytest.raises(InputError) as error:
        call(*arguments, **keywords)
    return str(error.value)


def tables(outcome):
    return split(outcome, cohort(outcome, n=6))


def contrasts(*rows):
    return pd.DataFrame(rows, columns=["treatment", "comparator", "estimate", "se"]).assign(
        study="T"
    )


def arms(*treatments):
    studies = [f"S{i // 2}" for i in range(len(treatments))]
    return pd.DataFrame({"study": studies, "treatment": treatments, "events": 3, "n": 9})


@pytest.mark.parametrize(
    ("outcome", "table", "cells", "cause"),
    [
        ("binary", "agd", {"n": 0}, "n must be a whole number, 1 or more"),
        ("continuous", "ipd", {"outcome": None}, "outcome must be a number, but is missing"),
        ("continuous", "agd", {"se": 0}, "se must be a number above 0"),
        ("continuous", "agd", {"mean": np.inf}, "mean must be a number"),
        ("count", "ipd", {"outcome": 1.5}, "outcome must be a whole number"),
        ("count", "ipd", {"exposure": 0}, "exposure must be a number above 0"),
        ("count", "ipd", {"male": 2}, "male must be 0 or 1"),
        ("count", "agd", {"events": -1}, "events must be a whole number, 0 or more"),
        ("count", "agd", {"age_sd": "wide"}, "age_sd must be a number"),
        ("survival", "agd_covariates", {"male_mean": 1.2}, "a proportion is between 0 and 1"),
        ("survival", "agd_covariates", {"treatment": "Z"}, "is in agd_covariates, but not in agd"),
        *(
            ("survival", table, cells, cause)
            for table in ("ipd", "agd")
            for cells, cause in [
                ({"time": 0}, "time must be a number above 0"),
                ({"status": 4}, "status must be 0 (censored)"),
                ({"entry": -1}, "entry must be a number, 0 or more"),
                ({"entry": 2, "time": 2}, "entry must come before time"),
                ({"status": 3}, "status 3 needs an interval_start"),
                ({"status": 3, "interval_start": 2, "time": 2}, "needs an interval_start"),
                ({"status": 3, "entry": 1, "interval_start": 0, "time": 2}, "needs an interval"),
            ]
        ),
    ],
)
def test_a_bad_value_is_refused_with_its_study(outcome, table, cells, cause):
    data = tables(outcome)
    bad = data[table] = data[table].astype(object)
    bad.loc[bad.index[0], list(cells)] = list(cells.values())
    message = refusal(Network, outcome, covariates=MARGINS, **data)
    assert any(
        cause in line and f"study {bad.study.iloc[0]}" in line for line in message.split("\n")
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("A", "A", 0, 1)], "cannot be its own comparator"),
        ([("A", "B", 1, 1), ("B", "A", -1, 1)], "compared twice"),
        ([("A", "B", 1, 1), ("C", "B", 1, 1)], "lacks A and C"),
        ([("A", "B", np.inf, 1)], "estimate must be a number"),
        ([("A", "B", 1, 0)], "se must be a number above 0"),
        ([("A", None, 1, 1)], "comparator must not be empty"),
        ([("A", "B", 0.5, 0.2), ("B", "C", 0.2, 0.2), ("A", "C", 1.4, 0.2)], "do not add up"),
        ([("A", "B", 0, 0.1), ("B", "C", 0, 0.1), ("A", "C", 0, 0.5)], "cannot all come from one"),
    ],
)
def test_bad_contrasts_are_refused_with_their_study(rows, cause):
    message = refusal(Network, "binary", contrasts=contrasts(*rows))
    assert cause in message
    assert "study T" in message


def test_rounded_contrasts_are_accepted():
    rounded = contrasts(("A", "B", 0.5, 0.02), ("B", "C", 0.2, 0.02), ("A", "C", 0.8, 0.02))
    assert Network("binary", contrasts=rounded).treatments == ("A", "B", "C")


@pytest.mark.parametrize(
    ("data", "causes"),
    [
        ({}, ["no data"]),
        ({"contrasts": contrasts()}, ["no data"]),
        ({"agd": arms("A++B", "A"), "components": Components()}, ["A++B has an empty", "S0"]),
        ({"agd": arms("A+A", "A"), "components": Components()}, ["A+A repeats", "S0"]),
        ({"agd": arms("A", "B"), "components": Components(inactive="Z")}, ["inactive is Z"]),
        ({"agd": arms("Placebo", "A", "placebo", "B")}, ["differ only in case", "in pieces"]),
        (
            {"agd": arms("A", "B").assign(study="T"), "contrasts": contrasts(("A", "C", 1, 1))},
            ["study T has the arms A, B"],
        ),
    ],
)
def test_bad_labels_are_refused(data, causes):
    message = refusal(Network, "binary", **data)
    assert all(cause in message for cause in causes)


def test_a_plus_sign_is_part_of_a_name_unless_components_are_declared():
    assert list(Network("binary", agd=arms("Len+Dex", "Dex")).composition) == ["Len+Dex"]


def test_person_time_cannot_stand_in_for_survival_times():
    assert "person-time" in refusal(Network, "survival", agd=tables("count")["agd"])


def test_summaries_must_be_given_and_constant_within_an_arm():
    data = tables("survival")
    assert "no column age_mean" in refusal(Network, "survival", agd=data["agd"], covariates=MARGINS)
    rows = data["agd"].merge(data["agd_covariates"])
    rows.loc[0, "age_mean"] += 1
    message = refusal(Network, "survival", agd=rows, covariates=MARGINS)
    assert "study S3" in message
    assert "differ from row to row" in message


def test_summaries_that_no_points_can_have_name_their_study():
    agd = arms("A", "B").assign(dose_mean=1, dose_sd=300)
    network = Network("binary", agd=agd, covariates={"dose": "lognormal"})
    assert "study S0, treatment A: no integration points" in refusal(Design, network, Model())


@pytest.mark.parametrize(
    ("data", "model", "cause"),
    [
        ({"agd": arms("A", "B", "A"), "anchored": False}, {}, "study S1 has only one arm"),
        (
            {"contrasts": contrasts(("A", "B", 1, 1)), "covariates": MARGINS},
            {},
            "study T gives only",
        ),
        ({"agd": arms("A", "B")}, {"link": "identity"}, "identity"),
        (
            {"agd": arms("A", "B").assign(male_mean=0.5), "covariates": {"male": "bernoulli"}},
            {"interactions": "class"},
            "a class for A, B",
        ),
    ],
)
def test_a_model_that_does_not_suit_the_network_is_refused(data, model, cause):
    assert cause in refusal(Design, Network("binary", **data), Model(**model))


@pytest.mark.parametrize(
    ("settings", "key", "value"),
    [
        *((Priors, "treatment", value) for value in (0, np.inf, np.nan)),
        (Integration, "points", 0),
        (Sampler, "chains", 0),
        (Sampler, "warmup", 0),
    ],
)
def test_a_bad_setting_is_named(settings, key, value):
    with pytest.raises(ValueError, match=key):
        settings(**{key: value})


@pytest.mark.parametrize(
    ("male", "weights", "cause"),
    [
        ([0, 0.5], None, "must hold 0 or 1"),
        ([0, None], None, "a number in every cell"),
        ([0, 1], [-1, 2], "none negative"),
        ([0, 1], [0, 0], "not all zero"),
        ([0, 1], [1], "a weight for each row"),
    ],
)
def test_bad_target_rows_are_refused(male, weights, cause):
    rows = pd.DataFrame({"age": 60, "male": male})
    assert cause in refusal(lambda: Population.from_rows(rows, weights).check(MARGINS))
