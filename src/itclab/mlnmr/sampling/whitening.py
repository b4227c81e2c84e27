"""The map of stan/include/whitening.stan, from standard values to coefficients and scales."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.sampling.ridges import Ridges
from itclab.numerics.scale_priors import Limits


@dataclass(frozen=True)
class Whitening:
    """A change of variables that makes the posterior nearly standard normal around one mode.

    `scale_median` and `scale_spread` describe the SDs before they are squeezed into their `limits`.
    """

    coef_centre: np.ndarray
    rotation: np.ndarray
    skew: np.ndarray
    scale_of: np.ndarray
    varying_information: np.ndarray
    varying_score: np.ndarray
    scale_median: np.ndarray
    scale_spread: np.ndarray
    limits: Limits
    ridges: Ridges | None = None

    @property
    def size(self) -> int:
        """The number of parameters."""
        return len(self.coef_centre) + len(self.scale_median)

    def of(self, engine: Engine) -> Engine:
        """Return the program whose parameters are the standard values."""
        own = {
            name: value for name, value in vars(self).items() if name not in ("limits", "ridges")
        }
        own |= self.ridges.stan_data(engine.data) if self.ridges else {}
        return engine.given(**own | {"scale_of": self.scale_of + 1, "whitened": 1})

    def transform(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map each row of z to a draw. Also return the log Jacobians, but for `log_volume`."""
        n = len(self.coef_centre)
        fixed, varying, standard = np.split(z, [n - len(self.scale_of), n], axis=1)
        radius = np.sqrt(fixed**2 + 2.25)
        log_jacobian = np.log1p(self.skew * fixed / radius).sum(axis=1)
        unbounded = np.log(np.e - 1) + self.scale_spread * standard
        # Stan refuses a scale that has underflowed to zero. Such a draw has no weight anyway.
        sds = self.scale_median * np.logaddexp(0, np.maximum(unbounded, -100))
        if self.limits.width.any():
            sds, squeeze = self.limits.squeezed(sds)
            log_jacobian += squeeze.sum(axis=1)
        variance = 1 / (self.varying_information + sds[:, self.scale_of] ** -2.0)
        varying = variance * self.varying_score + np.sqrt(variance) * varying
        log_jacobian += log_expit(unbounded).sum(axis=1) + np.log(variance).sum(axis=1) / 2
        rotated = np.hstack([fixed + self.skew * (radius - 1.5), varying]) @ self.rotation.T
        return np.hstack([self.bent(self.coef_centre + rotated), sds]), log_jacobian

    def bent(self, coefficients: np.ndarray) -> np.ndarray:
        """Put each row onto the ridges."""
        return coefficients + self.ridges.shifts(coefficients) if self.ridges else coefficients

    @property
    def log_volume(self) -> float:
        """The constant part of the log Jacobian, which matters only between two modes."""
        scales = np.log(self.scale_median * self.scale_spread).sum()
        return np.linalg.slogdet(self.rotation).logabsdet + scales
