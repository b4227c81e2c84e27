"""MAIC's weights, and the balance that they achieve."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from itclab.errors import InputError
from itclab.methods.weighting import weight_histogram
from itclab.plots.style import GREY, PALETTE, ROW, key, legend, panels, plain

UNREPORTED: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 7, "color": GREY}
UNREPORTED["bbox"] = {"color": "white", "pad": 1}


def plot_weights(table: pd.DataFrame) -> Figure:
    """Draw a histogram for each weighted trial, from `weight_histogram` or from the weights.

    Parameters
    ----------
    table : DataFrame
        The "weights" of `itclab.methods.weighting.weighting_report`, or their histogram.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.methods.weighting import weighting_report
    >>> report = weighting_report(network, network.arms_of("ASPEN")[::-1], clinic)
    >>> plot_weights(report["weights"]).get_supxlabel()
    'Weight, relative to the mean'
    """
    trials = _trials(table)
    figure, axes = panels(list(trials), columns=3, height=1.7)
    for ax, rows in zip(axes, trials.values(), strict=True):
        bins = rows if "patients" in rows else weight_histogram(rows)
        shares, widths = 100 * bins.patients / bins.patients.sum(), bins.upper - bins.lower
        ax.bar(bins.lower, shares, widths, align="edge", color=PALETTE[0], linewidth=0.3)
        ax.set_xlim(0, 1.03 * max(bins.upper.max(), 2))
        largest = bins.upper.max() - widths.max() / 2
        ax.axvline(1, color=GREY, linestyle="--", linewidth=0.8)
        # One extreme weight makes too low a bar to see.
        ax.plot(largest, 0, "^", color=PALETTE[1], markersize=6, clip_on=False, zorder=3)
    figure.supxlabel("Weight, relative to the mean")
    figure.supylabel("Patients (%)")
    legend(
        figure,
        {"Unweighted": key(GREY, linestyle="--"), "Largest weight's bin": key(PALETTE[1], "^")},
    )
    return figure


def plot_balance(table: pd.DataFrame) -> Figure:
    """Draw each covariate's imbalance, from the "balance" of `weighting_report`.

    Parameters
    ----------
    table : DataFrame
        The "balance" of `itclab.methods.weighting.weighting_report`.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.methods.weighting import weighting_report
    >>> report = weighting_report(network, network.arms_of("ASPEN")[::-1], clinic)
    >>> figure = plot_balance(report["balance"])
    >>> figure.axes[0].get_yticklabels()[0].get_text()
    'age'
    """
    trials, names = _trials(table), list(table.covariate.unique())
    figure, axes = panels(list(trials), columns=3, height=ROW * len(names) + 0.7, share_y=True)
    widest = 1.15 * max(0.1, table[["difference_before", "difference_after"]].abs().max().max())
    for ax, rows in zip(axes, trials.values(), strict=True):
        y = [names.index(name) for name in rows.covariate]
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.hlines(y, rows.difference_before, rows.difference_after, color=GREY, linewidth=0.6)
        ax.plot(rows.difference_before, y, "s", color=PALETTE[1])
        ax.plot(rows.difference_after, y, "o", color=PALETTE[0])
        for name in rows.covariate[rows.difference_before.isna()]:
            ax.text(0, names.index(name), "mean not reported", **UNREPORTED)
        ax.set_yticks(range(len(names)), map(plain, names))
        ax.set(xlim=(-widest, widest), ylim=(len(names) - 0.5, -0.5))
    figure.supxlabel("Trial's mean less the target's, in the trial's SDs")
    legend(figure, {"Before weighting": key(PALETTE[1], "s"), "After": key(PALETTE[0], "o")})
    return figure


def _trials(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return each weighting's rows by its title."""
    if table.empty:
        raise InputError("there are no weights to draw")
    labels = table[["study", "treatment", "comparator"]].assign(target=table.get("target", ""))
    groups = labels.astype(str).fillna("").groupby(list(labels), sort=False).indices
    return {
        f"{study}: {treatment}"
        + (f" vs {comparator}" if comparator else "")
        + (f", to {target}" if target else ""): table.iloc[rows]
        for (study, treatment, comparator, target), rows in groups.items()
    }
