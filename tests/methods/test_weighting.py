import numpy as np
import pytest
from scipy.optimize import brentq

from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.adjust import maic_contrast
from itclab.methods.weighting import weighting_report
from tests.methods.outcomes import OUTCOMES, TARGET, network, own_trial, tables


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_untrimmed_weights_are_those_of_maic(outcome):
    data, pair = own_trial(network(outcome))
    report = weighting_report(data, pair.arms, TARGET)
    fit = maic_contrast(data, pair, TARGET, resamples=2, seed=1)
    assert report["trimming"].estimate[0] == pytest.approx(fit.effect.estimate)
    assert report["diagnostics"].ess[0] == pytest.approx(fit.ess)
    assert report["weights"].weight.to_numpy() == pytest.approx(np.sort(fit.weights) * 300)
    assert all(list(table.iloc[0, :3]) == ["AC", "A", "C"] for table in report.values())


def test_trimming_one_large_arm_by_hand():
    data, pair = own_trial(network("continuous", **tables("continuous", n=5000)))
    report = weighting_report(data, [pair.treated], TARGET)
    x, y = pair.treated.x[:, 0], pair.treated.response
    w = np.exp(x * brentq(lambda alpha: np.exp(alpha * x) @ (x - 0.5), -5, 5))
    w = np.minimum(w, np.percentile(w, 90))
    row = report["trimming"].set_index("percentile").loc[90]
    assert (row.comparator, row.capped, len(report["weights"])) == ("", 250, 2000)
    assert row.estimate == pytest.approx(np.average(y, weights=w))
    assert row.ess == pytest.approx(w.sum() ** 2 / (w @ w))
    assert row.worst_imbalance == pytest.approx((0.5 - np.average(x, weights=w)) / x.std())


def test_refusals():
    data, pair = own_trial(network("binary"))
    with pytest.raises(InputError, match="BC has no individual data"):
        weighting_report(data, data.arms_of("BC"), TARGET)
    with pytest.raises(InputError, match="one or two arms"):
        weighting_report(data, data.arms, TARGET)
    with pytest.raises(InputError, match="no MAIC weights"):
        weighting_report(data, pair.arms, Population({"x_mean": 9}))
