import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import Delaunay
from scipy.spatial.distance import mahalanobis

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.information.extrapolation import JOINTLY, extrapolation

NORMAL = {"u": "normal", "v": "normal"}
X = np.random.default_rng(1).multivariate_normal([0, 0], [[1, 8], [8, 100]], 60)


def place(network, u, v):
    table = extrapolation(network, Population({"u_mean": u, "v_mean": v}))
    return table.set_index(["against", "covariate"])


def patients(x):
    arms = {"treatment": np.resize(["A", "B"], len(x)), "outcome": np.resize([0, 1, 1], len(x))}
    ipd = pd.DataFrame(x, columns=["u", "v"]).assign(study="S", **arms)
    return Network("binary", ipd=ipd, covariates=NORMAL)


@given(st.floats(-3, 3), st.floats(-30, 30))
def test_against_scipy(u, v):
    rows = place(patients(X), u, v).loc["individual data"]
    precision = np.linalg.inv(np.cov(X.T, bias=True))
    assert rows.distance[JOINTLY] == pytest.approx(mahalanobis([u, v], X.mean(0), precision))
    assert rows.inside[JOINTLY] == (Delaunay(X).find_simplex([u, v]) >= 0)
    assert rows.distance["v"] == pytest.approx((v - X[:, 1].mean()) / X[:, 1].std())
    gap = abs(v - np.clip(v, X[:, 1].min(), X[:, 1].max()))
    assert rows.beyond["v"] == pytest.approx(gap / X[:, 1].std(), abs=1e-6)


def test_a_target_within_each_range_can_be_outside_the_trials_hull():
    agd = pd.DataFrame({"study": list("SSTT"), "treatment": list("ABAB"), "events": 5, "n": 20})
    agd = agd.assign(u_mean=[0, 0, 2, 2], v_mean=[0, 0, 2, 2], u_sd=1, v_sd=1)
    rows = place(Network("binary", agd=agd, covariates=NORMAL), 2, 0).loc["trial means"]
    assert list(rows.inside) == [True, True, False]
    # The point is √2 from the diagonal, and each covariate's SD is √2.
    assert rows.beyond[JOINTLY] == pytest.approx(1)


def test_a_wide_target_lies_outside_though_its_means_do_not():
    x = np.random.default_rng(1).uniform(-1, 1, (400, 2))
    summaries = {"u_mean": 0.5, "u_sd": 1, "v_mean": 0, "v_sd": 0.45}
    table = extrapolation(patients(x), Population(summaries, correlation=np.eye(2)))
    rows = table.set_index(["against", "covariate"]).loc["individual data"]
    below, above = (
        stats.norm.cdf(x.min(0), [0.5, 0], [1, 0.45]),
        stats.norm.sf(x.max(0), [0.5, 0], [1, 0.45]),
    )
    assert rows.share_above[:2].to_numpy() == pytest.approx(above, abs=0.002)
    assert rows.share_below[:2].to_numpy() == pytest.approx(below, abs=0.002)
    assert rows.share_beyond[JOINTLY] == pytest.approx(1 - np.prod(1 - below - above), abs=0.005)
    assert list(rows.inside) == [False, True, False]
    assert not rows.beyond.any()


def test_a_target_of_people_is_counted_and_one_without_sds_is_not():
    people = pd.DataFrame({"u": [0, 0, 0, 9], "v": 0})
    table = extrapolation(patients(X), Population.from_rows(people))
    assert list(table.share_beyond[:3]) == [0.25, 0, 0.25]
    table = extrapolation(patients(X), Population({"u_mean": 0, "v_mean": 0, "v_sd": 1}))
    assert list(table.share_beyond[:3].isna()) == [True, False, False]


def test_a_covariate_that_never_varies():
    network = patients(X * [1, 0])
    assert place(network, 0, 0).loc["individual data"].inside.all()
    assert list(np.isinf(place(network, 0, 1).loc["individual data"].beyond)) == [False, True, True]
