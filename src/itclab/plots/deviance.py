"""Which rows of data a model fits badly, from the `pointwise` table of `itclab.mlnmr.criteria`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.constants import golden

from itclab.errors import InputError
from itclab.plots.style import GREY, PALETTE, key, labelled_rows, legend, panels, plain

KINDS = {"ipd": ("Individual data", PALETTE[0], "o"), "agd": ("Aggregate data", PALETTE[1], "s")}
CROWD = 300  # points, beyond which they are drawn small and faint
CONTOURS = (1, 2, 3, 4)


def plot_deviance(points: pd.DataFrame) -> Figure:
    """Draw each point's mean deviance, in a row for its study.

    If the table has ``residual``, it is the residual deviance, which should be near 1.

    Parameters
    ----------
    points : DataFrame
        From `itclab.mlnmr.criteria.pointwise`.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.criteria import pointwise
    >>> figure = plot_deviance(pointwise(fit))
    >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
    ['ASPEN', 'BIRCH', 'CEDAR', 'ELM']
    """
    deviance, name = _deviance(points)
    row, studies = pd.factorize(points.study)
    figure, ax = labelled_rows(list(studies), 4.4, 0.4 if len(studies) <= 12 else 0.14)
    # Steps of the golden ratio spread the points evenly, and hide the order of the rows.
    spread = (points.groupby("study").cumcount() * golden + 0.5) % 1 - 0.5
    legend(figure, _points(ax, points, deviance, row + 0.7 * spread))
    ax.grid(True, axis="y")
    if "residual" in points:
        ax.axvline(1, color=GREY, linewidth=0.7)
    ax.set_xlabel(name)
    return figure


def plot_deviance_comparison(models: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw each point's mean deviance under one model against another, given both by name.

    Parameters
    ----------
    models : mapping of str to DataFrame
        Two tables from `itclab.mlnmr.criteria.pointwise`, of the same data.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.criteria import pointwise
    >>> other = fit_mlnmr(network, Model(), Sampler(draws=500), seed=1)
    >>> figure = plot_deviance_comparison({"Class": pointwise(fit), "Own": pointwise(other)})
    >>> figure.axes[0].get_xlabel()
    'Deviance: Class'
    """
    if len(models) != 2:
        raise InputError(f"give two models to compare, not {len(models)}")
    (across, first), (up, second) = models.items()
    labels = ["study", "treatment"]
    if not np.array_equal(first[labels], second[labels]):
        raise InputError("only models of the same data can be compared")
    shared = first.columns.intersection(second.columns)
    (x, name), (y, _) = _deviance(first[shared]), _deviance(second[shared])
    figure, (ax,) = panels([f"Below the line, {up} fits better"], 1, 4)
    legend(figure, _points(ax, first, x, y))
    limits = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot(limits, limits, color=GREY, linewidth=0.7, zorder=1)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    ax.set(xlabel=plain(f"{name}: {across}"), ylabel=plain(f"{name}: {up}"))
    return figure


def plot_leverage(points: pd.DataFrame) -> Figure:
    """Draw leverage against the signed root of the residual deviance.

    A point on the parabola marked c adds about c to the DIC. The table needs ``residual``, as in
    ``pointwise(fit).assign(residual=residuals(fit))``, which a survival outcome does not have.

    Parameters
    ----------
    points : DataFrame
        From `itclab.mlnmr.criteria.pointwise`.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    References
    ----------
    Spiegelhalter DJ, Best NG, Carlin BP, van der Linde A (2002). Bayesian measures of model
    complexity and fit. Journal of the Royal Statistical Society B 64, 583–639.

    Examples
    --------
    >>> from itclab.mlnmr.criteria import pointwise, residuals
    >>> figure = plot_leverage(pointwise(fit).assign(residual=residuals(fit)))
    >>> figure.axes[0].get_xlabel()
    'Signed root of the residual deviance'
    """
    if "residual" not in points:
        raise InputError("a leverage plot needs residuals, which a survival outcome does not have")
    figure, (ax,) = panels([""], 1, 3)
    for c in CONTOURS:
        x = np.linspace(-1, 1, 101) * np.sqrt(c)
        ax.plot(x, c - x**2, color=GREY, linewidth=0.6, linestyle="-" if c == 3 else ":")
        ax.text(0, c + 0.03, str(c), color=GREY, ha="center", va="bottom", fontsize=7)
    legend(figure, _points(ax, points, points.residual, points.leverage))
    ax.set(xlabel="Signed root of the residual deviance", ylabel="Leverage")
    ax.set_ylim(-0.1, 1.1 * max(*CONTOURS, points.leverage.max()))
    return figure


def _deviance(points: pd.DataFrame) -> tuple[pd.Series, str]:
    if "residual" in points:
        return points.residual**2, "Residual deviance"
    return points.deviance, "Deviance"


def _points(ax: Axes, points: pd.DataFrame, x: ArrayLike, y: ArrayLike) -> dict[str, Artist]:
    keys: dict[str, Artist] = {}
    for kind, (name, shade, marker) in KINDS.items():
        if (own := (points.data == kind).to_numpy()).any():
            crowd = bool(own.sum() > CROWD)
            ax.plot(
                np.asarray(x)[own],
                np.asarray(y)[own],
                marker,
                color=shade,
                markeredgewidth=0,
                markersize=2 if crowd else 4,
                alpha=0.4 if crowd else 0.85,
                rasterized=crowd,
            )
            keys[name] = key(shade, marker)
    return keys
