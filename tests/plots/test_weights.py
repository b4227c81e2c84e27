import pandas as pd
import pytest

from itclab.methods.unanchored import tipping_points
from itclab.methods.weighting import weighting_report
from itclab.plots.tipping import plot_tipping
from itclab.plots.weights import plot_balance, plot_weights
from tests.methods.outcomes import TARGET, network, own_trial


def test_each_weighting_has_a_panel():
    data, pair = own_trial(network("binary"))
    reports = [weighting_report(data, arms, TARGET) for arms in (pair.arms, [pair.treated])]
    weights, balance = (pd.concat([r[name] for r in reports]) for name in ("weights", "balance"))
    axes = plot_weights(weights.assign(target="clinic")).axes
    assert [ax.get_title("left") for ax in axes] == ["AC: A vs C, to clinic", "AC: A, to clinic"]
    assert sum(bar.get_height() for bar in axes[0].patches) == pytest.approx(100)
    before = plot_balance(balance).axes[1].lines[1].get_xdata()
    assert before == pytest.approx([balance.difference_before.iloc[1]])


def test_a_pair_tips_in_one_panel():
    rows = [("A", "B", 1, 0.4, 1.6), ("B", "A", -1, -1.6, -0.4)]
    effects = pd.DataFrame(rows, columns=["treatment", "comparator", "estimate", "lower", "upper"])
    (ax,) = plot_tipping(tipping_points(effects)).axes
    assert [line.get_xdata()[0] for line in ax.lines[-2:]] == [0.4, 1]
