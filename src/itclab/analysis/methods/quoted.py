"""The results of MAIC and STC that a submission quotes, beside their effects."""

from itclab.analysis.plan import Destination
from itclab.analysis.results import Results


def add_quoted(results: Results, method: str, place: Destination) -> None:
    """Add the legs of one method's comparisons in one population, once it has its effects."""
    effects = results.effects
    rows = effects[(effects.method == method) & (effects.target == place.name)]
    results.add("legs", rows.drop(columns="model"))
