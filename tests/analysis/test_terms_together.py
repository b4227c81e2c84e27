"""The network models combine: each pair of keys reaches a report, and finds a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from itclab import analyse, prepare
from itclab.errors import InputError
from itclab.report.compose import compose

DESIGNS = ["PA", "PA", "PA", "PB", "PB", "PB", "AB", "PAB"]
CUTS = {"some": 0, "full": 1}
ORDERED = {"outcome": "ordered", "levels": list(CUTS)}
BY_DOSE, BY_RISK = {"moderators": ["dose"]}, {"baseline_risk": "P"}


def trials():
    """Both drugs' log odds ratio is 1 + dose / 2, on a baseline whose log odds are dose − 1."""
    arms = pd.DataFrame(
        {"study": f"S{i}", "treatment": treatment, "dose": dose, "n": 5000}
        for i, (design, dose) in enumerate(zip(DESIGNS, [-1, 0, 1] * 2 + [0, 0.5], strict=True))
        for treatment in design
    )
    active = arms.treatment != "P"
    eta = arms.dose - 1 + active * (1 + arms.dose / 2)
    counts = {level: np.round(arms.n * expit(eta - cut)) for level, cut in CUTS.items()}
    return arms.assign(**counts, events=counts["some"], **{"class": np.where(active, "drug", "P")})


def problem(keys):
    at = {"dose": 1} if "moderators" in keys else {"baseline_risk": 0.5}
    target = at | {"baseline": {"treatment": "P", "mean": 0}}
    common = {"outcome": "binary", "methods": ["nma"], "interactions": "class", "reference": "P"}
    common |= {"targets": {"clinic": target}, "better": "higher", "sampler": {"draws": 1000}}
    return prepare(common | keys, agd=trials())


@pytest.mark.parametrize(
    "keys",
    [
        BY_DOSE | ORDERED | {"class_effects": "common"},
        BY_DOSE | {"class_effects": "exchangeable"},
        BY_RISK | {"priors": {"heterogeneity": {"uniform": [0, 1]}}},
    ],
    ids=["ordered", "classes", "baseline risk"],
)
def test_a_targets_outcomes_are_at_its_moderators(keys):
    results = analyse(problem(keys))
    tables = results.tables
    risks = tables["level_probabilities" if "levels" in keys else "absolute"]
    risks = risks.query("treatment == 'A'")
    cuts = np.array(list(CUTS.values()))[: len(risks)]
    np.testing.assert_allclose(risks.estimate, expit(1.5 - cuts), atol=0.01)
    assert len(tables["nodesplit"]) and not (tables["nodesplit"].p < 0.3).any()
    assert compose(results).title


def test_an_ordered_outcome_has_no_one_baseline_risk():
    with pytest.raises(InputError, match="baseline_risk"):
        problem(BY_RISK | ORDERED)
