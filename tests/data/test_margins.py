"""The contract of every kind of covariate."""

import numpy as np
import pytest

from itclab.data.margins import MARGINS
from itclab.data.tables import summary_columns

pytestmark = pytest.mark.parametrize("margin", MARGINS)
REPORTED = {"x_mean": 0.4, "x_sd": 0.15}


def test_quantiles_have_the_moments_that_its_own_columns_imply(margin):
    kind, row = MARGINS[margin], {key: REPORTED[key] for key in summary_columns({"x": margin})}
    mean, sd = kind.moments("x", row)
    values = kind.quantiles((np.arange(20_000) + 0.5) / 20_000, mean, sd)
    assert kind.impossibility("x", mean, sd) is None
    assert (np.diff(values) >= 0).all()
    assert kind.binary == np.isin(values, [0, 1]).all()
    np.testing.assert_allclose([values.mean(), values.std()], [mean, sd], rtol=2e-3)


def test_a_negative_sd_is_impossible(margin):
    assert "x_sd is -1" in MARGINS[margin].impossibility("x", 0.4, -1)
