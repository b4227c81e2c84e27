import numpy as np
import pytest

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.mlnmr.integration_check import integration_errors
from itclab.mlnmr.ranks import rank_curve, ranks
from itclab.plots.integration import plot_integration_error
from itclab.plots.ranks import plot_hierarchy, plot_rank_curve, plot_rankogram
from tests import simulate
from tests.bridged import TARGET, given_fit, network


@pytest.fixture(scope="module")
def fit():
    return given_fit(network(), {"treatment[M]": -0.3, "treatment[S]": 0.2}, sd=0.3, n=200)


def test_the_hierarchy_puts_the_best_first_and_names_the_unranked(fit):
    summary = ranks(fit, TARGET, "lower").summary
    for metric in ("sucra", "mean_rank"):
        (axes,) = plot_hierarchy(summary[::-1], metric).axes
        assert axes.get_yticklabels()[0].get_text() == "B+M"
        assert [text.get_text() for text in axes.texts] == ["not ranked"] * 2
    with pytest.raises(InputError, match="metric"):
        plot_hierarchy(summary, "score")


def test_a_rankogram_has_a_panel_for_each_ranked_element_whatever_its_name(fit):
    table = ranks(fit, TARGET, "lower").probabilities.replace("B+M", r"$\nonsense$")
    figure = plot_rankogram(table, cumulative=True)
    figure.draw_without_rendering()
    assert [axes.patches[-1].get_height() for axes in figure.axes] == pytest.approx([1] * 3)


def test_a_rank_curve_breaks_where_the_ranked_set_changes(fit):
    curve = rank_curve(fit, TARGET, "lower", "x", [-2, -1, 0, 1, 2], "components")
    b, m, _ = plot_rank_curve(curve).axes
    assert list(b.lines[-1].get_xdata()) == [-2, -1, 1, 2]
    assert [list(line.get_xdata()) for line in m.lines] == [[-2, -1], [0], [1, 2], []]


def test_the_integration_plot_shows_each_aggregate_arm():
    binary = Network("binary", **simulate.tables(), covariates=simulate.MARGINS)
    errors = integration_errors(given_fit(binary, {"prognostic[age]": 0.1}, sd=0.01, n=50))
    drawn = [
        y for a in plot_integration_error(errors).axes for n in a.lines[1:] for y in n.get_ydata()
    ]
    assert np.array_equal(drawn, errors["median"])
