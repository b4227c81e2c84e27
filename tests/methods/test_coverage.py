import numpy as np
import pandas as pd
import pytest

from itclab.data.population import Population
from itclab.methods.adjust import maic_contrast, stc_contrast
from itclab.methods.maic import weighted_contrast
from itclab.methods.stc import OutcomeModel
from itclab.methods.trials import pairs
from itclab.numerics.cox import fit_cox
from tests.methods.outcomes import TARGET, network, trial

CONDITIONAL = -0.5 + 0.4 * 0.5


def assert_covers(estimate, se, truth):
    n, covered = len(estimate), np.mean(np.abs(estimate - truth) < 1.96 * se)
    assert covered == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / n))
    assert se.mean() / estimate.std() == pytest.approx(1, abs=3 / np.sqrt(2 * n))


@pytest.mark.parametrize(
    ("outcome", "link", "truth"),
    [("continuous", "identity", CONDITIONAL), ("count", "log", CONDITIONAL + (0.49 - 0.09) / 2)],
)
def test_marginal_intervals_cover(outcome, link, truth):
    rows = trial(outcome, np.random.default_rng(1), "AC", "A", 1000 * 300, 0).assign(one=1)
    columns = rows.x, rows.outcome, rows.get("exposure", rows.one)
    x, total, size = (column.to_numpy().reshape(1000, 300) for column in columns)
    patients = x[..., None], total / size, np.arange(300) % 2 == 1
    rule = network(outcome).rule(Population({"x_mean": 0.5, "x_sd": 1}))
    assert_covers(*weighted_contrast(*patients, [0.5], [1.0], link, size), truth)
    assert_covers(*OutcomeModel.fit(*patients, link, exposure=size).marginal(rule), truth)


def test_hazard_ratio_intervals_cover():
    rng = np.random.default_rng(1)
    huge = trial("survival", rng, "AC", "A", 200_000, 0.5)
    huge["arm"] = 1.0 * (huge.treatment == "A")
    marginal = fit_cox(huge[["arm"]].to_numpy(), *huge[["time", "status", "entry"]].to_numpy().T)
    ipd = pd.concat(trial("survival", rng, f"S{i}", "A", 300, 0) for i in range(100))
    data = network("survival", ipd=ipd.reset_index(drop=True))
    trials = pairs(data)["A", "C"]
    weighted = [maic_contrast(data, pair, TARGET, resamples=60, seed=1).effect for pair in trials]
    assert_covers(*np.transpose(weighted), marginal.coefficients[0])
    assert_covers(*np.transpose([stc_contrast(data, pair, TARGET) for pair in trials]), CONDITIONAL)
