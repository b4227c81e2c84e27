"""The plot of `itclab.mlnmr.integration_check.integration_errors`."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from itclab.plots.style import GREY, PALETTE, legend, panels


def plot_integration_error(errors: pd.DataFrame) -> Figure:
    """Plot each aggregate arm's error as Sobol points are added, and that of the fitted rule.

    Parameters
    ----------
    errors : DataFrame
        From `itclab.mlnmr.integration_check.integration_errors`.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.integration_check import integration_errors
    >>> figure = plot_integration_error(integration_errors(fit))
    >>> len(figure.axes)  # a panel for each aggregate arm
    4
    """
    arms = list(errors.groupby(["study", "treatment"], sort=False))
    figure, axes = panels([f"{study}: {treatment}" for (study, treatment), _ in arms], 3, 1.7)
    for panel, (_, rows) in zip(axes, arms, strict=True):
        sobol, fitted = rows[rows.rule == "sobol"], rows[rows.rule == "fitted"]
        panel.axhline(0, color=GREY, linewidth=0.7)
        panel.fill_between(sobol.points, sobol.lower, sobol.upper, color=PALETTE[0], alpha=0.2)
        panel.plot(sobol.points, sobol["median"], color=PALETTE[0], label="Plain Sobol points")
        panel.vlines(fitted.points, fitted.lower, fitted.upper, color=PALETTE[1])
        panel.plot(fitted.points, fitted["median"], "s", color=PALETTE[1], label="The fit's rule")
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter(ScalarFormatter())
    lines, labels = axes[0].get_legend_handles_labels()
    legend(figure, dict(zip(labels, lines, strict=True)))
    figure.supxlabel("Integration points")
    figure.supylabel("Error in mean outcome")
    return figure
