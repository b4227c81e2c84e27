"""The model of unrelated mean effects, beside the consistent model."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from itclab.data.arms import PatientArm
from itclab.errors import InputError
from itclab.mlnmr.criteria import dic, for_deviance, residual_dic, residuals
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.model.inconsistency import ROLE, check_consistent, unrelated_columns
from itclab.mlnmr.posterior.pointwise import log_likelihoods
from itclab.mlnmr.settings import Sampler

DRAWS = 2000


class Unrelated(NamedTuple):
    """The two models' fit, in all and arm by arm, and the `Fit` of the unrelated one."""

    criteria: pd.DataFrame
    deviances: pd.DataFrame
    fit: Fit


def unrelated_effects(
    fit: Fit, reference: str | None = None, sampler: Sampler | None = None
) -> Unrelated:
    """Refit without consistency, and compare. A much better fit, or a smaller tau, is a conflict.

    Parameters
    ----------
    fit : Fit
        The consistent model, from `fit_mlnmr`.
    reference : str, optional
        The baseline of the multi-arm trials that have it. Otherwise a trial's baseline is its best
        connected treatment.
    sampler : Sampler, optional
        By default 2,000 draws.

    Returns
    -------
    Unrelated
        ``criteria`` has for each ``model`` its number of inconsistency ``factors``, its
        ``mean_deviance``, ``penalty`` and ``dic``, ``tau`` and ``tau_se``, and the sampler's
        ``status``. ``deviances`` has each arm's mean deviance per row of data under ``consistent``
        and ``unrelated``. Deviances are residual, but for survival.

    References
    ----------
    Dias S, Welton NJ, Sutton AJ, Caldwell DM, Lu G, Ades AE (2013). Evidence synthesis for decision
    making 4: inconsistency in networks of evidence based on randomized controlled trials. Medical
    Decision Making 33, 641–656.

    Examples
    --------
    >>> arms = {"study": [1, 1, 2, 2, 3, 3], "treatment": list("ABACBC"), "n": 200}
    >>> loop = Network("binary", agd=pd.DataFrame(arms | {"events": [50, 50, 50, 50, 50, 100]}))
    >>> fit = fit_mlnmr(loop, Model(treatment_effects="fixed"), seed=1)
    >>> unrelated_effects(fit).criteria.sort_values("dic").model.tolist()
    ['unrelated', 'consistent']
    """
    check_consistent(network := fit.network, fit.design.model)
    if not unrelated_columns(network, reference):
        raise InputError(
            "the comparisons with each trial's baseline form no loop, so unrelated mean effects "
            "are the consistent model"
        )
    other = refitted(fit, sampler, unrelated=reference or True)
    fits = {"consistent": for_deviance(fit), "unrelated": for_deviance(other)}
    arms = [
        (arm.study, arm.treatment, "ipd" if isinstance(arm, PatientArm) else "agd", len(arm.size))
        for arm in network.arms
    ]
    deviances = pd.DataFrame(arms, columns=["study", "treatment", "data", "rows"])
    return Unrelated(
        pd.DataFrame({"model": name} | _criteria(own) for name, own in fits.items()),
        deviances.assign(**{name: _deviances(own) for name, own in fits.items()}),
        other,
    )


def refitted(fit: Fit, sampler: Sampler | None, **changes: Any) -> Fit:
    """Fit the same data with some changes to the model."""
    sampler = sampler or Sampler.model_validate({"draws": DRAWS, "engine": fit.engine})
    model = fit.design.model.model_copy(update=changes)
    return fit_mlnmr(fit.design.given, model, sampler, seed=fit.seed)


def _criteria(fit: Fit) -> dict[str, Any]:
    tau = fit.draws.get("tau", pd.Series(np.nan))
    return {
        "factors": int(fit.design.columns(ROLE).sum()),
        **(dic if fit.network.kind.timed else residual_dic)(fit)._asdict(),
        "tau": tau.mean(),
        "tau_se": tau.std(),
        "status": fit.diagnostics.status,
    }


def _deviances(fit: Fit) -> np.ndarray:
    if fit.network.kind.timed:
        rows = np.concatenate([-2 * piece.mean(axis=1) for piece in log_likelihoods(fit)])
    else:
        rows = residuals(fit) ** 2
    sizes = np.array([len(arm.size) for arm in fit.network.arms])
    return np.add.reduceat(rows, sizes.cumsum() - sizes) / sizes
