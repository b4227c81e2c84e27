import io

import numpy as np
import pandas as pd
import pytest

from itclab.errors import InputError
from itclab.plots.simulation import plot_nested_loop, plot_zip


def test_the_zip_puts_skewed_intervals_that_miss_on_top_and_counts_failures():
    lower, upper = [0.1, -0.1, -9, np.nan], [9, 9, -0.1, np.nan]
    rows = pd.DataFrame({"method": "$a^$", "estimate": 0.2, "lower": lower, "upper": upper})
    figure = plot_zip(rows, ["method"], 0)
    figure.savefig(io.BytesIO())
    (ax,) = figure.axes
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == [-0.1, 9]
    assert "1 failed" in ax.get_title("left")


def test_the_nested_loop_orders_scenarios_and_leaves_gaps():
    table = pd.DataFrame(
        [("x", 0.6, 12, 3), ("x", 0, 12, 2), ("x", 0, 6, 1), ("y", 0.6, 12, 4)],
        columns=["strategy", "drift", "studies", "value"],
    )
    x, y = plot_nested_loop(table, ["drift", "studies"], "strategy").axes[0].lines
    assert x.get_ydata()[::2].tolist() == [1, 2, 3]
    np.testing.assert_array_equal(y.get_ydata()[::2], [np.nan, np.nan, 4])
    with pytest.raises(InputError, match="one row for each strategy"):
        plot_nested_loop(table, ["drift"], "strategy")
