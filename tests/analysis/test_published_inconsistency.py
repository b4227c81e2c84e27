"""NICE's examples of unrelated mean effects and of node-splitting."""

import pytest

from itclab.analysis.inconsistency import conflicts
from tests.published_networks import VAGUE, analysed, assert_matches, assert_model, expected

COMMON = {"methods": ["nma"], "priors": VAGUE | {"heterogeneity": 5}, "sampler": {"draws": 4000}}
SETTINGS = {
    "smoking": {"outcome": "binary", "reference": "No intervention"},
    "social_anxiety": {
        "outcome": "continuous",
        "reference": "Waitlist",
        "split": [["CBT group", "Waitlist"]],
    },
}


@pytest.mark.parametrize("name", SETTINGS)
def test_the_published_answers(reference_data, tmp_path, name):
    results = analysed(reference_data, name, tmp_path, **COMMON, **SETTINGS[name])
    assert assert_model(results, expected(reference_data, name, "random")) == []
    fit = results.tables["ume"].set_index("model").loc["unrelated"]
    found = {"residual_deviance": [fit.mean_deviance], "pd": [fit.penalty], "dic": [fit.dic]}
    found["tau"] = [fit.tau, fit.tau_se]
    for answer in expected(reference_data, name, "ume"):
        assert_matches(answer, *found[answer.quantity])
    splits = results.tables["nodesplit"].set_index(["treatment", "comparator"])
    answers = expected(reference_data, name, "nodesplit")
    assert set(splits.index) == {(answer.treatment, answer.comparator) for answer in answers}
    for answer in answers:
        row = splits.loc[answer.treatment, answer.comparator]
        assert_matches(answer, row[answer.quantity], row[f"{answer.quantity}_se"])
    assert conflicts(results) == []
