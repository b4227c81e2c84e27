import numpy as np
import pandas as pd
import pytest

from benchmarks.coverage_adjustment import DESIGNS, simulate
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
    # The median, since a few trials that one patient decides have very wide intervals.
    assert np.median(se) / estimate.std() == pytest.approx(1, abs=3 / np.sqrt(2 * n))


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


@pytest.mark.parametrize(
    ("design", "method", "replicates"),
    [
        ("binary", "MAIC", 800),
        ("binary, shift 0.8", "MAIC", 1500),
        ("binary, risk 3%", "MAIC", 500),
        ("count, overdispersed, shift 0.8", "MAIC", 1000),
        ("survival, shift 0.8", "MAIC", 800),
        ("binary, shift 0.8", "bootstrap", 400),
        ("count, overdispersed", "STC", 500),
        ("continuous, 30 and 120, SDs 3 and 1", "STC", 500),
        ("survival, 2 strong covariates", "STC", 400),
        ("unanchored count, overdispersed", "STC", 200),
    ],
)
def test_intervals_cover_on_hard_data(design, method, replicates):
    rows = simulate(DESIGNS[design], [method], replicates, seed=1).dropna()
    assert len(rows) > replicates / 4
    covered = np.mean(rows.error.abs() < 1.96 * rows.se)
    assert covered > 0.95 - 3 * np.sqrt(0.95 * 0.05 / len(rows))
    # Nor may they cover by being wide: half of the intervals are within 1.5 times what is needed.
    assert rows.se.median() < 1.5 * rows.error.std()


def test_hazard_ratio_intervals_cover():
    rng = np.random.default_rng(1)
    huge = trial("survival", rng, "AC", "A", 200_000, 0.5)
    huge["arm"] = 1.0 * (huge.treatment == "A")
    marginal = fit_cox(huge[["arm"]].to_numpy(), *huge[["time", "status", "entry"]].to_numpy().T)
    ipd = pd.concat(trial("survival", rng, f"S{i}", "A", 300, 0) for i in range(100))
    data = network("survival", ipd=ipd.reset_index(drop=True))
    trials = pairs(data)["A", "C"]
    weighted = [maic_contrast(data, pair, TARGET).effect for pair in trials]
    assert_covers(*np.transpose(weighted), marginal.coefficients[0])
    assert_covers(*np.transpose([stc_contrast(data, pair, TARGET) for pair in trials]), CONDITIONAL)
