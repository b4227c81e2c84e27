"""The fit to each row of data: a patient, a reconstructed patient or an aggregate arm.

Arrays are rows by draws, and come a few rows at a time, so that none is large.
"""

from collections.abc import Iterator

import numpy as np

from itclab.errors import InputError
from itclab.mlnmr.fit import Fit
from itclab.outcomes.arm_model import ArmModel


def fitted_values(fit: Fit) -> Iterator[tuple[ArmModel, slice, np.ndarray, np.ndarray | float]]:
    """Yield some rows of an arm, their fitted risks, means or rates, and their residual SD."""
    if fit.network.kind.timed:
        raise InputError("a survival outcome has no fitted mean, residual deviance or leverage")
    for model, draws in fit.design.arm_draws(np.concatenate(fit.chains)):
        fitted = model.outcome.fitted(model, draws)
        yield from ((model, rows, mean, draws.sd) for rows, mean in fitted)


def log_likelihoods(fit: Fit) -> Iterator[np.ndarray]:
    """Yield the log-likelihood of every row, in the order of the network's arms."""
    return fit.design.log_likelihoods(np.concatenate(fit.chains))
