import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import lars_path_gram

from itclab.lasso.path import lasso_path


def correlated(seed, columns, batch=20, rows=30):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(batch, rows, columns)) @ rng.normal(size=(batch, columns, columns))
    return x.mT @ x / rows, np.matvec(x.mT, rng.normal(size=(batch, rows))) / rows


@given(st.integers(0, 10**6), st.integers(1, 15), st.booleans())
def test_solutions_meet_the_kkt_conditions(seed, columns, tied):
    gram, xy = correlated(seed, columns)
    if tied:
        xy = np.sign(xy)
    lambdas = np.abs(xy).max(axis=1, keepdims=True) * np.geomspace(2, 1e-4, 40)
    b = lasso_path(gram, xy, lambdas)
    gradient = (xy[:, None] - b @ gram) / lambdas[..., None]
    assert np.abs(gradient).max() < 1 + 1e-3
    assert_allclose(gradient[b != 0], np.sign(b[b != 0]), atol=1e-3)


def test_matches_scikit_learn_where_columns_leave():
    departures = 0
    for gram, xy in zip(*correlated(1, 8), strict=True):
        knots, _, theirs = lars_path_gram(xy, gram, n_samples=1, method="lasso")
        ours = lasso_path(gram[None], xy[None], (knots[None, 1:] + knots[:-1]) / 2)[0]
        assert_allclose(ours, (theirs[:, 1:] + theirs[:, :-1]).T / 2, rtol=1e-6, atol=1e-8)
        departures += ((ours[:-1] != 0) & (ours[1:] == 0)).sum()
    assert departures > 5


def test_orthogonal_columns_are_soft_thresholded():
    b = lasso_path(np.eye(4)[None], np.array([[2.0, -2, 1, 0]]), np.array([[0.5, 2, 0]]))
    assert_allclose(b[0], [[1.5, -1.5, 0.5, 0], [0, 0, 0, 0], [2, -2, 1, 0]])
