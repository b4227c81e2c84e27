"""What the data will not let the chosen methods do, found before the analysis is run."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from itclab.analysis.frequentist import run_adjusted, run_bridge, run_bucher
from itclab.analysis.plan import destinations
from itclab.analysis.problem import Problem
from itclab.analysis.results import Results
from itclab.errors import refuse
from itclab.mlnmr.model.design import model_problems, trials_used


def obstacles(problem: Problem) -> list[str]:
    """Say why each method will give no estimate. If any will give one, the list is empty.

    The frequentist methods are quick without a bootstrap, so they are tried.
    """
    settings = problem.settings.model_copy(update={"resamples": None})
    trial = Results(replace(problem, settings=settings))
    network, methods = problem.network, settings.methods
    plain = settings.model.model_copy(update={"interactions": "independent"})
    models = {"nma": (network.unadjusted(), plain), "mlnmr": (network, settings.model)}
    for method in filter(models.__contains__, methods):
        with trial.attempting(method, "", "model"):
            refuse(list(model_problems(*models[method])))
            trials_used(*models[method])
            return []
    for _ in _attempts(trial):
        if np.isfinite(trial.effects.estimate.astype(float)).any():
            return []
    remarks = trial.tables.get("remarks")
    reasons = [] if remarks is None else list(remarks.method + ": " + remarks.remark)
    notes = (f"{row.method}: {row.note}" for row in trial.effects.itertuples() if row.note)
    return list(dict.fromkeys([*reasons, *notes])) or ["no two treatments can be compared"]


def _attempts(trial: Results) -> Iterator[None]:
    """Run one method in one population at a time, the quickest first."""
    methods = trial.problem.settings.methods
    for name, run in ("bucher", run_bucher), ("bridge", run_bridge):
        if name in methods:
            run(trial)
            yield
    for method in "maic", "stc":
        for place in destinations(trial.problem) if method in methods else []:
            run_adjusted(trial, method, place)
            yield
