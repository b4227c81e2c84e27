import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import CensoredData, ecdf

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.reconstruct import reconstruct
from itclab.numerics.cox import fit_cox

CURVE = pd.DataFrame({"time": [0, 1, 3, 6, 8], "survival": [1, 0.9, 0.8, 0.6, 0.6]})
AT_RISK = pd.DataFrame({"time": [0, 4], "at_risk": [10, 8]})


def patients(rng, n, scale=12):
    time = scale * rng.weibull(1.2, n)
    end = np.minimum(rng.exponential(60, n), rng.uniform(18, 36, n))
    return pd.DataFrame({"time": np.minimum(time, end), "status": (time < end) * 1})


def survival(rows):
    return ecdf(CensoredData.right_censored(rows.time, rows.status == 0)).sf


def median(rows):
    curve = survival(rows)
    return curve.quantiles[curve.probabilities <= 0.5][0]


def publish(rows, rng, jitter=0.0, grid=None, every=6):
    """Click both corners of each step, or else a grid of times."""
    curve, end = survival(rows), rows.time.max()
    if grid:
        time = np.linspace(0, end, grid)
        height = curve.evaluate(time)
    else:
        steps = np.unique(rows.time[rows.status == 1])
        time, height = np.r_[0, steps.repeat(2), end], np.r_[1, curve.evaluate(steps)].repeat(2)
    noise = rng.uniform(-jitter, jitter, (2, len(time)))
    times = np.arange(0, 37, every)
    return (
        pd.DataFrame({"time": time + end * noise[0], "survival": height + noise[1]}),
        pd.DataFrame({"time": times, "at_risk": [(rows.time >= t).sum() for t in times]}),
    )


def errors(seed, total, **digitising):
    """Return the errors of one trial's round trip, the log hazard ratio's last."""
    rng = np.random.default_rng(seed)
    true = [patients(rng, 200, scale) for scale in (12, 17)]
    made = [
        reconstruct(
            *publish(arm, rng, **digitising), events=arm.status.sum() if total else None
        ).rows
        for arm in true
    ]
    x, times = np.repeat([[0.0], [1.0]], 200, axis=0), np.linspace(0, 24, 200)
    ratios = [
        fit_cox(x, *pd.concat(arms)[["time", "status"]].to_numpy().T).coefficients[0]
        for arms in (true, made)
    ]
    return [
        np.abs(survival(true[0]).evaluate(times) - survival(made[0]).evaluate(times)).max(),
        made[0].status.sum() / true[0].status.sum() - 1,
        median(made[0]) / median(true[0]) - 1,
        ratios[1] - ratios[0],
    ]


@pytest.mark.parametrize(
    ("total", "digitising", "limits"),
    [
        (True, {}, [0.01, 0.01, 0.02, 0.01]),
        (False, {"jitter": 0.003}, [0.025, 0.02, 0.02, 0.015]),
        (False, {"jitter": 0.003, "grid": 100}, [0.05, 0.02, 0.04, 0.02]),
        (True, {"jitter": 0.003, "every": 99}, [0.025, 0.01, 0.02, 0.03]),
    ],
)
def test_round_trip_keeps_curve_events_median_and_hazard_ratio(total, digitising, limits):
    mean = np.abs([errors(seed, total, **digitising) for seed in range(5)]).mean(axis=0)
    np.testing.assert_array_less(mean, limits)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 300), st.sampled_from([0, 0.005]), st.integers(2, 40))
def test_any_real_curve_gives_rows_with_its_numbers_at_risk(seed, n, jitter, every):
    rng = np.random.default_rng(seed)
    curve, at_risk = publish(patients(rng, n), rng, jitter, every=every)
    rows = reconstruct(curve, at_risk).rows
    assert [(rows.time >= t).sum() for t in at_risk.time] == list(at_risk.at_risk)
    assert Network("survival", agd=rows, anchored=False).arms[0].n == n
    assert rows.equals(reconstruct(curve.sample(frac=1, random_state=1), at_risk[::-1]).rows)


def test_a_case_worked_by_hand():
    result = reconstruct(CURVE, AT_RISK)
    assert list(result.rows.time) == [1, 3, 6, 6, *[8] * 6]
    assert list(result.rows.status) == [1] * 4 + [0] * 6
    assert result.summary.survival_gap[0] == pytest.approx(0)


def test_the_gap_shows_a_step_that_ten_patients_cannot_make():
    result = reconstruct(CURVE.replace(0.9, 0.87), AT_RISK)
    assert result.summary.survival_gap[0] == pytest.approx(0.03)


def test_what_was_tidied_or_assumed_is_said():
    result = reconstruct(CURVE.assign(survival=[100.4, 90, 80, 60, 60.2]), AT_RISK[:1])
    assert result.rows.equals(reconstruct(CURVE, AT_RISK).rows)
    for words in ("percentages", "3 of 5 points were moved", "overstates precision", "no study"):
        assert words in " ".join(result.notes)


@pytest.mark.parametrize(
    ("curve", "at_risk", "events", "cause"),
    [
        (CURVE.assign(survival=1 - CURVE.survival), AT_RISK, None, "cumulative incidence"),
        (CURVE.replace(0.8, 0.3), AT_RISK, None, "row 3 .* survival rises"),
        (CURVE.replace(0.8, 80), AT_RISK, None, "row 2 .* from 0 to 1"),
        (CURVE[:0], AT_RISK, None, "no rows"),
        (CURVE, AT_RISK[1:], None, "at time 0"),
        (CURVE, AT_RISK.assign(at_risk=[10, 11]), None, "number at risk rises"),
        (CURVE, AT_RISK.assign(at_risk=[100, 99]), None, "leave at most 82"),
        (CURVE, AT_RISK.assign(time=[0, 120]), None, "same unit of time"),
        (CURVE, AT_RISK.assign(time=[0, 2], at_risk=[10, 0]), None, "falls after it"),
        (CURVE.assign(treatment="A"), AT_RISK.assign(treatment="B"), None, "A is missing from at_"),
        (CURVE, AT_RISK, 11, "from 0 to the 10 patients"),
        (CURVE, AT_RISK.assign(total_events=[3, 4]), None, "one whole number"),
        (CURVE, AT_RISK.assign(at_risk=[100, 80]), 90, "nearest fit has 40"),
    ],
)
def test_contradictions_are_refused_with_their_cause(curve, at_risk, events, cause):
    with pytest.raises(InputError, match=cause):
        reconstruct(curve, at_risk, events=events)
