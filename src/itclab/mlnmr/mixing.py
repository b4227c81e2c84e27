"""One posterior from the fits of one model to several imputations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itclab.errors import InputError
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.diagnostics import Diagnostics

UNLIKE = (
    "the imputations' models differ in more than their centring, so their draws cannot be mixed"
)


@dataclass(frozen=True, repr=False)
class MixedDiagnostics(Diagnostics):
    """The worst checks of several samples, which must each pass. They are not chains of one."""

    parts: tuple[Diagnostics, ...] = ()

    @cached_property
    def max_rhat(self) -> float:
        """The largest R-hat of any."""
        return float(np.fmax.reduce([part.max_rhat for part in self.parts]))

    @cached_property
    def problems(self) -> list[str]:
        """The checks that any failed."""
        each = enumerate(self.parts, 1)
        return [f"{problem} in imputation {i}" for i, part in each for problem in part.problems]


@dataclass(frozen=True, repr=False)
class MixedFit(Fit):
    """A mixture, whose `design` is the first imputation's. `parts` are the fits that it mixes."""

    parts: tuple[Fit, ...] = ()


def mixed(fits: Sequence[Fit]) -> MixedFit:
    """Mix equally many draws from the fit to each imputation.

    A model is centred on its own patients' covariates, so each fit's draws are first expressed as
    the first one's. A mixture of m imputations has only (m - 1) / m of the variance between them,
    where Rubin's rules have (m + 1) / m, so their means are moved apart to make up for that.

    Parameters
    ----------
    fits : sequence of Fit
        Two or more, of one model, each with its own seed.

    Returns
    -------
    MixedFit
        For any table of effects. Measures of fit, such as LOO, need one of its ``parts``.

    Raises
    ------
    InputError
        If the models differ, as baseline hazards do when the patients are not the same.

    References
    ----------
    Zhou X, Reiter JP (2010). A note on Bayesian inference after multiple imputation. The American
    Statistician 64, 159-163.

    Examples
    --------
    >>> from itclab.mlnmr.mixing import mixed
    >>> other = fit_mlnmr(network, fit.design.model, Sampler(draws=500), seed=2)
    >>> len(mixed([fit, other]).draws)
    1000
    """
    if (m := len(fits)) < 2:
        raise InputError("mixing needs the fits to two or more imputations")
    first, share = fits[0], min(len(fit.coefficients) for fit in fits)
    n, draws = len(first.design.names), []
    for fit in fits:
        own = np.concatenate(fit.chains)[np.arange(share) * len(fit.coefficients) // share]
        own[:, :n] = own[:, :n] @ _translation(fit.design, first.design).T
        draws.append(own)
    each = np.array(draws)
    means = each[..., :n].mean(axis=1, keepdims=True)
    each[..., :n] += (np.sqrt((m + 1) / (m - 1)) - 1) * (means - means.mean(axis=0))
    # In this order, however the draws are thinned, every imputation has its share.
    chains = np.random.default_rng(first.seed).permutation(np.concatenate(each))[None]
    checks = [fit.diagnostics for fit in fits]
    diagnostics = MixedDiagnostics(
        "nuts" if all(own.sampler == "nuts" for own in checks) else "importance",
        chains,
        attempts=max(own.attempts for own in checks),
        weight_ess=sum(min(own.min_ess, share) for own in checks),
        pareto_k=float(np.fmax.reduce([own.pareto_k for own in checks])),
        divergences=sum(own.divergences for own in checks),
        depth_hits=sum(own.depth_hits for own in checks),
        min_bfmi=float(np.fmin.reduce([own.min_bfmi for own in checks])),
        parts=tuple(checks),
    )
    return MixedFit(first.design, chains, diagnostics, first.seed, first.engine, tuple(fits))


def _translation(source: Design, to: Design) -> np.ndarray:
    """Return the matrix that turns one design's coefficients into another's of the same meaning."""
    knots = [[basis.breaks.tolist() for basis in each.bases.values()] for each in (source, to)]
    if source.names != to.names or knots[0] != knots[1]:
        raise InputError(UNLIKE)
    # Coefficients are measured by their priors, so that no covariate's unit upsets the solution.
    theirs, ours = (_predictions(each, to) * to.prior_scale for each in (source, to))
    change = np.linalg.lstsq(ours, theirs - ours)[0]
    if np.abs(ours + ours @ change - theirs).max() > 1e-7 * np.abs(ours).max():
        raise InputError(UNLIKE)
    return np.eye(len(change)) + to.prior_scale[:, None] * change / to.prior_scale


def _predictions(design: Design, at: Design) -> np.ndarray:
    """Map the coefficients to all that they predict, about the centre of the design `at`."""
    members = np.vstack([design.arms, design.treatments - design.treatments[0]])
    levels = design.row(at.centre) @ members
    slopes = members[:, 1:] * at.network.covariate_units[:, None]
    return np.vstack([levels, *slopes, *design.shapes])
