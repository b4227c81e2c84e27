import numpy as np
import pandas as pd
import pytest
from scipy.optimize import root
from statsmodels.stats.multitest import multipletests

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.proportional_hazards import check_proportional_hazards


def trials(shapes, n, studies=1, seed=1):
    rng = np.random.default_rng(seed)
    arm = np.tile(np.arange(len(shapes)).repeat(n), studies)
    time = rng.weibull(np.array(shapes)[arm]) * (1 + arm / 2)
    end = rng.uniform(0.5, 4, len(arm))
    study = np.arange(studies).repeat(n * len(shapes))
    rows = {"time": np.minimum(time, end), "status": (time < end) * 1}
    return pd.DataFrame({"study": study, "treatment": arm, **rows})


def check(rows):
    return check_proportional_hazards(Network("survival", agd=rows, anchored=False))


def by_definition(rows):
    """The score test of a time-dependent covariate, one risk set at a time."""
    x = pd.get_dummies(rows.treatment).to_numpy(float)[:, :-1]
    time, status, entry = rows[["time", "status", "entry"]].to_numpy().T
    k = x.shape[1]

    def derivatives(beta):
        score, information, survival = 0, 0, 1
        for t in np.unique(time[status == 1]):
            z = np.hstack([x, x * (1 - survival)])
            present, dying = (entry < t) & (t <= time), (time == t) & (status == 1)
            for gone in np.arange(dying.sum()) / dying.sum():
                w = np.exp(x @ beta) * (present - gone * dying)
                score += z[dying].mean(axis=0) - w @ z / w.sum()
                information += np.cov(z.T, aweights=w, ddof=0)
            survival *= 1 - dying.sum() / present.sum()
        return score, information

    score, information = derivatives(root(lambda b: derivatives(b)[0][:k], np.zeros(k)).x)
    return score @ np.linalg.solve(information, score)


@pytest.mark.parametrize("shapes", [(1, 1.5), (1, 0.7, 2)])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("late", [0, 0.5])
def test_the_statistic_is_the_score_test(shapes, tied, late):
    rows = trials(shapes, 30)
    rows["entry"] = late * rows.time * (rows.index % 2)
    if tied:
        rows = rows.assign(time=np.ceil(rows.time * 4), entry=np.floor(rows.entry * 4))
    result = check(rows).iloc[0]
    assert result.chi_square == pytest.approx(by_definition(rows), rel=1e-5)
    assert result.df == len(shapes) - 1


def test_size_under_proportional_hazards():
    rejected = (check(trials((1, 1, 1), 60, studies=600)).p_value < 0.05).mean()
    assert rejected == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / 600))


def test_power_against_crossing_hazards_and_holms_adjustment():
    table = check(trials((1, 1.6), 150, studies=100))
    assert (table.p_value < 0.05).mean() > 0.85
    fails, adjusted, *_ = multipletests(table.p_value, method="holm")
    np.testing.assert_allclose(table.adjusted_p_value, adjusted)
    assert list(table.fails) == list(fails)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda rows: rows[rows.treatment == 0], "only one arm"),
        (lambda rows: rows.assign(status=rows.treatment), "0 has no events"),
        (lambda rows: rows.assign(status=2), "status 0 or 1"),
        (lambda rows: rows.assign(time=1), "too few times"),
        (lambda rows: rows.assign(time=rows.time + 10 * rows.treatment), "no finite estimate"),
    ],
)
def test_an_untestable_study_gets_a_note_and_costs_the_others_nothing(spoil, reason):
    rows = trials((1, 1), 30)
    table = check(pd.concat([rows, spoil(rows).assign(study=1)]))
    assert reason in table.note[1]
    assert np.isnan(table.p_value[1]) and not table.fails[1]
    assert table.adjusted_p_value[0] == table.p_value[0]


def test_contrasts_get_a_note_and_other_outcomes_are_refused():
    given = pd.DataFrame(
        [{"study": "S", "treatment": "B", "comparator": "A", "estimate": 1, "se": 1}]
    )
    assert "contrasts" in check_proportional_hazards(Network("survival", contrasts=given)).note[0]
    with pytest.raises(InputError, match="only a survival outcome"):
        check_proportional_hazards(Network("binary", contrasts=given))
