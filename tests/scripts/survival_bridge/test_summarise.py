import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from itclab.errors import InputError
from itclab.study.carried import as_tables
from itclab.study.replicate import Replicate
from itclab.study.results import Results
from scripts.survival_bridge.estimates import comparisons
from scripts.survival_bridge.replicate import analyse
from scripts.survival_bridge.settings import AnalysisFactors, DataFactors, Summary
from scripts.survival_bridge.summarise import summarise
from scripts.survival_bridge.trials import paper_tables


def test_the_unadjusted_contrasts_match_r(design, reference_data):
    analysis = AnalysisFactors(fit="description")
    rows = analyse(Replicate(paper_tables(), design, DataFactors(), analysis, 1))
    expected = pd.read_csv(reference_data / "heart_failure/contrasts.csv")
    found = as_tables(pd.DataFrame(rows))["contrasts"][expected.columns]
    pd.testing.assert_frame_equal(found, expected, atol=1e-6)


def test_a_comparison_has_its_sign_whichever_model_leads():
    rows = pd.DataFrame({"study": "S", "treatment": ["A", "B"], "lpd": 0.0, "pareto_k": 0.0})
    results = Results()
    comparisons(results, {"poor": rows.assign(loo=[-2, -4]), "good": rows.assign(loo=[-1, -1])})
    for model, versus, gap in ("poor", "good", -4), ("good", "poor", 4):
        found = [
            results.quantities[f"{name}[model={model};versus={versus}]"].value
            for name in ("elpd_diff", "elpd_diff_se", "prob_worse")
        ]
        np.testing.assert_allclose(found, [gap, 2, norm.cdf(-gap / 2)])


def test_a_failed_or_absent_fit_is_named(config, design):
    rows = pd.DataFrame([{"arm": "main", "fit": "maic", "replicate": 1, "failure": "no weights"}])
    with pytest.raises(InputError, match=r"(?s)maic failed: no weights.*needs the fit stc"):
        summarise(rows, design, Summary(**config["summary"]))
