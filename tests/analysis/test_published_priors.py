"""The published examples of an informative prior on tau, and of class effects."""

import pytest

from itclab.report.compose import compose
from itclab.report.document import Paragraph
from tests.published_networks import VAGUE, analysed, assert_model, expected

TAU = {"vague": 5, "informative": {"lognormal": [-3.93, 1.51], "of": "variance"}}
# The published model lets three classes of one borrow an SD, which their own means then absorb.
CLASSES = {
    "common": {},
    "exchangeable": {"treatment": 10, "class_sd": {"normal": [0.33, 0.1]}, "class_sds": "separate"},
}
NMA = {"methods": ["nma"], "treatment_effects": "random", "inconsistency": []}


@pytest.mark.parametrize("model", TAU)
def test_transfusion(reference_data, tmp_path, model):
    settings = NMA | {"outcome": "binary", "priors": VAGUE | {"heterogeneity": TAU[model]}}
    results = analysed(reference_data, "transfusion", tmp_path, **settings)
    assert assert_model(results, expected(reference_data, "transfusion", model)) == []
    assert results.fits["nma"].diagnostics.sampler == "importance"
    text = " ".join(block.text for block in compose(results).every(Paragraph))
    assert {"vague": "τ is half-normal with scale 5", "informative": "median of 0.140"}[
        model
    ] in text


@pytest.mark.parametrize("model", CLASSES)
def test_social_anxiety(reference_data, tmp_path, model):
    settings = NMA | {"outcome": "continuous", "class_effects": model, "sampler": {"draws": 4000}}
    settings["priors"] = VAGUE | {"heterogeneity": 5} | CLASSES[model]
    results = analysed(reference_data, "social_anxiety", tmp_path, **settings)
    answers = expected(reference_data, "social_anxiety", f"{model}_classes")
    assert assert_model(results, answers) == []
    diagnostics = results.fits["nma"].diagnostics
    assert diagnostics.sampler == "importance" and diagnostics.min_ess > 400
    assert results.tables["class_effects"].estimate.count() == 16
