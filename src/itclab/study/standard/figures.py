"""The figures of a study in YAML."""

from matplotlib.figure import Figure

from itclab.plots.simulation import plot_nested_loop
from itclab.study.reader import Reader


def figures(reader: Reader) -> dict[str, Figure]:
    """Draw the bias in every scenario."""
    table = reader.frame("bias")
    factors = [name for name in table if name not in ("method", "value", "se")]
    return {"bias": plot_nested_loop(table, factors, label="Bias", reference=0)}
