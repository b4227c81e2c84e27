import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itclab.data.network import Network
from itclab.mlnmr.settings import Hazard
from itclab.outcomes.hazards.splines import bases


def basis_of(times, status=1, **hazard):
    arm = pd.DataFrame({"study": "S", "time": times, "status": status})
    ipd = pd.concat([arm.assign(treatment=name) for name in "AB"])
    return bases(Network("survival", ipd=ipd), Hazard(**hazard))["S"]


def test_the_spline_shrinks_to_a_constant_hazard_not_a_bathtub():
    times = np.linspace(0.5, 36, 40)
    np.testing.assert_allclose(basis_of(times).values(times).sum(axis=1), 1)
    middle, end = basis_of(times, shrink_to="equal_weights").values([18, 36]).sum(axis=1)
    assert end > 1.5 * middle


@given(
    rows=st.lists(st.tuples(st.sampled_from([0.5, 1, 1 + 1e-9, 3]), st.integers(0, 1)), min_size=1),
    functions=st.integers(4, 15),
    knots=st.sampled_from(["study", "shared"]),
)
def test_tied_times_give_a_valid_basis(rows, functions, knots):
    times, status = np.transpose(rows)
    basis = basis_of(times, status, functions=functions, knots=knots)
    assert (np.diff(basis.breaks) > 0).all()
    assert np.isfinite(basis.walk).all()
    np.testing.assert_allclose(basis.values(times).sum(axis=1), 1)
    np.testing.assert_allclose(basis.integrals(times).sum(axis=1), times)


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        ((2, 1), "cuts must increase"),
        ((0, 1), "greater than 0"),
        ((1, 3), "largest time, which is 3"),
    ],
)
def test_bad_cuts_are_refused(cuts, message):
    with pytest.raises(ValueError, match=message):
        basis_of([1, 2, 3], shape="piecewise", cuts=cuts)
