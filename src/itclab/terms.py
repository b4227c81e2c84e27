"""The groups of coefficients that make up a model, and the SDs that it estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

SHAPES = -1  # the slot of a term that acts on an outcome's own parameters


@dataclass(frozen=True)
class Scale:
    """An estimated SD. Its prior is a t, cut at zero, with scale `prior`: by default a half-t.

    Attributes
    ----------
    key : str
        The field of `Priors` that sets its prior.
    guess : float
        A plausible value, at which the sampler's whitening is worked out.
    residual_df : float
        If it is a continuous outcome's SD, the degrees of freedom behind that guess.
    power : int
        What the prior, centred at `location`, is on: the SD (1), its square (2) or its log (0).
    limits : pair of float, optional
        The least and greatest SD, under a prior that is uniform.
    """

    name: str
    key: str
    prior: float
    guess: float
    df: float | None = None
    residual_df: float = 0
    location: float = 0.0
    power: int = 1
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Term:
    """Coefficients with one role and one kind of prior.

    Attributes
    ----------
    role : str
        The name by which the design finds them.
    labels : sequence of str
    prior : float, array or Scale
        Their prior SD: fixed, for all or for each, or estimated.
    arms : array (arms, labels), or (arms, shapes, labels)
        How much of each coefficient each arm has.
    slot : int
        What they act on: the predictor's level (0), its slope on a covariate (from 1), or `SHAPES`.
    members : array, optional
        The same for each treatment, and below them each component, if they carry to a target.
    location : float or array
        Their prior mean.
    df : float, optional
        Makes a fixed prior Student's t.
    against_anchor : bool
        Whether they are differences from a group that has no coefficient of its own.
    baseline : bool
        Whether they set a trial's level, about which the other terms are centred.
    moderated : mapping of str to array
        Like `members`, but for each unit of a study-level moderator.
    """

    role: str
    labels: Sequence[str]
    prior: float | np.ndarray | Scale
    arms: np.ndarray
    slot: int = 0
    members: np.ndarray | None = None
    location: float | np.ndarray = 0.0
    df: float | None = None
    against_anchor: bool = False
    baseline: bool = False
    moderated: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def scale(self) -> Scale | None:
        """Their prior SD, if it is estimated."""
        return self.prior if isinstance(self.prior, Scale) else None

    @property
    def sds(self) -> np.ndarray:
        """Each one's prior SD, or the guess at it."""
        sd = self.prior.guess if isinstance(self.prior, Scale) else self.prior
        return np.broadcast_to(sd, len(self.labels))
