"""What the data will not let the chosen methods do, found before the analysis is run."""

from dataclasses import replace

from itclab.analysis.methods import METHODS
from itclab.analysis.problem import Problem
from itclab.analysis.results import Results


def obstacles(problem: Problem) -> list[str]:
    """Say why each method will give no estimate. If any will give one, the list is empty."""
    # Without a bootstrap, the frequentist methods are quick enough to be tried.
    settings = problem.settings.model_copy(update={"resamples": None})
    results = Results(replace(problem, settings=settings))
    chosen = (method for name, method in METHODS.items() if name in settings.methods)
    if any(method.can_estimate(results) for method in chosen):
        return []
    remarks = results.tables.get("remarks")
    reasons = [] if remarks is None else list(remarks.method + ": " + remarks.remark)
    notes = (f"{row.method}: {row.note}" for row in results.effects.itertuples() if row.note)
    return list(dict.fromkeys([*reasons, *notes])) or ["no two treatments can be compared"]
