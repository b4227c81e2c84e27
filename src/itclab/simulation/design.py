"""A scenario's settings as arrays, worked out once for all of its replicates."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Self

import numpy as np
from scipy.special import ndtr

from itclab.data.covariates.base import Covariate
from itclab.data.margins import MARGINS
from itclab.errors import refuse
from itclab.outcomes import OUTCOMES
from itclab.outcomes.base import Outcome
from itclab.outcomes.drawing import Process, Weibull
from itclab.simulation.settings import Simulate, Trial, messages

EDGE = 2.0**-53  # keeps a probability from 0 and 1, where a quantile may be infinite


@dataclass(frozen=True)
class TrialDesign:
    """One trial's population, arms and outcome model.

    Attributes
    ----------
    arms : dict of str to slice
        Each arm's rows among the patients.
    treatment : array
        Each patient's treatment, as its position among all of the scenario's.
    levels, slopes : dict
        For every treatment, in this trial or not, the predictor at covariates of zero, and its
        slopes.
    heterogeneity : float
        The SD of a contrast between trials, on the predictor's scale.
    mean, sd : arrays
        Of the covariates.
    mixing, shift : arrays
        Turn independent normal scores into the normal covariates, and the others' joined scores.
    others : dict of int to Covariate
        The covariates that are not normal, by position.
    """

    settings: Trial
    arms: dict[str, slice]
    treatment: np.ndarray
    levels: dict[str, float]
    slopes: dict[str, np.ndarray]
    heterogeneity: float
    mean: np.ndarray
    sd: np.ndarray
    mixing: np.ndarray
    shift: np.ndarray
    others: dict[int, Covariate]
    process: Process

    @classmethod
    def of(cls, simulate: Simulate, trial: Trial) -> Self:
        """Lay out one of a scenario's trials."""
        scale, treatments, sizes = simulate.predictor_scale, simulate.treatments, trial.sizes
        ends = [0, *accumulate(sizes.values())]
        treatment = np.repeat([list(treatments).index(arm) for arm in sizes], [*sizes.values()])
        treatment.flags.writeable = False  # every replicate shares it
        intercept, prognostic = (
            simulate.intercept + trial.intercept,
            simulate.each(simulate.prognostic),
        )
        kinds = [MARGINS[margin] for margin in simulate.covariates.values()]
        mean, sd = np.array([simulate.each(trial.means), simulate.each(trial.sds)])
        gaussian = np.array([kind.gaussian for kind in kinds], bool)
        root = np.linalg.cholesky(np.reshape(simulate.copula, (len(kinds), len(kinds))))
        tau = simulate.heterogeneity if trial.heterogeneity is None else trial.heterogeneity
        return cls(
            settings=trial,
            arms=dict(zip(sizes, map(slice, ends[:-1], ends[1:], strict=True), strict=True)),
            treatment=treatment,
            levels={name: scale * (intercept + own.effect) for name, own in treatments.items()},
            slopes={
                name: scale * np.add(prognostic, simulate.each(own.modifiers))
                for name, own in treatments.items()
            },
            heterogeneity=abs(scale) * tau,
            mean=mean,
            sd=sd,
            mixing=np.ascontiguousarray(root.T * np.where(gaussian, sd, 1)),
            shift=np.where(gaussian, mean, 0),
            others={i: kind for i, kind in enumerate(kinds) if not kind.gaussian},
            process=_process(simulate, trial, treatment),
        )

    def covariates(self, scores: np.ndarray) -> np.ndarray:
        """Turn independent standard normal scores, as patients by covariates, into covariates."""
        x = scores @ self.mixing
        x += self.shift
        for i, kind in self.others.items():
            probability = ndtr(x[:, i]).clip(EDGE, 1 - EDGE)
            x[:, [i]] = kind.quantiles(probability, self.mean[[i]], self.sd[[i]])
        return x


@dataclass(frozen=True)
class Design:
    """A scenario's kind of outcome, its covariates, and every copy of every trial."""

    outcome: Outcome
    kinds: dict[str, Covariate]
    trials: dict[str, TrialDesign]


def design_of(simulate: Simulate) -> Design:
    """Check a scenario and lay it out. Equal settings share one design."""
    return _design(simulate.model_dump_json())


@lru_cache(maxsize=16)
def _design(written: str) -> Design:
    simulate = Simulate.model_validate_json(written)
    refuse(messages(simulate))
    trials: dict[str, TrialDesign] = {}
    for name, trial in simulate.trials.items():
        trials |= dict.fromkeys(trial.names(name), TrialDesign.of(simulate, trial))
    kinds = {name: MARGINS[margin] for name, margin in simulate.covariates.items()}
    return Design(OUTCOMES[simulate.outcome].with_levels(simulate.level_names), kinds, trials)


def _process(simulate: Simulate, trial: Trial, treatment: np.ndarray) -> Process:
    sds, exposure = simulate.residual_sd, simulate.exposure
    each = [sds[name] if isinstance(sds, dict) else sds for name in simulate.treatments]
    censoring = trial.censoring or simulate.censoring
    return Process(
        OUTCOMES[simulate.outcome].link(simulate.link),
        np.take(each, treatment),
        simulate.dispersion,
        exposure if isinstance(exposure, tuple) else (exposure, exposure),
        Weibull(simulate.hazard.shape, simulate.hazard.cured),
        censoring.rate,
        censoring.end or np.inf,
        tuple(simulate.levels.values()),
    )
