"""A design's keys are read as written, and its faults are named with their keys."""

import subprocess
import sys
from itertools import product
from math import log, sqrt

import numpy as np
import pytest

from itclab import Estimand, InputError, Simulate, generate, true_value
from itclab.data.covariates.measurements import Normal
from itclab.data.margins import MARGINS
from itclab.outcomes import OUTCOMES
from itclab.simulation.catalogue import MARGIN_FACTS, OUTCOME_FACTS, SUMMARIES
from itclab.simulation.numbers import read_number
from itclab.simulation.settings import Trial, messages
from itclab.validation import validate

AC = {"data": "ipd", "n": 100, "allocation": ["A", "C"]}
USUAL = {
    "outcome": "binary",
    "covariates": {"age": "normal", "x2": "normal", "x3": "normal"},
    "treatments": {"C": None, "A": {"effect": "log(0.5)", "class": "new"}, "B": {}},
    "trials": {"AC": AC},
}


def trial(**keys):
    return {"trials": {"AC": AC | keys}}


def faults(changes):
    found = []
    simulate = validate(Simulate, USUAL | changes, "", found, ["simulate"])
    return found or messages(simulate)


def test_settings_are_checked_without_numpy_or_pandas():
    code = (
        "import sys; from itclab.simulation.settings import Simulate, problems; "
        f"print(list(problems(Simulate(**{USUAL}))), {{'numpy', 'pandas'}} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[] set()"


def test_the_catalogue_agrees_with_the_registries():
    assert {name: (tuple(own.links.split()), own.timed) for name, own in OUTCOME_FACTS.items()} == {
        name: (own.family.links, own.timed) for name, own in OUTCOMES.items()
    }
    assert set(MARGIN_FACTS) == {name for name, kind in MARGINS.items() if not kind.labelled}
    assert set(SUMMARIES) == set(Normal.summaries)
    for margin, mean, sd in product(MARGIN_FACTS, [-1, 0, 0.2, 1, 3], [0.1, 0.45]):
        refused = faults({"covariates": {"x": margin}} | trial(means=mean, sds=sd))
        assert bool(refused) == bool(MARGINS[margin].impossibility("x", mean, sd))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("log(0.25)", log(0.25)),
        ("-log( 2/3 )", log(1.5)),
        ("sqrt(0.2)", sqrt(0.2)),
        ("1/1.3", 1 / 1.3),
        ("log(8.5) / 1.3", log(8.5) / 1.3),
        ("-1e-3", -0.001),
    ],
)
def test_a_number_may_be_worked_out(text, value):
    assert read_number(text) == pytest.approx(value, rel=1e-14)


@pytest.mark.parametrize(
    "text", ["log(0)", "sqrt(-1)", "1/0", "exp(999)", "1e999", "2**3", "abs(1)", "nan", "", True]
)
def test_anything_else_is_no_number(text):
    (fault,) = faults({"intercept": text})
    assert fault.startswith("simulate.intercept: ") and "number" in fault


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"link": "log"}, "link: a binary outcome needs the link logit or probit or cloglog"),
        ({"prognostic": {"aeg": 1}}, "prognostic.aeg: unknown covariate; did you mean age?"),
        ({"prognostic": {"age": "big"}}, "prognostic.age: should be a number"),
        ({"prognostic": [1, 2]}, "prognostic: it has 2 numbers, for 3 covariates"),
        ({"correlation": -0.5}, "correlation: with 3 covariates it must be above -0.5"),
        ({"correlation": [[1, 0], [0, 1]]}, "correlation: give one number, or 3 rows"),
        ({"correlation": [[1, 0, 0], [0.1, 1, 0], [0, 0, 1]]}, "correlation: the matrix must be"),
        ({"correlation": [[1, 0.9, 0.9], [0.9, 1, 0], [0.9, 0, 1]]}, "correlation: no covariates"),
        ({"covariates": {"time": "normal"}}, "covariates.time: a covariate cannot be called"),
        ({"covariates": {"x": "gamma"}}, "trials.AC.means: this key is required, for x"),
        ({"residual_sd": {"A": 1, "C": 2}}, "residual_sd: give one for every treatment"),
        ({"residual_sd": 0}, "residual_sd: should be greater than 0"),
        ({"exposure": [2, 1]}, "exposure: give the lower limit first"),
        ({"outcome": "survival", "hazard": {"cured": 0.3}}, "hazard.cured: a cured patient"),
        ({"censoring": {"rat": 1}}, "censoring.rat: unknown key; did you mean rate?"),
        ({"treatments": {"A": {}, "a": {}, "C": {}}}, "treatments: the names A, a must differ"),
        ({"trials": {"AC": AC | {"copies": 2}, "AC_2": AC}}, "trials: the names AC_2, AC_2"),
        (trial(allocation=["A", "D"]), "trials.AC.allocation.D: unknown treatment"),
        (trial(allocation=["A", "A"]), "trials.AC.allocation: a treatment is listed twice"),
        (trial(allocation={"A": 99, "C": 1}), "trials.AC.n: 100 patients leave fewer than 2 on C"),
        (trial(allocation=["A"], data="contrasts"), "trials.AC.data: a trial with one arm"),
        (trial(means={"age": 1}), "trials.AC.means: it lacks x2, x3"),
        (trial(n=10**6, copies=9), "trials: a replicate would have 9,000,000 patients"),
        (trial(copies=0), "trials: there are 0 copies in all"),
    ],
)
def test_a_fault_is_named_once_with_its_key(changes, expected):
    (fault,) = faults(changes)
    assert fault.startswith(f"simulate.{expected}")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"treatment": "Z"}, "treatment: Z is an unknown treatment"),
        ({"treatment": "B"}, "treatment: no trial has an arm of B"),
        ({"treatment": "C"}, "comparator: a treatment cannot be its own comparator"),
        ({"target": "ac"}, "target: ac is an unknown trial; did you mean AC"),
        ({"target": None}, "target: name the trial"),
    ],
)
def test_an_estimands_fault_is_refused(changes, expected):
    estimand = Estimand(**{"treatment": "A", "comparator": "C", "target": "AC"} | changes)
    with pytest.raises(InputError, match=f"^estimand.{expected}"):
        true_value(Simulate(**USUAL), estimand)


def test_a_faulty_design_draws_nothing():
    with pytest.raises(InputError, match="unknown covariate"):
        generate(Simulate(**USUAL | {"prognostic": {"z": 1}}), np.random.default_rng(1))


@pytest.mark.parametrize(
    ("n", "allocation", "sizes"),
    [
        (200, {"A": 2, "C": 1}, [133, 67]),
        (101, ["A", "B", "C"], [34, 34, 33]),
        (30, {"A": 0.1, "B": 0.2, "C": 0.7}, [3, 6, 21]),
    ],
)
def test_arms_have_the_nearest_sizes_that_add_up(n, allocation, sizes):
    assert list(Trial(data="ipd", n=n, allocation=allocation).sizes.values()) == sizes


def test_settings_survive_being_written_out():
    treatments = {1: {"class": 7, "modifiers": [1, 2, 3]}, 2: {}}
    changes = {"exposure": [1, 2], "censoring": "1/2", "treatments": treatments}
    simulate = Simulate(**USUAL | changes | trial(allocation={1: 2, 2: 1}))
    assert simulate.censoring.rate == 0.5 and not messages(simulate)
    assert Simulate.model_validate_json(simulate.model_dump_json()) == simulate
