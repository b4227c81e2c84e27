import numpy as np
import pandas as pd
import pytest

from scripts.target_scoring.settings import DataFactors
from scripts.target_scoring.summarise import summarise
from scripts.target_scoring.truth import native_truths

CELL = {"target_mean": 0.6, "b_modification": 0.3}
KEY = "target_mean=0.6;b_modification=0.3"
SPREAD = {"bucher": 0.1, "maic": 0.15, "stc": 0.12, "stc_2stage": 0.12 + 1e-10}


@pytest.fixture(scope="module")
def quantities(design, summary):
    """Estimates that fall a known distance either side of their native truths."""
    rows = pd.DataFrame(
        CELL | {"replicate": i, "method": method, "estimate": truth + (-1) ** i * SPREAD[method]}
        for method, truth in native_truths(design, DataFactors(**CELL)).items()
        for i in range(20)
    )
    rows = rows.assign(se=0.07, with_mlnmr=False)
    rows.loc[(rows.method == "maic") & (rows.replicate < 2), "estimate"] = np.nan
    return {key: q.value for key, q in summarise(rows, design, summary).quantities.items()}


def test_the_declared_score_adds_the_mismatch(quantities):
    for method, spread in SPREAD.items():
        key = f"[{KEY};method={method}]"
        mismatch = quantities[f"mismatch{key}"]
        assert quantities[f"rmse_native{key}"] == pytest.approx(spread)
        assert quantities[f"bias_declared{key}"] == pytest.approx(mismatch)
        assert quantities[f"rmse_declared{key}"] == pytest.approx(np.hypot(spread, mismatch))


def test_winners_ties_and_failures_are_reported(quantities):
    assert quantities[f"best_native[{KEY}]"] == "bucher"
    assert quantities[f"best_declared[{KEY}]"] == "stc = stc_2stage"
    assert quantities[f"lead_declared[{KEY}]"] == pytest.approx(0.03)
    assert quantities["cells_winner_differs"] == quantities["cells_bucher_worst_declared"] == 1
    assert quantities[f"failures[{KEY};method=maic]"] == 2


def test_an_interval_can_hold_the_native_target_and_miss_the_declared_one(quantities):
    assert quantities[f"model_se[{KEY};method=bucher]"] == pytest.approx(0.07)
    assert quantities[f"coverage_native[{KEY};method=bucher]"] == 1
    assert quantities[f"coverage_declared[{KEY};method=bucher]"] == 0.5
    assert quantities[f"coverage_native[{KEY};method=maic]"] == 0
