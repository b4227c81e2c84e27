"""The one look of every figure: journal widths, small type and colour-blind-safe colours."""

import seaborn as sns

# Okabe and Ito's palette, the most distinct colours first; their yellow is too faint on white.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# Paired with the colours, so that a figure survives printing in grey.
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
# For reference lines and comparators.
GREY = "#666666"

# Figure widths in inches: 89, 130 and 183 mm.
SINGLE_COLUMN = 3.5
ONE_AND_A_HALF_COLUMNS = 5.1
DOUBLE_COLUMN = 7.2


def use_style() -> None:
    """Apply the project's style to every figure made from here on."""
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
