"""The contract of every method in the registry."""

import pandas as pd
import pytest

from itclab.analysis.load import load
from itclab.analysis.methods import METHODS
from itclab.analysis.results import LABELS, NUMBERS, PREDICTION, Results
from itclab.analysis.settings import METHOD_NAMES
from itclab.errors import InputError
from itclab.methods.anchored import maic
from itclab.report import wording
from itclab.report.sections.methods import ASSUMPTIONS
from itclab.resources import REPOSITORY


@pytest.fixture(scope="module")
def problem():
    return load(REPOSITORY / "config/analyses/binary/analysis.yaml")


def test_the_settings_allow_exactly_the_registered_methods():
    assert set(METHOD_NAMES) == set(METHODS)


def test_the_report_can_name_and_describe_every_method():
    assert METHODS.keys() <= wording.METHODS.keys() & ASSUMPTIONS.keys()


@pytest.mark.parametrize("name", METHODS)
def test_a_network_and_a_target_give_rows_of_effects(problem, name):
    method, settings = METHODS[name], {"treatment_effects": "fixed", "interactions": "class"}
    assert method.can_estimate(Results(problem))
    rows = method.effects(
        problem.network, problem.targets["cedar"], sampler={"draws": 500}, **settings
    )
    assert list(rows) == [*LABELS[:-1], *NUMBERS, "note", "model", *PREDICTION, "level"]
    assert set(rows.method) == {name}
    assert set(rows.target) == {"target" if method.adjusted else ""}
    row = rows.query("treatment == 'Drug A' and comparator == 'Drug C'").iloc[0]
    assert row.lower < row.estimate < row.upper


def test_the_registered_maic_is_the_one_that_an_analyst_calls(problem):
    rows = METHODS["maic"].effects(problem.network, problem.targets["cedar"], level=0.8)
    expected = maic(problem.network, "CEDAR", level=0.8)
    pd.testing.assert_frame_equal(rows[rows.measure == "link"][NUMBERS], expected[NUMBERS])


def test_an_adjusted_method_needs_a_target(problem):
    with pytest.raises(InputError, match="stc needs covariates and a target"):
        METHODS["stc"].effects(problem.network)
