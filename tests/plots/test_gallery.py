from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import stats

from itclab.data.components import Components
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.plots import deviance, mcmc, survival
from itclab.plots.estimability import SOURCES, plot_estimability
from itclab.plots.forest import plot_forest
from itclab.plots.network import plot_network
from itclab.plots.priors import plot_prior_posterior
from itclab.plots.style import plain, use_style

ODD = ["$5 or $10^", "<b>bold</b>", "@home", "_first", "=A1"]
EFFECTS = pd.DataFrame(
    {"treatment": ["B", "C"], "comparator": "A", "estimate": [np.log(2), np.nan]}
).assign(lower=lambda t: t.estimate - np.log(2), upper=lambda t: t.estimate + np.log(2))


@pytest.fixture(autouse=True, scope="module")
def house_style():
    with mpl.rc_context():
        use_style()
        yield


def shown(figure):
    """The strings that reach the renderer as ordinary text."""
    canvas, seen = FigureCanvasAgg(figure), []
    canvas.get_renderer().draw_text = lambda gc, x, y, s, *_, ismath, **__: seen.append(
        "" if ismath else s.replace("\N{ZERO WIDTH SPACE}", "")
    )
    canvas.draw()
    return seen


def network(pairs, **settings):
    rows = [(f"S{i}", t, 5, 20) for i, pair in enumerate(pairs) for t in pair]
    agd = pd.DataFrame(rows, columns=["study", "treatment", "events", "n"])
    return Network("binary", agd=agd, **settings)


def drawers(names):
    """Every plot, with these names as its labels."""
    rng, n = np.random.default_rng(1), len(names)
    rows = pd.DataFrame({"treatment": names, "study": names, "parameter": names}).assign(
        comparator="Z",
        estimate=0.5,
        lower=0.2,
        upper=0.8,
        value=1.0,
        covariate=names[0],
        estimable=True,
        ecological=False,
        identified_by="ipd",
        location=0,
        scale=1,
        df=np.inf,
        half=False,
        rhat=1.01,
        ess_bulk=50,
        ess_tail=40,
        draws=100,
        data="agd",
        deviance=1.0,
    )
    curves = rows.merge(pd.DataFrame({"time": [0, 1], "survival": [1, 0.5]}), "cross")
    draws = pd.DataFrame(rng.normal(size=(100, n)), columns=names)
    draws = draws.assign(chain=np.repeat([1, 2], 50), draw=np.tile(range(50), 2))
    return {
        "network": lambda: plot_network(network([("Z", name) for name in names])),
        "forest": lambda: plot_forest(rows),
        "methods": lambda: plot_forest(dict.fromkeys(names, EFFECTS)),
        "estimability": lambda: plot_estimability(rows),
        "priors": lambda: plot_prior_posterior(rows, draws),
        "trace": lambda: mcmc.plot_trace(draws),
        "density": lambda: mcmc.plot_density(draws),
        "histogram": lambda: mcmc.plot_histogram(draws),
        "pairs": lambda: mcmc.plot_pairs(draws, names),
        "rhat": lambda: mcmc.plot_rhat(rows),
        "ess": lambda: mcmc.plot_ess_ratio(rows),
        "kaplan_meier": lambda: survival.plot_kaplan_meier(curves.assign(study="S")),
        "fitted": lambda: survival.plot_fitted_survival(curves, curves),
        "target": lambda: survival.plot_target_survival(curves),
        "deviance": lambda: deviance.plot_deviance(rows),
    }


@pytest.mark.parametrize("plot", drawers(ODD))
def test_labels_show_as_typed(plot):
    assert set(ODD) <= set(shown(drawers(ODD)[plot]()))


@given(st.text("$\\_^{}a=@<", min_size=1, max_size=8))
def test_any_label_survives_a_legend(label):
    figure = Figure((1, 1), layout="none")
    figure.legend([mpl.lines.Line2D([], [], label=plain(label))], [plain(label)])
    assert shown(figure) == [label]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [1, 5, 11, 12, 39])
@pytest.mark.parametrize("plot", ["network", "forest", "estimability"])
def test_labels_stay_apart_and_on_the_page(plot, n):
    names = [f"Treatment {i} at the usual dose" for i in range(n)]
    figure = drawers(names)[plot]()
    FigureCanvasAgg(figure).draw()
    labels = [text for text in figure.findobj(Text) if text.get_text() in names]
    labels = [text for text in labels if text.get_visible()]
    assert len(labels) == n
    for text in labels:
        assert all(figure.bbox.contains(*point) for point in text.get_window_extent().get_points())
    level = [text.get_window_extent() for text in labels if not text.get_rotation()]
    assert not any(a.overlaps(b) for a, b in combinations(level, 2))


def test_network_marks_individual_data_and_bridging_treatments():
    ipd = pd.DataFrame({"study": "I", "treatment": ["P", "A"] * 2, "outcome": [0, 1, 1, 0]})
    parts = Components(inactive="P")
    figure = plot_network(network([("P", "B"), ("A+C", "C")], ipd=ipd, components=parts))
    aggregate, individual, others, bridging = figure.axes[0].collections
    assert (len(aggregate.get_segments()), len(individual.get_segments())) == (2, 1)
    assert (len(others.get_offsets()), len(bridging.get_offsets())) == (3, 2)
    assert {"Has a bridging component: A", "Individual data"} <= set(shown(figure))


def test_forest_draws_ratios_and_labels_what_is_not_estimable():
    figure = plot_forest(EFFECTS, ratio=True, label="Odds ratio")
    assert {"2.00 (1.00, 4.00)", "not estimable", "Odds ratio against A"} <= set(shown(figure))
    np.testing.assert_allclose(figure.axes[0].collections[0].get_segments(), [[[1, 0], [4, 0]]])


def test_forest_refuses_rows_that_would_hide_each_other():
    with pytest.raises(InputError, match="B has several rows"):
        plot_forest(pd.concat([EFFECTS, EFFECTS]))


def test_estimability_cells_are_coloured_by_source():
    table = pd.DataFrame(
        {
            "identified_by": ["ipd", "aggregate", "aggregate", "none", "none"],
            "ecological": [False, False, True, False, False],
            "estimable": [True, True, True, True, False],
        }
    ).assign(value=range(5), covariate="age", treatment="B", comparator="A")
    mesh = plot_estimability(table[::-1]).axes[0].collections[0]
    shades = [mpl.colors.to_hex(c).upper() for c in mesh.to_rgba(mesh.get_array().ravel())]
    assert shades == list(SOURCES.values())


def test_prior_of_an_sd_is_a_half_density():
    priors = pd.DataFrame([{"parameter": "tau", "location": 0, "scale": 2, "df": np.inf}])
    draws = pd.DataFrame({"tau": np.linspace(0.01, 1, 100)})
    x, y = plot_prior_posterior(priors.assign(half=True), draws).axes[0].lines[0].get_data()
    np.testing.assert_allclose(y, stats.halfnorm.pdf(x, scale=2))


def test_unknown_parameters_are_refused():
    with pytest.raises(InputError, match=r"\['slope'\]; the kinds are treatment, tau"):
        mcmc.chosen(["chain", "treatment[B]", "tau"], ["slope"])


def test_deviances_are_paired_point_by_point():
    first = pd.DataFrame({"study": "S", "treatment": ["A", "B"], "data": "agd", "deviance": [1, 2]})
    second = first.assign(deviance=[3, 4], residual=[-1, 2], leverage=[0.5, 1])
    figure = deviance.plot_deviance_comparison({"$a$": first, "_b": second})
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 3], [2, 4]]
    assert {"Deviance: $a$", "Deviance: _b"} <= set(shown(figure))
    points = deviance.plot_leverage(second).axes[0].lines[-1]
    assert points.get_xydata().tolist() == [[-1, 0.5], [2, 1]]
    with pytest.raises(InputError, match="same data"):
        deviance.plot_deviance_comparison({"a": first, "b": first[::-1]})
    with pytest.raises(InputError, match="needs residuals"):
        deviance.plot_leverage(first)
