"""Where each contrast can be estimated, and from what."""

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from itclab.plots.forest import contrast_names
from itclab.plots.style import LIGHT_GREY, PALETTE, labelled_rows, legend, plain

SOURCES = {
    "Individual data": PALETTE[0],
    "Aggregate data": PALETTE[5],
    "Across trials (ecological)": PALETTE[4],
    "Exchangeability alone": PALETTE[3],
    "Not identified": LIGHT_GREY,
}
MOST_TICKS = 9


def plot_estimability(table: pd.DataFrame) -> Figure:
    """Colour each contrast at each target value by what identifies it.

    A contrast may be identified at one value and not beside it, so a cell speaks for its own value
    alone.

    Parameters
    ----------
    table : DataFrame
        From `itclab.mlnmr.estimability_map.estimability_map`.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.estimability_map import estimability_map
    >>> table = estimability_map(fit.estimability, "age", [50, 60, 70], clinic)
    >>> figure = plot_estimability(table)
    >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
    ['Drug A', 'Drug B', 'Drug C']
    """
    names, against = contrast_names(table)
    row, labels = pd.factorize(names)
    column, values = pd.factorize(table["value"], sort=True)
    by = table.identified_by
    source = np.select(
        [~table.estimable, by == "none", table.ecological, by == "aggregate"], [4, 3, 2, 1], 0
    )
    cells = np.full((len(labels), len(values)), np.nan)
    cells[row, column] = source
    figure, ax = labelled_rows(list(labels), 4.8, 0.22)
    ax.grid(False)
    ax.pcolormesh(
        np.arange(len(values) + 1) - 0.5,
        np.arange(len(labels) + 1) - 0.5,
        cells,
        cmap=ListedColormap(list(SOURCES.values())),
        vmin=0,
        vmax=len(SOURCES) - 1,
        edgecolors="white",
        linewidth=min(1, 20 / len(values)),
    )
    ticks = np.arange(0, len(values), -(-len(values) // MOST_TICKS))
    ax.set_xticks(ticks, [f"{round(v, 10):z.4g}".replace("-", "−") for v in values[ticks]])
    ax.set_xlabel(plain(f"Mean {table.covariate.iloc[0]} in the target"))
    ax.set_title(plain(f"Effect{against}"), loc="left")
    ax.spines["bottom"].set_visible(False)
    kinds = enumerate(SOURCES.items())
    legend(figure, {name: Patch(color=shade) for i, (name, shade) in kinds if i in source})
    return figure
