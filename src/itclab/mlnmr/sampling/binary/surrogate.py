"""An approximate posterior that follows the curved ridges of a weakly identified model.

An aggregate arm fixes its mean outcome, whatever the slopes are. As the slopes grow, its
intercept must move to make up for the attenuation, which bends the posterior. But given the
slopes, everything else is nearly normal. So the study intercepts and treatment effects are
integrated out exactly, and only the few slope coefficients are left to be explored.

Arrays have the draws on their last axis.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from itclab.data.arms import ContrastArm
from itclab.mlnmr.model.crude import arm_information
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.binary.mode import Posterior

LEAST_INFORMATION = 3  # of an arm, which is about its number of events


@dataclass(frozen=True)
class Conditional:
    """The normal distribution of the intercepts and treatment effects, for each draw of slopes."""

    log_marginal: np.ndarray  # of the slopes, up to a constant
    study_precision: np.ndarray
    study_score: np.ndarray
    coupling: np.ndarray  # of each study's intercept to the treatment effects
    effect_root: np.ndarray  # the inverse Cholesky factor of the effects' precision, draws first
    effect_score: np.ndarray  # whitened, draws first

    def transform(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map standard draws to this distribution. Also return the log of the map's Jacobian."""
        n_studies = len(self.study_score)
        effects = np.vecmat(self.effect_score + z[n_studies:].T, self.effect_root).T
        score = self.study_score - (self.coupling * effects).sum(axis=1)
        intercepts = (score + np.sqrt(self.study_precision) * z[:n_studies]) / self.study_precision
        return np.vstack([intercepts, effects]), _log_volume(self.study_precision, self.effect_root)


class Surrogate:
    """The approximation for one design.

    Attributes
    ----------
    n_linear : int
        The number of intercepts and treatment effects, which come first among the coefficients.
    laplace : (mean, covariance)
        Of the slope coefficients, from the curvature at the mode.
    envelope : (mean, covariance)
        The same from only the priors and the individual data. The aggregate arms can narrow
        this distribution but not leave it, so it covers any other mode.
    """

    def __init__(self, design: Design) -> None:
        posterior = Posterior(design)
        mode = posterior.mode()
        self.design, self.mode, self.attenuation = design, mode.coefficients, posterior.attenuation
        n_studies = int(np.sum(design.roles == "intercept"))
        self.n_linear = n = n_studies + int(design.columns("treatment", "class").sum())
        self.laplace = self.mode[n:], np.linalg.inv(posterior.precision(mode))[n:, n:]

        # A patient-level arm tells of its predictor at one weighted mean, and apart from that,
        # of its slopes. An aggregate arm tells only of its mean outcome.
        aggregate, terms = posterior.aggregate, design.arms @ self.mode
        self._weight = np.maximum(mode.information[:, 0, 0], 1e-12)
        rows = mode.information[:, 0] / self._weight[:, None]
        self._outcome = np.vecdot(rows, terms) + mode.score[:, 0] / self._weight
        within = (mode.information - mode.information[:, :, :1] * rows[:, None])[~aggregate]
        within_score = (mode.score - mode.score[:, :1] * rows)[~aggregate]
        patients = design.arms[~aggregate, :, n:]
        precision = np.tensordot(patients, within @ patients, axes=([0, 1], [0, 1]))
        score = np.tensordot(within_score, patients) + precision @ self.mode[n:]
        self._slope_precision = precision + design.prior_precision[n:, n:]
        covariance = np.linalg.inv(self._slope_precision)
        self.envelope = covariance @ score, covariance

        rows[aggregate] = posterior.mean_rows
        self._levels = np.vecmat(rows, design.arms)
        values, vectors = np.linalg.eigh(posterior.covariance)
        self._spread = np.zeros_like(design.arms[:, 1:, n:])
        roots = vectors.mT * np.sqrt(np.maximum(values, 0))[..., None]
        self._spread[aggregate] = roots @ design.arms[aggregate, 1:, n:]
        # Offset each aggregate outcome so that the attenuation formula is exact at the mode.
        pivot, factor = self.attenuation.pivot, self._factor(self.mode[n:, None])[aggregate, 0]
        self._weight[aggregate] = np.maximum(mode.outcome_information, 1e-12)
        fitted = pivot + factor * (self._levels[aggregate] @ self.mode - pivot)
        self._outcome[aggregate] = fitted + mode.outcome_score / self._weight[aggregate]

        self._effects = effects = self._levels[:, n_studies:n]
        studies = self._levels[:, :n_studies]
        self._by_study = csr_array(studies.T)
        self._by_study_and_effect = csr_array(_products(studies, effects))
        self._by_effects = csr_array(_products(effects, effects))

    @staticmethod
    def suits(design: Design) -> bool:
        """Say whether the model is binary throughout, with normal priors of fixed SD.

        Few events skew the intercepts, which this takes to be normal.
        """
        if arm_information(design).min() < LEAST_INFORMATION or design.offsets.any():
            return False
        relative = any(isinstance(arm, ContrastArm) for arm in design.network.arms)
        heavy_tailed = design.scales or design.model.priors.interaction_df
        known = design.columns("intercept", "treatment", "class", "prognostic", "interaction").all()
        return design.link.bounded and bool(known) and not (relative or heavy_tailed)

    def given(self, slopes: np.ndarray) -> Conditional:
        """Integrate out the intercepts and treatment effects, by block elimination."""
        design, pivot = self.design, self.attenuation.pivot
        n_studies, n_effects, n = self._by_study.shape[0], self._effects.shape[1], self.n_linear
        prior = design.prior_precision[:n, :n]
        factor = self._factor(slopes)
        weight = self._weight[:, None] * factor**2
        residual = (self._outcome - pivot)[:, None] / factor - self._levels[:, n:] @ slopes
        residual += (pivot - self._levels @ design.prior_location)[:, None]
        weighted = weight * residual

        study_precision = self._by_study @ weight + prior.diagonal()[:n_studies, None]
        study_score = self._by_study @ weighted
        cross = (self._by_study_and_effect @ weight).reshape(n_studies, n_effects, -1)
        ratio = cross / study_precision[:, None]
        precision = (self._by_effects @ weight).reshape(n_effects, n_effects, -1)
        precision -= np.einsum("sin,sjn->ijn", cross, ratio)
        root = np.linalg.inv(np.linalg.cholesky(precision.T + prior[n_studies:, n_studies:]))
        score = self._effects.T @ weighted - np.einsum("sin,sn->in", ratio, study_score)
        effect_score = np.matvec(root, score.T)

        offset = slopes - self.envelope[0][:, None]
        squares = _dot(weighted, residual) + _dot(offset, self._slope_precision @ offset)
        squares -= _dot(study_score, study_score / study_precision)
        squares -= np.vecdot(effect_score, effect_score)
        log_marginal = _log_volume(study_precision, root) - squares / 2
        return Conditional(log_marginal, study_precision, study_score, cross, root, effect_score)

    def _factor(self, slopes: np.ndarray) -> np.ndarray:
        if not self._spread.any():
            return np.ones((len(self._spread), 1))  # the same for every draw
        spread = (self._spread.reshape(-1, len(slopes)) @ slopes).reshape(
            *self._spread.shape[:2], -1
        )
        return self.attenuation.factor(np.einsum("aqn,aqn->an", spread, spread))


def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return each product of a left and a right column, as a row."""
    return (left[:, :, None] * right[:, None]).reshape(len(left), -1).T


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("in,in->n", left, right)


def _log_volume(study_precision: np.ndarray, effect_root: np.ndarray) -> np.ndarray:
    effects = np.log(np.linalg.diagonal(effect_root)).sum(axis=1)
    return effects - np.log(study_precision).sum(axis=0) / 2
