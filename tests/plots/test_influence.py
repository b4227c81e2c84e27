import pandas as pd

from itclab.plots.influence import plot_influence


def test_the_largest_edges_are_drawn_and_idle_individual_data_are_never_left_out():
    table = pd.DataFrame(
        {
            "study": ["small", r"$\big$", "idle", "middle"],
            "treatment": "A",
            "comparator": "B",
            "influence": [0.1, -0.9, 0, 0.5],
            "source": "given",
            "ipd": [False, False, True, False],
            "idle_ipd": [False, False, True, False],
        }
    )
    figure = plot_influence(table, most=2)
    figure.draw_without_rendering()
    (axes,) = figure.axes
    assert sorted(bar.get_width() for bar in axes.patches) == [-0.9, 0, 0.5]
    assert axes.get_title("right").endswith("not shown: 1")
    assert "Individual data without influence" in [t.get_text() for t in figure.legends[0].texts]
