import itertools

import numpy as np
import pandas as pd
import pytest

from itclab.errors import InputError
from itclab.plots.measure import plot_measure
from itclab.plots.simulation import plot_zip


def grid(**factors):
    table = pd.DataFrame(itertools.product(*factors.values()), columns=list(factors))
    return table.assign(value=np.arange(len(table)) / 10, se=0.05)


def legend(figure):
    (box,) = figure.legends
    return {t.get_text(): h.get_color() for t, h in zip(box.texts, box.legend_handles, strict=True)}


def test_a_small_design_gets_lines_with_intervals_and_a_panel_for_each_other_level():
    table = grid(n=[200, 50], overlap=["poor", "good"], method=["Z", "A"])
    figure = plot_measure(table, ["n", "overlap"], reference=0)
    assert [ax.get_title("left") for ax in figure.axes] == ["overlap = poor", "overlap = good"]
    assert list(legend(figure)) == ["Z", "A"]
    line, _, (bars,) = figure.axes[0].containers[0]
    assert list(line.get_ydata()) == [0.4, 0]
    assert bars.get_segments()[0][:, 1] == pytest.approx([0.302, 0.498])


def test_a_large_design_gets_nested_loops_in_which_a_method_keeps_its_colour():
    table = grid(a=[1, 2, 3], b=[1, 2, 3], c=[1, 2, 3], method=["Z", "A"])
    whole = plot_measure(table, list("abc"))
    assert [text.get_text() for text in whole.axes[1].texts] == [f"{f}: 1, 2, 3" for f in "abc"]
    alone = plot_measure(table.query("method == 'A' and a == 1"), list("abc"), methods=["Z", "A"])
    assert legend(alone) == {"A": legend(whole)["A"]}


def test_arms_go_down_the_side_with_their_own_methods_and_a_mark_for_no_answer():
    table = grid(arm=["rare", "easy"], outcome=["count", "binary"], method=list("ABCDEFGH"))
    table = table[(table.arm == "rare") | (table.method == "H")].copy()
    table.loc[0, "value"] = np.nan
    figure = plot_measure(table, ["arm"], panels="outcome")
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["rare", "easy"]
    assert len(set(legend(figure).values())) == len("ABCDEFGH") + 1
    assert figure.axes[0].get_xlim() == figure.axes[1].get_xlim()
    assert figure.axes[0].get_xlim()[1] > table.value.max()


@pytest.mark.parametrize(
    ("factors", "layout", "message"),
    [(["m"], None, "no column m"), ([], None, "one row for each"), (["n"], "pie", "not 'pie'")],
)
def test_bad_tables_are_refused(factors, layout, message):
    with pytest.raises(InputError, match=message):
        plot_measure(grid(n=[1, 2], method=["A"]), factors, layout=layout)


def test_a_zip_plot_keeps_the_order_of_methods():
    rows = pd.DataFrame({"method": list("ZZAA"), "estimate": [-1, 3, 0, 1], "se": 1.0})
    titles = [ax.get_title("left") for ax in plot_zip(rows, ["method"], 0.0).axes]
    assert titles == ["method = Z", "method = A"]
