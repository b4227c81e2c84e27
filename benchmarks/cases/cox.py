"""One Cox regression with five covariates and tied times."""

from collections.abc import Iterator

import numpy as np

from benchmarks.networks import fresh_tables
from benchmarks.peers.external import external
from benchmarks.rows import Row
from itclab.numerics.cox import fit_cox


def regression(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Time the coefficients and their standard errors."""
    trial = fresh_tables("survival", rng, studies=3, patients=1000 * scale, covariates=5)["ipd"]
    table = trial.filter(regex="^x|status").assign(time=np.ceil(365 * trial.time))
    arrays = [part.to_numpy() for part in (table.filter(regex="^x"), table.time, table.status)]
    row, fit = Row.of("Cox regression", f"{len(table):,} patients", lambda: fit_cox(*arrays))
    ours = [fit.coefficients, np.sqrt(fit.covariance.diagonal())]
    row.beside("R survival", external("cox.R", table), ours, 1e-6)
    row.beside("lifelines", external("cox_lifelines.py", table), ours, 1e-4)
    yield row
