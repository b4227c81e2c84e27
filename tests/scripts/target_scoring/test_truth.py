import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from scripts.target_scoring.settings import DataFactors
from scripts.target_scoring.truth import declared_truth, limits


def test_the_declared_truth_matches_adaptive_quadrature(design):
    b = stats.norm(1.2).expect(lambda x: special.expit(-1.2 + 1.1 * x))
    a = stats.norm(1.2).expect(lambda x: special.expit(-1 + 0.8 * x))
    truth = declared_truth(design, DataFactors(target_mean=1.2, b_modification=0.6))
    assert truth == pytest.approx(special.logit(b) - special.logit(a), abs=1e-6)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(level=st.floats(-2, 2))
def test_two_stage_stc_is_consistent_if_modification_is_shared_or_nothing_moves(design, level):
    for m, g in [(level, design.a_modification), (design.bc_mean, level)]:
        factors = DataFactors(target_mean=m, b_modification=g)
        limit = limits(design, factors)["stc_2stage"]
        assert limit == pytest.approx(declared_truth(design, factors), abs=1e-8)
