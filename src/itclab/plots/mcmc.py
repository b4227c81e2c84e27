"""Checks of the sampler, from `chain_draws` and `convergence` in `itclab.mlnmr.parameters`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from itclab.errors import InputError
from itclab.mlnmr.sampling.diagnostics import MAX_RHAT
from itclab.plots.style import GREY, PALETTE, colour, key, labelled_rows, legend, panels, plain

MOST_ROWS = 40
MOST_PAIRS = 6


def chosen(names: Sequence[str], parameters: Sequence[str] | None) -> list[str]:
    """Return the parameters asked for by name ("treatment[B]") or by kind ("interaction").

    By default they are the treatment effects and, if there is one, tau.
    """
    kinds = {name: name.partition("[")[0] for name in names if name not in ("chain", "draw")}
    if parameters is None:
        usual = "treatment", "class", "tau"
        return [name for name, kind in kinds.items() if kind in usual] or list(kinds)
    wanted = [parameters] if isinstance(parameters, str) else list(parameters)
    unknown = [name for name in wanted if name not in {*kinds, *kinds.values()}]
    if unknown or not wanted:
        known = ", ".join(dict.fromkeys(kinds.values()))
        raise InputError(f"there are no parameters {unknown}; the kinds are {known}")
    return list(dict.fromkeys(name for w in wanted for name in kinds if w in (name, kinds[name])))


def parameter_panels(
    names: Sequence[str], parameters: Sequence[str] | None, columns: int = 4
) -> tuple[Figure, dict[str, Axes]]:
    """Return a figure with a panel for each of the `chosen` parameters."""
    titles = chosen(names, parameters)
    figure, axes = panels(titles, columns, 1.3)
    return figure, dict(zip(titles, axes, strict=True))


def histogram(ax: Axes, values: np.ndarray, shade: str) -> None:
    """Draw a histogram of unit area, without a vertical axis."""
    ax.stairs(*np.histogram(values, 30, density=True), fill=True, color=shade, linewidth=0)
    _without_heights(ax)


def plot_trace(draws: pd.DataFrame, parameters: Sequence[str] | None = None) -> Figure:
    """Draw each chain's path, for the `chosen` parameters.

    Parameters
    ----------
    draws : DataFrame
        From `itclab.mlnmr.parameters.chain_draws`.
    parameters : sequence of str, optional
        By name, as "treatment[B]", or by kind, as "interaction". By default the treatment effects
        and, if there is one, tau.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.parameters import chain_draws
    >>> figure = plot_trace(chain_draws(fit))
    >>> len(figure.axes)  # three treatment effects and tau
    4
    """
    figure, axes = parameter_panels(list(draws), parameters, columns=3)
    for i, (_, chain) in enumerate(draws.groupby("chain")):
        for name, ax in axes.items():
            ax.plot(chain.draw, chain[name], color=colour(i), linewidth=0.35, alpha=0.75)
            ax.margins(x=0)
    figure.supxlabel("Draw")
    _chain_legend(figure, draws)
    return figure


def plot_density(draws: pd.DataFrame, parameters: Sequence[str] | None = None) -> Figure:
    """Draw each chain's density, for the `chosen` parameters.

    Parameters
    ----------
    draws : DataFrame
        From `itclab.mlnmr.parameters.chain_draws`.
    parameters : sequence of str, optional
        By name, as "treatment[B]", or by kind, as "interaction". By default the treatment effects
        and, if there is one, tau.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.parameters import chain_draws
    >>> figure = plot_density(chain_draws(fit))
    >>> len(figure.axes)  # three treatment effects and tau
    4
    """
    figure, axes = parameter_panels(list(draws), parameters)
    for name, ax in axes.items():
        edges = np.histogram_bin_edges(draws[name], 200)
        for i, (_, values) in enumerate(draws.groupby("chain")[name]):
            # A Gaussian kernel of Scott's width, reflected at the ends so that an SD stays above 0.
            width = max(values.std() * len(values) ** -0.2 / (edges[1] - edges[0]), 0.5)
            density = gaussian_filter1d(np.histogram(values, edges, density=True)[0], width)
            ax.plot((edges[1:] + edges[:-1]) / 2, density, color=colour(i), linewidth=1.1)
        ax.set_ylim(bottom=0)
        _without_heights(ax)
    _chain_legend(figure, draws)
    return figure


def plot_histogram(draws: pd.DataFrame, parameters: Sequence[str] | None = None) -> Figure:
    """Draw a histogram of all chains together, for the `chosen` parameters.

    Parameters
    ----------
    draws : DataFrame
        From `itclab.mlnmr.parameters.chain_draws`.
    parameters : sequence of str, optional
        By name, as "treatment[B]", or by kind, as "interaction". By default the treatment effects
        and, if there is one, tau.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.parameters import chain_draws
    >>> figure = plot_histogram(chain_draws(fit))
    >>> len(figure.axes)  # three treatment effects and tau
    4
    """
    figure, axes = parameter_panels(list(draws), parameters)
    for name, ax in axes.items():
        histogram(ax, draws[name].to_numpy(), PALETTE[0])
    return figure


def plot_pairs(draws: pd.DataFrame, parameters: Sequence[str]) -> Figure:
    """Draw two to six `chosen` parameters against each other, with their correlations.

    Parameters
    ----------
    draws : DataFrame
        From `itclab.mlnmr.parameters.chain_draws`.
    parameters : sequence of str
        By name, as "treatment[B]", or by kind, as "interaction".

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.parameters import chain_draws
    >>> figure = plot_pairs(chain_draws(fit), ["treatment[Drug A]", "tau"])
    >>> len(figure.axes)  # two histograms and a scatter plot
    3
    """
    names = chosen(list(draws), parameters)
    if not 2 <= (n := len(names)) <= MOST_PAIRS:
        raise InputError(f"a pairs plot takes 2 to {MOST_PAIRS} parameters, not {n}")
    side = 1.3 * n + 1
    figure = Figure((side, side), layout="constrained")
    grid, correlation = figure.add_gridspec(n, n), draws[names].corr().to_numpy()
    for j, name in enumerate(names):
        top = figure.add_subplot(grid[j, j])
        histogram(top, draws[name].to_numpy(), PALETTE[5])
        top.set_title(plain(name), loc="left", fontsize=8, y=1, in_layout=j == n - 1 or j == 0)
        top.locator_params(axis="x", nbins=3)
        top.tick_params(labelbottom=j == n - 1)
        for i in range(j + 1, n):
            ax = figure.add_subplot(grid[i, j], sharex=top)
            look = {"markersize": 1.5, "alpha": 0.3, "mew": 0, "rasterized": True}
            ax.plot(draws[name], draws[names[i]], "o", color=PALETTE[0])[0].set(**look)
            text = f"r = {correlation[i, j]:z.2f}".replace("-", "−")
            ax.text(0.04, 0.98, text, transform=ax.transAxes, va="top", fontsize=7)
            ax.locator_params(axis="y", nbins=3)
            ax.tick_params(labelbottom=i == n - 1, labelleft=j == 0)
    return figure


def plot_rhat(convergence: pd.DataFrame) -> Figure:
    """Draw R-hat, the worst first, against the limit at which a fit fails.

    Parameters
    ----------
    convergence : DataFrame
        From `itclab.mlnmr.parameters.convergence`.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> table = pd.DataFrame({"parameter": ["mu", "tau"], "rhat": [1.01, 1.2]})
    >>> figure = plot_rhat(table)
    >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
    ['tau', 'mu']
    """
    if convergence.rhat.isna().all():
        raise InputError("importance sampling has no chains, and so no R-hat")
    figure, ax, rows = _worst(convergence.sort_values("rhat", ascending=False, na_position="first"))
    shades = [PALETTE[int(rhat > MAX_RHAT)] for rhat in rows.rhat]
    ax.hlines(rows.index, 1, rows.rhat, shades, linewidth=1)
    ax.scatter(rows.rhat, rows.index, 14, shades, zorder=3)
    ax.axvline(1, color=GREY, linewidth=0.7)
    ax.axvline(MAX_RHAT, color=PALETTE[1], linewidth=0.7, linestyle="--")
    ax.set_xlabel(f"R-hat (a fit fails above {MAX_RHAT})")
    return figure


def plot_ess_ratio(convergence: pd.DataFrame) -> Figure:
    """Draw bulk and tail effective sample sizes as shares of the draws, the worst first.

    Parameters
    ----------
    convergence : DataFrame
        From `itclab.mlnmr.parameters.convergence`.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.parameters import convergence
    >>> figure = plot_ess_ratio(convergence(fit))
    >>> len(figure.axes[0].get_yticks()) == fit.draws.shape[1]
    True
    """
    least = convergence[["ess_bulk", "ess_tail"]].min(axis=1)
    figure, ax, rows = _worst(convergence.iloc[np.argsort(least.fillna(0).to_numpy())])
    bulk, tail = rows.ess_bulk / rows.draws, rows.ess_tail / rows.draws
    ax.hlines(rows.index, bulk, tail, GREY, linewidth=0.6)
    dots = {
        "Bulk": ax.scatter(bulk, rows.index, 14, PALETTE[0], marker="o", zorder=3),
        "Tail": ax.scatter(tail, rows.index, 14, PALETTE[4], marker="s", zorder=2),
    }
    ax.axvline(1, color=GREY, linewidth=0.7)
    ax.set_xlim(left=0)
    ax.set_xlabel("Effective sample size per draw")
    legend(figure, dict(dots))
    return figure


def _worst(ordered: pd.DataFrame) -> tuple[Figure, Axes, pd.DataFrame]:
    rows = ordered.head(MOST_ROWS).reset_index(drop=True)
    figure, ax = labelled_rows(list(rows.parameter), row=0.15)
    if len(rows) < len(ordered):
        ax.set_title(f"The worst {len(rows)} of {len(ordered)} parameters", loc="left")
    return figure, ax, rows


def _without_heights(ax: Axes) -> None:
    ax.grid(False)
    ax.yaxis.set_visible(False)
    ax.spines["left"].set_visible(False)


def _chain_legend(figure: Figure, draws: pd.DataFrame) -> None:
    if len(chains := sorted(draws.chain.unique())) > 1:
        legend(figure, {f"Chain {c}": key(colour(i), linestyle="-") for i, c in enumerate(chains)})
