"""The study's figures."""

import pandas as pd
from matplotlib.figure import Figure

from itclab.plots.simulation import plot_nested_loop, plot_zip
from itclab.study.reader import Reader
from itclab.template.settings import FACTORS


def figures(reader: Reader) -> dict[str, Figure]:
    """Give each figure by the name under which the manuscript shows it."""
    level = reader.provenance["config"]["summary"]["level"]
    rows = pd.read_parquet(reader.folder / "replicates.parquet")
    # A panel for every scenario would fill pages, so take the first and the last.
    scenarios = rows[FACTORS].drop_duplicates()
    ends = rows.merge(scenarios.iloc[[0, -1]].drop_duplicates())
    varying = [name for name in FACTORS if ends[name].nunique() > 1]
    return {
        "bias": plot_nested_loop(reader.frame("bias"), FACTORS, label="Bias", reference=0),
        "rmse": plot_nested_loop(reader.frame("rmse"), FACTORS, label="RMSE"),
        "zip": plot_zip(ends, [*varying, "method"], "truth", level),
    }
