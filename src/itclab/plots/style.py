"""The one look of every figure: journal widths, small type and colour-blind-safe colours."""

from collections.abc import Iterable, Sequence
from unicodedata import east_asian_width

import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# Okabe and Ito's palette, the most distinct colours first; their yellow is too faint on white.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# Paired with the colours, so that a figure survives printing in grey.
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
# For reference lines and comparators.
GREY = "#666666"
LIGHT_GREY = "#E4E4E4"
DASHES = ("-", "--", ":", "-.")

# Figure widths in inches: 89, 130 and 183 mm.
SINGLE_COLUMN = 3.5
ONE_AND_A_HALF_COLUMNS = 5.1
DOUBLE_COLUMN = 7.2
# In inches, of small type: the height of a row, and the width of an average letter.
ROW = 0.2
LETTER = 0.068


def use_style() -> None:
    """Apply the project's style to every figure made from here on.

    Examples
    --------
    >>> import matplotlib
    >>> use_style()
    >>> matplotlib.rcParams["axes.spines.top"]
    False
    """
    small_type = ("xtick.labelsize", "ytick.labelsize", "legend.fontsize", "legend.title_fontsize")
    normal_type = ("font.size", "axes.labelsize", "axes.titlesize", "figure.labelsize")
    sns.set_theme(
        context="paper",
        style="ticks",
        palette=list(PALETTE),
        # Matplotlib ships this font, so figures look the same on every machine.
        font="DejaVu Sans",
        rc={
            **dict.fromkeys(small_type, 8),
            **dict.fromkeys(normal_type, 9),
            "axes.grid": True,
            "axes.linewidth": 0.7,
            "axes.spines.right": False,
            "axes.spines.top": False,
            "figure.constrained_layout.use": True,
            "figure.figsize": (ONE_AND_A_HALF_COLUMNS, 3.2),
            "grid.color": "#EBEBEB",
            "grid.linewidth": 0.5,
            "legend.frameon": False,
            "lines.markersize": 4,
            # Journals ask for TrueType, not Type 3, fonts.
            "pdf.fonttype": 42,
            "savefig.dpi": 300,
            "xtick.major.width": 0.7,
            "ytick.major.width": 0.7,
        },
    )


def plain(text: object) -> str:
    """Return a label that Matplotlib shows as typed: never as mathtext, never left off a legend."""
    label = str(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{label}" if label.startswith("_") else label


def colour(i: int) -> str:
    """Return the colour of the i-th series."""
    return PALETTE[i % len(PALETTE)]


def reach(labels: Iterable[object]) -> float:
    """Return about how many inches the longest label takes."""
    widths = (sum(1 + (east_asian_width(c) in "WF") for c in str(label)) for label in labels)
    return LETTER * max(widths, default=0)


def panels(
    titles: Sequence[str], columns: int, height: float, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a titled panel of this height for each title, in even rows."""
    columns = max(1, min(columns, int(DOUBLE_COLUMN / (reach(titles) + 0.5))))
    rows = -(-len(titles) // columns)
    columns = -(-len(titles) // rows)
    width = DOUBLE_COLUMN if columns > 1 else max(ONE_AND_A_HALF_COLUMNS, reach(titles) + 1)
    figure = Figure((width, rows * height + 0.4), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=share_y, squeeze=False).flat)
    for spare in axes[len(titles) :]:
        spare.remove()
    for ax, title in zip(axes, titles, strict=False):
        # A fixed height spares Matplotlib a slow search for one.
        ax.set_title(plain(title), loc="left", fontsize=8, y=1, pad=4)
        ax.locator_params(nbins=5 if columns < 4 else 3)
    return figure, axes[: len(titles)]


def labelled_rows(
    labels: Sequence[str], width: float = 3.8, row: float = ROW
) -> tuple[Figure, Axes]:
    """Return a figure that is this much wider than its labels, with label i at height i."""
    figure = Figure((width + reach(labels), row * len(labels) + 1.1), layout="constrained")
    ax = figure.subplots()
    ax.set_yticks(range(len(labels)), [plain(label) for label in labels])
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")
    ax.spines["left"].set_visible(False)
    return figure, ax


def key(color: str, marker: str = "", linestyle: str = "", **look: object) -> Line2D:
    """Return a sample of a line or marker, for a legend."""
    line = Line2D([], [], color=color, marker=marker)
    line.set(linestyle=linestyle, **look)
    return line


def legend(figure: Figure, keys: dict[str, Artist]) -> None:
    """Put a legend above the panels, in as many columns as fit, and make room for it."""
    if keys:
        columns = max(1, min(len(keys), int(figure.get_figwidth() / (reach(keys) + 0.5))))
        figure.set_figheight(figure.get_figheight() + ROW * -(-len(keys) // columns))
        labels = [plain(label) for label in keys]
        figure.legend(
            keys.values(), labels, loc="outside upper center", ncols=columns, columnspacing=1.2
        )
