import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from itclab.errors import InputError
from itclab.performance.classification import auroc, net_benefit

SCORES = st.lists(st.integers(-3, 3), min_size=1, max_size=20)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(SCORES, SCORES)
def test_auroc_is_mann_whitney_with_the_hanley_mcneil_error(cases, controls):
    n1, n0 = len(cases), len(controls)
    area = mannwhitneyu(cases, controls, method="asymptotic").statistic / (n1 * n0)
    q1, q2 = area / (2 - area), 2 * area**2 / (1 + area)
    variance = area * (1 - area) + (n1 - 1) * (q1 - area**2) + (n0 - 1) * (q2 - area**2)
    estimate = auroc([*cases, *controls, np.nan], [1] * n1 + [0] * n0 + [1])
    assert (estimate.value, estimate.n, estimate.failures) == pytest.approx((area, n1 + n0, 1))
    assert estimate.se**2 == pytest.approx(variance / (n1 * n0))


def test_auroc_needs_both_classes():
    assert np.isnan(auroc([1, 2], [1, 1]).value)


def test_net_benefit_by_hand():
    # Two true alarms and one false among five; a false one costs a quarter of a true one.
    estimate = net_benefit([1, 1, 1, 0, 0, np.nan], [1, 1, 0, 1, 0, 1], 0.2)
    assert (estimate.value, estimate.failures) == pytest.approx((1.75 / 5, 1))


def test_threshold_must_be_a_probability():
    with pytest.raises(InputError, match="threshold"):
        net_benefit([1], [1], 1)
