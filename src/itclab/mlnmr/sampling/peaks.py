"""The modes of a posterior, and the region that belongs to each.

An aggregate arm sees its slopes mostly through the variance of its predictor, which is the same
for a slope and its opposite. So slopes that no patients inform can have several modes.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from itclab.data.arms import PatientArm
from itclab.errors import FitError
from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.laplace import Laplace, climbed, laplace, refined
from itclab.mlnmr.sampling.ridges import Ridges
from itclab.numerics.spaces import split_space

STARTS = 6  # without a new mode, after which the search ends
MOST_STARTS = 60
APART = 1.0  # SDs, between two modes
NEGLIGIBLE = 1e-4  # of the largest mode's mass


def find_peaks(design: Design, engine: Engine, rng: np.random.Generator) -> list[Laplace]:
    """Return the modes that hold any mass, found by climbing from scattered starts."""
    peaks = [first := laplace(design, engine)]
    scatter = design.prior_root @ weak_slopes(design).T
    if not scatter.size:
        return peaks
    ridges, fruitless = Ridges.of(design, scatter), 0
    for start in range(MOST_STARTS):
        if start % 2 == 0:
            move = scatter @ rng.standard_normal(scatter.shape[1])
            move *= (1 + start % STARTS / 4) / _size(design, move)
        guess = first.mode + (move := -move)
        if ridges:
            guess += np.subtract(*ridges.shifts(np.array([guess, first.mode])))
        fruitless += 1
        with suppress(FitError):
            mode = climbed(design, engine, first._replace(mode=guess))
            if all(peak.distance(mode) > APART for peak in peaks):
                found = refined(design, engine, first._replace(mode=mode))
                if all(peak.distance(found.mode) > APART for peak in peaks):
                    peaks, fruitless = [*peaks, found], 0
        if fruitless == STARTS:
            break
    if len(peaks) == 1:
        return peaks
    densities = engine.density(np.array([[*p.mode, *p.sds] for p in peaks]))
    masses = densities + [np.log(np.abs(peak.root.diagonal())).sum() for peak in peaks]
    return [peaks[i] for i in np.argsort(-masses) if masses[i] > masses.max() + np.log(NEGLIGIBLE)]


def regions(design: Design, peaks: Sequence[Laplace], draws: np.ndarray) -> np.ndarray:
    """Return the position of the peak whose slopes are nearest each draw's."""
    if len(peaks) == 1:
        return np.zeros(len(draws), int)
    slopes = np.flatnonzero(design.columns("prognostic", "interaction"))
    distances = []
    for mode, root, _ in peaks:
        own = np.linalg.cholesky(root[slopes] @ root[slopes].T)
        distances.append(np.sum(np.linalg.solve(own, (draws[:, slopes] - mode[slopes]).T) ** 2, 0))
    return np.argmin(distances, axis=0)


def weak_slopes(design: Design) -> np.ndarray:
    """Return the slopes that can bend the posterior: they reach aggregate arms, but no patients.

    They are orthonormal rows, in the units in which the prior is standard.
    """
    slopes, units = design.arms[:, 1:] @ design.prior_root, design.network.covariate_units
    arms, nothing = design.network.arms, np.zeros((0, len(design.names)))
    seen = [
        split_space((arm.x - arm.mean) / units)[0] * units @ own
        for arm, own in zip(arms, slopes, strict=True)
        if isinstance(arm, PatientArm) and len(units)
    ]
    unseen = split_space(np.vstack([nothing, *seen]))[1]
    averaged = [
        units[:, None] * own for own, rule in zip(slopes, design.rules, strict=True) if rule
    ]
    if design.link.linear or not averaged:
        return nothing
    return split_space(np.vstack(averaged) @ unseen.T)[0] @ unseen


def _size(design: Design, move: np.ndarray) -> float:
    """Return the largest change in an arm's slope, per SD of its covariate."""
    return np.abs(design.arms[:, 1:] @ move * design.network.covariate_units).max()
