"""The posterior mode of a fixed-effect model, and each arm's curvature there."""

from dataclasses import dataclass

import numpy as np

from itclab.data.arms import PatientArm
from itclab.data.integration import Normal
from itclab.errors import FitError
from itclab.mlnmr.model.design import Design
from itclab.numerics.links import Attenuation

MAX_ITERATIONS = 60
TOLERANCE = 1e-3  # in log posterior: this only centres a proposal


@dataclass(frozen=True)
class Expansion:
    """The log posterior at some coefficients, with its quadratic expansion for each arm.

    Attributes
    ----------
    score, information : arrays
        Of each arm's log-likelihood, in that arm's intercept and slopes.
    outcome, outcome_score, outcome_information : arrays
        Each aggregate arm's mean outcome on the link scale, and the same in that outcome.
    """

    coefficients: np.ndarray
    log_posterior: float
    score: np.ndarray
    information: np.ndarray
    outcome: np.ndarray
    outcome_score: np.ndarray
    outcome_information: np.ndarray


class Posterior:
    """Enough of the posterior, in NumPy, to find where it is. Stan has the last word."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.attenuation = Attenuation.of(design.link)
        arms = design.network.arms
        self.aggregate = np.array([not isinstance(arm, PatientArm) for arm in arms])
        self.patients = [
            (i, design.row(arm.x), arm) for i, arm in enumerate(arms) if isinstance(arm, PatientArm)
        ]
        self.rules = [rule for rule in design.rules if rule]
        n_covariates = len(design.centre)
        shape = (len(self.rules), n_covariates, n_covariates)
        self.covariance = np.reshape([rule.covariance for rule in self.rules], shape)
        self.mean_rows = design.row(design.means[self.aggregate])
        self.response = np.array(
            [arm.response[0] for arm in arms if not isinstance(arm, PatientArm)]
        )
        self.size = np.array([arm.size[0] for arm in arms if not isinstance(arm, PatientArm)])

    def mode(self) -> Expansion:
        """Climb by Gauss-Newton steps, halving any that overshoots."""
        design = self.design
        current = self._expand(design.prior_location)
        for _ in range(MAX_ITERATIONS):
            gradient = np.tensordot(current.score, design.arms)
            gradient -= design.prior_precision @ (current.coefficients - design.prior_location)
            step = np.linalg.solve(self.precision(current), gradient)
            if step @ gradient < TOLERANCE:
                return current
            for halvings in range(12):
                trial = self._expand(current.coefficients + step / 2**halvings)
                if trial.log_posterior > current.log_posterior:
                    break
            else:
                return current  # as near as an approximate gradient leads
            current = trial
        if not np.isfinite(current.log_posterior):
            raise FitError("the posterior mode was not found")
        return current

    def precision(self, expansion: Expansion) -> np.ndarray:
        """Return the expected curvature of the log posterior."""
        arms = self.design.arms
        information = np.tensordot(arms, expansion.information @ arms, axes=([0, 1], [0, 1]))
        return information + self.design.prior_precision

    def _expand(self, coefficients: np.ndarray) -> Expansion:
        design, family, link = self.design, self.design.family, self.design.link
        terms = design.arms @ coefficients
        score, information = np.zeros_like(terms), np.zeros((*terms.shape, terms.shape[1]))
        deviance = np.sum((design.standardiser @ (coefficients - design.prior_location)) ** 2)
        for i, rows, arm in self.patients:
            eta = rows @ terms[i]
            residual, weight = family.score_and_information(link, arm.response, eta)
            score[i], information[i] = residual @ rows, rows.T * weight @ rows
            deviance += family.deviance(arm.response, link.inverse(eta)).sum()

        level, slopes = np.vecdot(terms[self.aggregate], self.mean_rows), terms[self.aggregate, 1:]
        spread = np.matvec(self.covariance, slopes)
        variance = np.vecdot(spread, slopes)
        mean = np.clip(self._mean_outcomes(level, slopes, variance), 1e-12, 1 - 1e-12)
        outcome = link.forward(mean)
        residual, weight = self.size * family.score_and_information(link, self.response, outcome)
        deviance += self.size @ family.deviance(self.response, mean)
        factor = self.attenuation.factor(variance)
        gradient = factor[:, None] * self.mean_rows
        pull = (outcome - self.attenuation.pivot) * self.attenuation.rate * factor**2
        gradient[:, 1:] -= pull[:, None] * spread
        score[self.aggregate] = residual[:, None] * gradient
        information[self.aggregate] = (
            weight[:, None, None] * gradient[:, None] * gradient[..., None]
        )
        return Expansion(coefficients, -deviance / 2, score, information, outcome, residual, weight)

    def _mean_outcomes(
        self, level: np.ndarray, slopes: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        link = self.design.link
        if all(isinstance(rule, Normal) for rule in self.rules):
            return link.normal_mean(level, np.sqrt(variance))
        return np.concatenate(
            [rule.mean_outcome(link, level[[i]], slopes[[i]]) for i, rule in enumerate(self.rules)]
        )
