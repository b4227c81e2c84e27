"""The columns of the two models, and their cross-products."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

MODELS = ("pooled", "within")
# A column is aliased if those before it leave less than this share of its sum of squares.
ALIASED = 1e-9


@dataclass(frozen=True)
class Design:
    """The columns of a model for patients' rows.

    They are, in order: the intercept, trials after the first, treatment, treatment by those
    trials (in ``within`` only), covariates, treatment by covariates, and last the outcome.

    Attributes
    ----------
    treated, trial
        Each row's arm (0 or 1) and trial (from 0).
    """

    treated: np.ndarray
    trial: np.ndarray
    covariates: int
    model: str

    @property
    def trials(self) -> int:
        """The number of trials."""
        return int(self.trial.max()) + 1

    @property
    def effects(self) -> int:
        """The number of treatment effects."""
        return self.trials if self.model == "within" else 1

    def terms(self, trials: Sequence[str], covariates: Sequence[str]) -> list[str]:
        """Return the names of the columns, without the outcome."""
        by_trial = [f"treated:{name}" for name in trials[1 : self.effects]]
        products = [f"treated:{name}" for name in covariates]
        return ["intercept", *trials[1:], "treated", *by_trial, *covariates, *products]

    def effect_at_zero(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the treatment effect where every covariate is 0, averaged over trials."""
        effects = coefficients[..., self.trials : self.trials + self.effects]
        return effects[..., 0] + effects[..., 1:].sum(axis=-1) / self.effects

    def cross_products(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, n_groups: int
    ) -> np.ndarray:
        """Return each group of rows' cross-products, (batch, groups, columns, columns).

        A product with treatment repeats another column in the treated arm, so only the distinct
        columns are multiplied, one arm at a time.
        """
        trials = self.trials
        distinct = np.empty((len(self.trial), trials + self.covariates + 1))
        distinct[:, :trials] = self.trial[:, None] == np.arange(trials)
        distinct[:, 0] = 1
        width = distinct.shape[1]
        arms = np.empty((len(x), 2 * n_groups, width, width))
        for member, blocks in enumerate(arms):
            distinct[:, trials:-1], distinct[:, -1] = x[member], y[member]
            # NumPy sorts small integers in linear time.
            cell = (2 * groups[member] + self.treated).astype(np.min_scalar_type(len(blocks)))
            rows = distinct.take(np.argsort(cell, kind="stable"), axis=0)
            ends = np.bincount(cell, minlength=len(blocks)).cumsum()
            for block, (start, end) in zip(blocks, pairwise([0, *ends]), strict=True):
                np.matmul(rows[start:end].T, rows[start:end], out=block)
        arms[:, ::2] += arms[:, 1::2]  # now both arms, then the treated arm
        covariates, outcome = np.arange(trials, width - 1), np.array([width - 1])
        parts = [np.arange(trials), np.arange(self.effects), covariates, covariates, outcome]
        source = np.concatenate(parts)
        product = np.repeat([0, 1, 0, 1, 0], [len(part) for part in parts])
        place = ((product[:, None] | product) * width + source[:, None]) * width + source
        return arms.reshape(len(x), n_groups, -1).take(place, axis=-1)


def aliased_columns(gram: np.ndarray) -> np.ndarray:
    """Return which columns are linear combinations of those before them."""
    squares = np.diagonal(gram, axis1=-2, axis2=-1)
    squares = np.where(squares > 0, squares, 1)
    # The ridge lets the factorisation pass an aliased column, whose pivot stays tiny.
    ridge = np.eye(gram.shape[-1]) * (ALIASED / 1000 * squares[..., None])
    pivots = np.diagonal(np.linalg.cholesky(gram + ridge), axis1=-2, axis2=-1)
    return pivots**2 < ALIASED * squares
