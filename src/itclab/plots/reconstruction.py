"""Reconstructed survival curves over the points that they came from."""

from matplotlib.figure import Figure

from itclab.methods.reconstruct import Reconstruction
from itclab.plots.style import GREY, key, legend
from itclab.plots.survival import plot_kaplan_meier


def plot_reconstruction(result: Reconstruction, time_label: str = "Time") -> Figure:
    """Draw the Kaplan–Meier curves of the reconstructed rows, and the digitised points.

    Parameters
    ----------
    result : Reconstruction
        From `itclab.methods.reconstruct.reconstruct`.
    time_label : str, default "Time"
        The label of the time axis.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.methods.reconstruct import reconstruct
    >>> curve = pd.DataFrame({"time": [0, 1, 2, 3], "survival": [1, 0.9, 0.8, 0.7]})
    >>> at_risk = pd.DataFrame({"time": [0], "at_risk": [10]})
    >>> result = reconstruct(curve, at_risk, study="S", treatment="A")
    >>> plot_reconstruction(result, "Years").get_supxlabel()
    'Years'
    """
    figure = plot_kaplan_meier(result.curves, time_label)
    for ax, (_, study) in zip(figure.axes, result.points.groupby("study", sort=False), strict=True):
        arms = study.groupby("treatment", sort=False)
        for line, (_, points) in zip(list(ax.lines), arms, strict=True):
            shade = line.get_color()
            ax.plot(points.time, points.survival, "o", color=shade, ms=3, mfc="none", mew=0.4)
        ax.set_xlim(0, 1.03 * study.time.max())
    digitised = key(GREY, "o", markerfacecolor="none")
    legend(figure, {"Digitised": digitised, "Reconstructed": key(GREY, linestyle="-")})
    return figure
