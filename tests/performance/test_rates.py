import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from itclab.errors import InputError
from itclab.performance.rates import indicator, rate, wilson_interval


def test_a_failed_replicate_is_not_a_non_event():
    statistic = np.array([3, 0, 0, 0, np.nan])
    estimate = rate(indicator(statistic > 1, statistic))
    assert estimate == pytest.approx((0.25, np.sqrt(0.25 * 0.75 / 4), 4, 1))


@pytest.mark.parametrize("count", [0, 7, 20])
def test_wilson_interval_matches_statsmodels(count):
    events = [1] * count + [0] * (20 - count) + [np.nan]
    assert wilson_interval(events) == pytest.approx(proportion_confint(count, 20, method="wilson"))


def test_no_replicates_give_no_interval():
    assert np.isnan(wilson_interval([np.nan])).all()


def test_events_must_be_binary():
    with pytest.raises(InputError, match="0 or 1"):
        rate([0, 2])


def test_one_replicate_gives_no_error():
    assert np.isnan(rate([1]).se)
