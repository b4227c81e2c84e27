import numpy as np
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

from itclab.data.arms import FollowUp
from itclab.data.kaplan_meier import kaplan_meier
from itclab.errors import InputError


def follow_up(time, status, entry):
    return FollowUp(*np.array([time, status, entry, entry], dtype=float))


def test_a_late_entrant_is_not_at_risk_until_after_entry():
    curve = kaplan_meier(follow_up([1, 2, 3, 4, 4], [1, 1, 0, 1, 0], [0, 0, 0, 2, 1.5]))
    assert curve.at_risk.tolist() == [3, 3, 3, 2]
    assert curve.survival.tolist() == pytest.approx([2 / 3, 4 / 9, 4 / 9, 2 / 9])


def test_whole_weights_match_statsmodels_on_repeated_rows():
    rng = np.random.default_rng(0)
    entry, counts = rng.integers(0, 3, 60) / 1.1, rng.integers(0, 4, 60)
    rows = follow_up(np.ceil(entry + rng.exponential(5, 60)), rng.random(60) < 0.7, entry)
    repeated = rows.take(np.arange(60).repeat(counts))
    expected = SurvfuncRight(repeated.time, repeated.status, entry=repeated.entry)
    curve = kaplan_meier(rows, counts).query("events > 0")
    np.testing.assert_allclose(curve.survival, expected.surv_prob)


@pytest.mark.parametrize(
    ("status", "weights", "message"),
    [(2, None, "status 0 or 1"), (3, None, "status 0 or 1"), (1, [-1, 2], "none negative")],
)
def test_refusals(status, weights, message):
    with pytest.raises(InputError, match=message):
        kaplan_meier(follow_up([1, 2], [1, status], [0, 0]), weights)
