"""The network of trials."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from itclab.data.arms import PatientArm
from itclab.data.network import Network
from itclab.plots.style import DOUBLE_COLUMN, PALETTE, key, legend, plain, reach

CROWDED = 12  # treatments on a circle, beyond which their labels point outwards
IPD, AGGREGATE, BRIDGING, OTHER = PALETTE[0], "#AAAAAA", PALETTE[1], "#333333"


def plot_network(network: Network) -> Figure:
    """Draw each sub-network on a circle.

    An edge's width and a node's area grow with their numbers of trials. Comparisons with
    individual data are marked, and so are treatments with a component that bridges sub-networks.

    Parameters
    ----------
    network : Network
        The trials.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> figure = plot_network(network)
    >>> sorted(text.get_text() for text in figure.axes[0].texts)
    ['Drug A', 'Drug B', 'Drug C', 'Placebo']
    """
    centres, size = _packed(network.subnetworks)
    figure = Figure(size, layout="constrained")
    ax = figure.subplots()
    ax.set(xlim=(0, size[0]), ylim=(size[1], 0), aspect="equal")
    ax.set_axis_off()
    places: dict[str, np.ndarray] = {}
    for piece, centre in zip(network.subnetworks, centres, strict=True):
        places |= _circle(ax, piece, centre)
    legend(figure, _edges(ax, network, places) | _nodes(ax, network, places))
    return figure


def _radius(piece: Sequence[str]) -> float:
    return max(0.6, min(0.17 * len(piece), 1.5), 0.05 * len(piece))


def _packed(pieces: Sequence[Sequence[str]]) -> tuple[list[np.ndarray], tuple[float, float]]:
    """Return the centres of circles set out like words on a page, and its size, in inches."""
    sizes = [
        2 * (_radius(piece) + 0.2 + reach(piece) * np.array([1, len(piece) > CROWDED]))
        for piece in pieces
    ]
    lines: list[list[np.ndarray]] = [[]]
    for size in sizes:
        if lines[-1] and sum(other[0] for other in lines[-1]) + size[0] > DOUBLE_COLUMN:
            lines.append([])
        lines[-1].append(size)
    width = max(5.6, *(sum(size[0] for size in line) for line in lines))
    centres, top = [], 0.0
    for line in lines:
        widths, heights = np.transpose(line)
        middles = widths.cumsum() - widths / 2 + (width - widths.sum()) / 2
        centres += [np.array([x, top + heights.max() / 2]) for x in middles]
        top += heights.max() + 0.1
    return centres, (width, top)


def _circle(ax: Axes, piece: Sequence[str], centre: np.ndarray) -> dict[str, np.ndarray]:
    """Label the treatments, clockwise, and return their places."""
    places, radius = {}, _radius(piece)
    for i, treatment in enumerate(piece):
        # Half a step from the top, so that neighbours' labels there point away from each other.
        angle = 2 * np.pi * (i + 0.5) / len(piece)
        outwards = np.array([np.sin(angle), -np.cos(angle)])
        places[treatment] = centre + radius * outwards
        side = "left" if outwards[0] > 0 else "right"
        turn = (90 if side == "left" else 270) - np.degrees(angle)
        crowded = len(piece) > CROWDED
        at_foot = not crowded and abs(outwards[0]) < 1e-9
        x, y = centre + (radius + (0.19 if at_foot else 0.13)) * outwards
        ax.text(
            x,
            y,
            plain(treatment),
            ha="center" if at_foot else side,
            va="center",
            fontsize=8,
            rotation=turn * crowded,
            rotation_mode="anchor",
            in_layout=False,
        )
    return places


def _edges(ax: Axes, network: Network, places: dict[str, np.ndarray]) -> dict[str, Artist]:
    trials: Counter[tuple[str, str]] = Counter()
    individual = set()
    for study in network.studies:
        for first, second in combinations(network.arms_of(study), 2):
            trials[first.treatment, second.treatment] += 1
            if isinstance(first, PatientArm):
                individual.add((first.treatment, second.treatment))
    most = max(trials.values(), default=1)
    step = min(1.1, 4 / most)
    kinds = {
        "Aggregate data only": (AGGREGATE, [pair for pair in trials if pair not in individual]),
        "Individual data": (IPD, sorted(individual)),
    }
    keys: dict[str, Artist] = {}
    for name, (shade, pairs) in kinds.items():
        if pairs:
            ends = [np.array([places[a], places[b]]) for a, b in pairs]
            widths = [1 + step * (trials[pair] - 1) for pair in pairs]
            ax.add_collection(LineCollection(ends, colors=shade, linewidths=widths, label=name))
            keys[name] = key(shade, linestyle="-", linewidth=1)
    if most > 1:
        keys[f"{most} trials"] = key(AGGREGATE, linestyle="-", linewidth=1 + step * (most - 1))
    return keys


def _nodes(ax: Axes, network: Network, places: dict[str, np.ndarray]) -> dict[str, Artist]:
    trials = Counter(arm.treatment for arm in network.arms)
    bridges = network.composition[network.bridging].any(axis=1)
    for bridging, shade, marker in (False, OTHER, "o"), (True, BRIDGING, "D"):
        if names := list(bridges.index[bridges == bridging]):
            x, y = np.transpose([places[name] for name in names])
            shares = np.array([trials[name] for name in names]) / max(4, *trials.values())
            areas = (30 + 130 * shares) * (0.75 if bridging else 1)
            ax.scatter(x, y, areas, shade, marker=marker, edgecolors="white", zorder=3)
    if not network.bridging:
        return {}
    named = f": {', '.join(network.bridging)}" if reach(["".join(network.bridging)]) < 1.5 else ""
    return {f"Has a bridging component{named}": key(BRIDGING, "D", markersize=5)}
