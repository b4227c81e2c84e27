"""Simulated treatment comparison: predict a target's outcomes from a trial's regression.

`x` is (batch, patients, covariates), `y` is (batch, patients), and `treated` marks the patients
of the treated arm in every member of the batch. Standard errors are by the delta method, from
leverage-corrected residuals: HC2, or HC3 for counts, which are skewed (MacKinnon and White, 1985).
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from itclab.data.arms import FollowUp
from itclab.data.averages import link_mean, link_mean_gradient, solve_level
from itclab.data.integration import Rule
from itclab.methods.effect import Effect
from itclab.numerics.cox import fit_cox
from itclab.numerics.glm import fit_glm
from itclab.numerics.links import LINKS, Link
from itclab.numerics.sandwich import robust_se

CONTROL, TREATED = 0, 1
EXACT_FIT = 1e-6  # one less the leverage of a patient whom the regression passes through


class Terms(NamedTuple):
    """A regression's terms, where they are not every covariate and its product with treatment.

    Attributes
    ----------
    modifiers, columns : arrays (covariates,) of bool, optional
        Those that interact with treatment, and those that enter at all.
    strata : array (patients,), optional
        The number of each patient's trial. Each trial has an intercept, and predictions take the
        patients' mean of these.
    """

    modifiers: np.ndarray | None = None
    columns: np.ndarray | None = None
    strata: np.ndarray | None = None


@dataclass(frozen=True)
class OutcomeModel:
    """A regression on treatment, covariates and their products.

    Attributes
    ----------
    coefficients, covariance : arrays
        With the batch axis. NaN where the fit failed. The covariance is the model's own.
    arms : array (2, 1 + covariates, coefficients)
        Turns the coefficients into the control and treated arms' intercepts and slopes.
    influence : array (batch, patients, coefficients), optional
        Each patient's on the coefficients. Without it, standard errors are the model's own.
    """

    link: Link
    coefficients: np.ndarray
    covariance: np.ndarray
    arms: np.ndarray
    influence: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        treated: np.ndarray | None,
        link: str = "logit",
        modifiers: np.ndarray | Terms | None = None,
        exposure: np.ndarray | None = None,
    ) -> Self:
        """Fit the link's family by maximum likelihood.

        Parameters
        ----------
        x, y : arrays (batch, patients, covariates) and (batch, patients)
        treated : array (patients,) of bool, or None
            If None there is one arm, and only `absolute` applies.
        link : str
        modifiers : array (covariates,) of bool, or Terms, optional
            The covariates that interact with treatment: by default, all.
        exposure : array, optional
            With it, `y` is a rate.

        References
        ----------
        Remiro-Azócar A, Heath A, Baio G (2022). Parametric G-computation for compatible indirect
        treatment comparisons with limited individual patient data. Res Synth Methods 13, 716-744.

        Examples
        --------
        >>> trial = ipd.query("study == 'ASPEN'")
        >>> x, y = trial[["age"]].to_numpy(float)[None], trial.outcome.to_numpy(float)[None]
        >>> treated = (trial.treatment != "Placebo").to_numpy()
        >>> OutcomeModel.fit(x, y, treated).conditional(np.array([62])).estimate.round(2)
        array([1.3])
        """
        design, arms = design_matrix(x, treated, modifiers)
        family = LINKS[link].family
        fit = fit_glm(design, y, link, exposure)
        coefficients = np.where(fit.converged[:, None], fit.coefficients, np.nan)
        with np.errstate(all="ignore"):
            residuals, information = family.score_and_information(
                LINKS[link], y, np.matvec(design, coefficients)
            )
            if exposure is not None:
                residuals, information = residuals * exposure, information * exposure
            scale = np.ones((len(design), 1))
            if family.free_scale:
                freedom = design.shape[1] - design.shape[2]
                scale = np.sum(residuals**2, axis=1, keepdims=True) / (freedom or np.nan)
            # How far a unit of each patient's residual moves the coefficients.
            sensitivity = design @ fit.covariance
            free = 1 - information * np.vecdot(sensitivity, design)
            corrected = residuals / free**family.leverage_power
            # A patient who is fitted exactly shows no residual, so takes the model's.
            residuals = np.where(free > EXACT_FIT, corrected, np.sqrt(scale * information))
        covariance = fit.covariance * scale[..., None]
        return cls(LINKS[link], coefficients, covariance, arms, sensitivity * residuals[..., None])

    @classmethod
    def cox(
        cls,
        x: np.ndarray,
        follow_up: FollowUp,
        treated: np.ndarray,
        modifiers: np.ndarray | Terms | None = None,
    ) -> Self:
        """Fit a Cox regression. It has no intercept, so only `conditional` applies."""
        design, arms = design_matrix(x, treated, modifiers)
        fit = fit_cox(design[..., 1:], follow_up.time, follow_up.status, follow_up.entry)
        coefficients = np.where(fit.converged[:, None], fit.coefficients, np.nan)
        return cls(LINKS["log"], coefficients, fit.covariance, arms[..., 1:])

    def conditional(self, mean: np.ndarray) -> Effect:
        """Return the effect for a patient with these covariates, which may differ by member.

        A binary outcome cannot be overdispersed, so this takes the model's own standard error.
        """
        difference = self.arms[TREATED] - self.arms[CONTROL]
        gradient = difference[0] + np.atleast_1d(mean) @ difference[1:]
        robust = self.link.family.overdispersible
        return self._effect(np.vecdot(self.coefficients, gradient), gradient, robust)

    def marginal(self, target: Rule) -> Effect:
        """Return the effect on the target's mean outcome, by G-computation."""
        treated, treated_gradient = self._link_mean(TREATED, target)
        control, control_gradient = self._link_mean(CONTROL, target)
        return self._effect(treated - control, treated_gradient - control_gradient)

    def absolute(self, target: Rule) -> Effect:
        """Return the treated arm's mean outcome in the target, on the link scale."""
        return self._effect(*self._link_mean(TREATED, target))

    def two_stage(self, published: Effect, source: Rule, target: Rule) -> Effect:
        """Return a third treatment's marginal effect against the treated arm, in any target.

        `published` is its marginal effect against the control in the `source` population. It is
        assumed to have the treated arm's slopes, and its intercept is solved to give that effect.
        """
        control, control_gradient = self._link_mean(CONTROL, source)
        level, slopes, _ = self._predictor(TREATED, source)
        shift = solve_level(self.link, source, slopes, control + published.estimate) - level
        _, source_gradient = self._link_mean(TREATED, source, shift)
        third, third_gradient = self._link_mean(TREATED, target, shift)
        treated, treated_gradient = self._link_mean(TREATED, target)
        # The first coefficient is the intercept, so it moves a mean as the shift does.
        gain = third_gradient[:, 0] / source_gradient[:, 0]
        through_shift = gain[:, None] * (control_gradient - source_gradient)
        own = self._effect(third - treated, third_gradient - treated_gradient + through_shift)
        return Effect(own.estimate, np.hypot(own.se, gain * published.se))

    def _predictor(self, arm: int, rule: Rule) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return an arm's level at the population's means, its slopes, and the map to both."""
        matrix = np.vstack([np.append(1, rule.mean) @ self.arms[arm], self.arms[arm, 1:]])
        terms = self.coefficients @ matrix.T
        return terms[:, 0], terms[:, 1:], matrix

    def _link_mean(
        self, arm: int, rule: Rule, shift: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        level, slopes, matrix = self._predictor(arm, rule)
        arguments = self.link, rule, level + shift, slopes
        return link_mean(*arguments), link_mean_gradient(*arguments) @ matrix

    def _effect(self, estimate: np.ndarray, gradient: np.ndarray, robust: bool = True) -> Effect:
        if robust and self.influence is not None:
            se = robust_se(np.matvec(self.influence, gradient))
        else:
            se = np.sqrt(np.vecdot(gradient, np.matvec(self.covariance, gradient)))
        return Effect(estimate, np.where(np.isnan(estimate), np.nan, se))


def design_matrix(
    x: np.ndarray, treated: np.ndarray | None, terms: np.ndarray | Terms | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the design matrix, its intercept first, and `OutcomeModel.arms`."""
    modifiers, columns, strata = terms if isinstance(terms, Terms) else Terms(terms)
    every = np.eye(1 + x.shape[2])
    enters = np.ones(len(every), dtype=bool) if columns is None else np.append(True, columns)
    rows = np.concatenate([np.ones((len(x), 1, x.shape[1])), x.mT], axis=1)
    main, blocks = every[:, enters], [rows if enters.all() else rows[:, enters]]
    if treated is None:
        return blocks[0].mT, np.array([main, main])
    if strata is not None:
        trials = np.eye(strata.max() + 1)[1:, strata]
        trials -= trials.mean(axis=1, keepdims=True)
        blocks.append(np.broadcast_to(trials, (len(x), *trials.shape)))
        main = np.pad(main, [(0, 0), (0, len(trials))])
    extra = every[:, enters if modifiers is None else enters & np.append(True, modifiers)]
    arms = np.array([np.hstack([main, 0 * extra]), np.hstack([main, extra])])
    return np.concatenate([*blocks, extra.T @ rows * treated], axis=1).mT, arms
