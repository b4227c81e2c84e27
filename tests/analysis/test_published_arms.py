"""NICE's examples with two arms of one treatment, and with trials of different lengths."""

import pytest

from tests.published_networks import VAGUE, analysed, assert_model, expected

SETTINGS = {
    "dietary_fat": {"outcome": "count"},
    "diabetes": {"outcome": "binary", "link": "cloglog"},
    "social_anxiety": {"outcome": "continuous"},
}


@pytest.mark.parametrize("model", ["fixed", "random"])
@pytest.mark.parametrize("name", SETTINGS)
def test_the_published_answers(reference_data, tmp_path, name, model):
    priors = VAGUE | {"heterogeneity": 5}
    if (name, model) == ("diabetes", "random"):
        priors |= {"intercept": 10, "treatment": 10}
    settings = {"methods": ["nma", "bridge"], "treatment_effects": model, "priors": priors}
    settings |= {"inconsistency": [], "sampler": {"draws": 4000}}
    results = analysed(reference_data, name, tmp_path, **SETTINGS[name], **settings)
    assert assert_model(results, expected(reference_data, name, model)) == []
    assert results.effects.query("method == 'bridge'").estimate.notna().all()
