"""Two arms of one treatment, and arms that were followed for different times."""

import numpy as np
import pandas as pd
import pytest

from itclab import analyse, prepare
from itclab.errors import InputError

TWO_DOSES = pd.DataFrame(
    {
        "study": "S",
        "treatment": ["Placebo", "Drug", "Drug"],
        "arm": ["", "low", "high"],
        "events": [200, 140, 110],
        "n": [1000, 900, 800],
    }
)
FIXED = {"outcome": "binary", "treatment_effects": "fixed", "methods": ["bucher", "bridge", "nma"]}


def drug_effects(settings, **tables):
    return analyse(prepare(settings, **tables)).effects.query("treatment == 'Drug'")


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_a_shared_control_counts_once(order):
    cells = np.array([250, 1450, 200, 800])
    effects = drug_effects(FIXED, agd=TWO_DOSES.iloc[order])
    assert len(effects) == 3
    np.testing.assert_allclose(effects.estimate, np.log(cells) @ [1, -1, -1, 1], atol=0.01)
    np.testing.assert_allclose(effects.se, np.sqrt((1 / cells).sum()), rtol=0.05)


def test_contrasts_of_two_doses_are_pooled_with_their_covariance():
    contrasts = pd.DataFrame({"arm": ["low", "high"], "estimate": [1.0, 2.0], "se": [0.5, 0.7]})
    contrasts = contrasts.assign(
        study="S", treatment="Drug", comparator="Placebo", comparator_se=0.3
    )
    precision = np.linalg.inv([[0.25, 0.09], [0.09, 0.49]]).sum(axis=0)
    effects = drug_effects(FIXED | {"outcome": "continuous"}, contrasts=contrasts)
    assert len(effects) == 3
    np.testing.assert_allclose(effects.estimate, precision @ [1, 2] / precision.sum(), atol=0.03)
    np.testing.assert_allclose(effects.se, precision.sum() ** -0.5, rtol=0.05)


@pytest.mark.parametrize("table", [TWO_DOSES.drop(columns="arm"), TWO_DOSES.assign(arm="one")])
def test_a_repeated_treatment_is_refused_with_advice(table):
    with pytest.raises(InputError, match="tell them apart in a column arm"):
        prepare(FIXED, agd=table)


def test_follow_up_turns_risks_into_a_hazard_ratio():
    years, hazards = np.array([1, 3]), np.array([0.2, 0.1])
    arms = pd.DataFrame({"study": "S", "treatment": ["Placebo", "Drug"], "n": 100_000})
    arms = arms.assign(follow_up=years, events=np.round(-np.expm1(-hazards * years) * arms.n))
    effects = drug_effects(FIXED | {"link": "cloglog"}, agd=arms)
    assert len(effects) == 3
    np.testing.assert_allclose(effects.estimate, np.log(0.5), atol=0.002)


def test_follow_up_under_another_link_is_said_to_be_unused():
    reading = prepare(FIXED, agd=TWO_DOSES.assign(follow_up=[1, 2, 2])).reading
    assert reading.astype(str).stack().str.contains("follow_up").any()
