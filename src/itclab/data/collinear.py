"""Covariates that a regression cannot tell apart."""

import numpy as np

from itclab.data.arms import PatientArm
from itclab.data.network import Network

TOLERANCE = 1e-6


def aliased(network: Network) -> dict[str, tuple[list[str], list[str]]]:
    """Return, by study with individual data, the constant covariates and the collinear ones."""
    names, found = np.array(network.covariates, dtype=object), {}
    for study in network.studies:
        patients = [arm.x for arm in network.arms_of(study) if isinstance(arm, PatientArm)]
        if not patients or len(x := np.vstack(patients)) <= len(names):
            continue
        varies = np.ptp(x, axis=0) > 0
        involved = np.zeros(varies.sum(), bool)
        if varies.sum() > 1:
            values, vectors = np.linalg.eigh(np.corrcoef(x[:, varies].T))
            involved = (vectors[:, values < TOLERANCE] ** 2).sum(axis=1) > TOLERANCE
        found[study] = list(names[~varies]), list(names[varies][involved])
    return found
