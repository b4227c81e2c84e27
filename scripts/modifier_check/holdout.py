"""Whether a mapping from ΔDIC to the risk of material error carries over to an unseen level."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import expit

from itclab.numerics.glm import fit_glm
from itclab.performance.classification import auroc
from itclab.performance.rates import rate
from itclab.study.results import Results
from scripts.modifier_check.checks import CELL
from scripts.modifier_check.recording import NOT_ESTIMABLE, record
from scripts.modifier_check.settings import Design

# How many of the columns intercept, ΔDIC and displacement each mapping uses.
PREDICTORS = {"dic": 2, "dic_displacement": 3}


def holdout(results: Results, networks: pd.DataFrame, design: Design) -> None:
    """Hold out each level of each factor in turn, leaving most errors to the bootstrap.

    Calibration uses the primary target. Discrimination and the mean error by predictors stack all
    targets, so that each network gives several dependent rows.
    """
    material = networks[[f"material_common_{s:g}" for s in design.displacements]].to_numpy()
    delta = networks.delta_dic_x1.to_numpy()[:, None]
    # Indexed by network, target and column.
    x = np.stack(np.broadcast_arrays(1.0, delta, np.array(design.displacements)), axis=-1)
    usable = ~np.isnan(delta + material).any(axis=1)
    primary = design.displacements.index(design.primary_displacement)

    gaps, stacked_gaps = [], defaultdict(list)
    for factor in CELL:
        levels = networks[factor].to_numpy()
        for level in np.unique(levels):
            fold = {"factor": factor, "level": level}
            train, test = usable & (levels != level), usable & (levels == level)
            counted = NOT_ESTIMABLE._replace(failures=int((~usable & (levels == level)).sum()))

            risks = predict(x[train, primary, :2], material[train, primary], x[test, primary, :2])
            observed = rate(material[test, primary]).value
            predicted = risks.mean() if test.any() else np.nan
            gaps.append(abs(observed - predicted))
            for name, value in {
                "observed": observed,
                "predicted": predicted,
                "error": gaps[-1],
            }.items():
                record(results, f"holdout_{name}", counted._replace(value=value), **fold)

            events = material[test].ravel()
            for predictors, k in PREDICTORS.items():
                risks = predict(x[train, :, :k], material[train], x[test, :, :k])
                area = counted._replace(value=auroc(risks, events).value)
                record(results, "holdout_auroc", area, **fold, predictors=predictors)
                stacked_gaps[predictors].append(
                    abs((risks - events).mean()) if test.any() else np.nan
                )

    counted = NOT_ESTIMABLE._replace(failures=int((~usable).sum()))
    record(results, "holdout_mean_calibration_error", counted._replace(value=np.mean(gaps)))
    for predictors, fold_gaps in stacked_gaps.items():
        mean_gap = counted._replace(value=np.mean(fold_gaps))
        record(results, "holdout_mean_error", mean_gap, predictors=predictors)


def predict(x: np.ndarray, events: np.ndarray, new_x: np.ndarray) -> np.ndarray:
    """Give the risks from a logistic regression, or NaN if separation leaves it no maximum."""
    x, new_x = (rows.reshape(-1, rows.shape[-1]) for rows in (x, new_x))
    if len(x) and (fit := fit_glm(x, events.ravel(), "logit")).converged:
        return expit(new_x @ fit.coefficients)
    return np.full(len(new_x), np.nan)
