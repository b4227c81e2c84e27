"""The published examples of an informative prior on tau, and of class effects."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.special import softmax

from itclab.mlnmr.criteria import residual_dic
from itclab.report.document import Document, Paragraph
from itclab.report.sections import priors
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
    priors.add(page := Document(""), results)
    text = " ".join(block.text for block in page.every(Paragraph))
    assert {"vague": "τ is half-normal with scale 5", "informative": "median of 0.140"}[
        model
    ] in text


@pytest.mark.parametrize("model", CLASSES)
def test_social_anxiety(reference_data, tmp_path, model):
    settings = NMA | {"outcome": "continuous", "class_effects": model, "sampler": {"draws": 4000}}
    settings["priors"] = VAGUE | {"heterogeneity": 5} | CLASSES[model]
    results = analysed(reference_data, "social_anxiety", tmp_path, **settings)
    fit = results.fits["nma"]
    answers = expected(reference_data, "social_anxiety", f"{model}_classes")
    if model == "common":
        # The published DIC is 1.7 above the exact one, so that is the standard for this row.
        answers = [answer for answer in answers if answer.quantity != "dic"]
        rows = pd.read_csv(reference_data / "social_anxiety" / "contrasts.csv")
        assert residual_dic(fit).dic == pytest.approx(exact_common_dic(rows), abs=1.5)
    assert assert_model(results, answers) == []
    assert fit.diagnostics.sampler == "importance" and fit.diagnostics.min_ess > 400
    assert results.tables["class_effects"].estimate.count() == 16


def exact_common_dic(rows):
    """Integrate over tau, given which the model is normal."""
    rows = rows.sort_values("study")
    classes = np.setdiff1d([*rows["class"], *rows.comparator_class], ["Waitlist"])
    x = np.subtract(
        *(1.0 * (rows[[c]].to_numpy() == classes) for c in ("class", "comparator_class"))
    )
    trials = [trial for _, trial in rows.groupby("study")]
    same = block_diag(*(np.ones((len(trial),) * 2) for trial in trials))
    within = same * rows.comparator_se.fillna(0).to_numpy() ** 2
    np.fill_diagonal(within, rows.se**2)
    y, weight, found = rows.estimate.to_numpy(), np.linalg.inv(within), []
    for tau in np.arange(0.12, 0.42, 0.01):
        total = within + tau**2 * (same + np.eye(len(y))) / 2 + 100**2 * x @ x.T
        left = np.linalg.solve(total, within).T
        misfit = np.linalg.slogdet(total)[1] + y @ np.linalg.solve(total, y) + (tau / 5) ** 2
        residual = left @ y
        found.append([misfit, residual @ weight @ residual + len(y) - left.trace(), *residual])
    _, deviance, *residual = softmax(-np.array(found)[:, 0] / 2) @ found
    return 2 * deviance - np.array(residual) @ weight @ residual
