import numpy as np
import pytest
from scipy.stats import norm

from itclab.errors import FitError
from itclab.study.replicate import Replicate
from scripts.modifier_check import replicate
from scripts.modifier_check.settings import AnalysisFactors, DataFactors
from scripts.modifier_check.truth import material_drift


def test_contrast_is_formed_draw_by_draw(design):
    z, epsilon = norm(0.2, 0.3), material_drift(design)
    gamma_c = np.random.default_rng(0).normal(0, 2, 20_000)
    gamma_a = gamma_c + z.ppf((np.arange(20_000) + 0.5) / 20_000)
    found = replicate.contrast(gamma_a, gamma_c, design)
    expected = {
        "contrast_sd": 0.3,
        "contrast_lower": z.ppf(0.025),
        "contrast_upper": z.ppf(0.975),
        "prob_positive": z.sf(0),
        "prob_within": z.cdf(epsilon) - z.cdf(-epsilon),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-3)


def test_a_failed_fit_is_a_row_with_its_reason(design, monkeypatch):
    def fail(*args, **kwargs):
        raise FitError("no mode")

    monkeypatch.setattr(replicate, "fit_mlnmr", fail)
    factors = DataFactors(drift=0, studies=6, spread=0.25, heterogeneity=0)
    data = replicate.generate(design, factors, np.random.default_rng(0))
    analysis = AnalysisFactors(prior_sd=1, models="x1")
    rows = replicate.analyse(Replicate(data, design, factors, analysis, number=1))
    assert {row["model"]: row["failure"] for row in rows} == {
        "common": "no mode",
        "split_x1": "no mode",
    }
