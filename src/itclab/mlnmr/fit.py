"""Fit an ML-NMR."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from numbers import Integral
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from itclab.data.network import Network
from itclab.display import as_html, as_text, listed
from itclab.errors import FitError, InputError
from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.engines.choice import engine_named
from itclab.mlnmr.estimability import Estimability
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.moderation import RISK, Point, Values
from itclab.mlnmr.model.stan_data import stan_data
from itclab.mlnmr.model.terms import modifier_columns
from itclab.mlnmr.posterior.prior_influence import prior_scores
from itclab.mlnmr.sampling import baseline_risk, contrasts, nested, two_stage, variational
from itclab.mlnmr.sampling.approximation import whitening_at
from itclab.mlnmr.sampling.binary import proposal
from itclab.mlnmr.sampling.binary.surrogate import Surrogate
from itclab.mlnmr.sampling.diagnostics import Diagnostics
from itclab.mlnmr.sampling.importance import ImportanceSampler
from itclab.mlnmr.sampling.nuts import attempts, nuts_sample
from itclab.mlnmr.sampling.peaks import find_peaks, weak_slopes
from itclab.mlnmr.sampling.stability import Sample, until_stable
from itclab.mlnmr.settings import Model, Sampler
from itclab.numerics.memory import reuse_memory

if TYPE_CHECKING:
    from xarray import DataTree

MOST_TERMS = 50_000_000  # of the pointwise log-likelihood that ArviZ is given


@dataclass(frozen=True)
class Fit:
    """A posterior sample of an ML-NMR.

    Attributes
    ----------
    design : Design
    chains : array (chains, draws, parameters)
    diagnostics : Diagnostics
        Its ``status`` is "failed" if even the most careful sampler missed a check.
    seed : int
    engine : str
        What ran the Stan program.
    """

    design: Design
    chains: np.ndarray
    diagnostics: Diagnostics
    seed: int
    engine: str | None = None

    def __repr__(self) -> str:
        return as_text("Fit", self._facts())

    def _repr_html_(self) -> str:
        return as_html("Fit", self._facts())

    def _facts(self) -> dict[str, str]:
        """Describe the model. No effect is shown, since each needs a target to be estimable."""
        network, model = self.network, self.design.model
        terms = f"{self.design.link.name} link, {model.treatment_effects} effects"
        if modifiers := list(compress(network.covariates, modifier_columns(network, model))):
            terms += f", {model.interactions} interactions with {listed(modifiers)}"
        elif network.covariates:
            terms += ", no interactions"
        if moderators := self.design.moderators.names:
            terms += f", {model.interactions} slopes on {listed(moderators)}"
        chains, draws, parameters = self.chains.shape
        return {
            "model": f"{'ML-NMR' if network.covariates else 'NMA'}, {terms}",
            "outcome": network.outcome,
            "studies": listed(network.studies),
            "treatments": listed(network.treatments),
            "draws": f"{chains * draws:,} of {parameters} parameters, from seed {self.seed}",
            "diagnostics": self.diagnostics.summary,
        }

    @property
    def network(self) -> Network:
        """The data."""
        return self.design.network

    @property
    def coefficients(self) -> np.ndarray:
        """The draws of all chains, by the coefficients of the design."""
        return self.chains.reshape(-1, self.chains.shape[2])[:, : len(self.design.names)]

    @property
    def draws(self) -> pd.DataFrame:
        """The same, with a named column for each coefficient and each estimated SD."""
        names = [*self.design.names, *(scale.name for scale in self.design.scales)]
        return pd.DataFrame(self.chains.reshape(-1, len(names)), columns=names)

    @cached_property
    def estimability(self) -> Estimability:
        """Which of this model's contrasts the data identify, in any target."""
        if self.design.model.unrelated:
            raise InputError("unrelated mean effects give no effects of treatments, only a fit")
        return Estimability(self.network, self.design.model).at(self.design.point)

    @cached_property
    def prior_scores(self) -> dict[str, np.ndarray]:
        """What `prior_influence.influence` needs, to tell which priors matter."""
        return prior_scores(self.design, np.concatenate(self.chains))

    def thinned(self, draws: int = 2000) -> Fit:
        """Keep every k-th draw, leaving from `draws` to twice as many, for a costly check."""
        return replace(self, chains=self.chains[:, :: max(len(self.coefficients) // draws, 1)])

    def at(self, values: Values | None = None, *, study: str | None = None) -> Self:
        """Return the fit whose effects, ranks and outcomes are those at these moderators' values.

        Parameters
        ----------
        values : mapping, optional
            By moderator, a number or a level. ``baseline_risk`` is a risk, rate or mean.
        study : str, optional
            The trial whose values serve for the rest; its baseline risk is the posterior mean of
            its true one. Without it they are at the trials' mean, as in the fit itself.
        """
        moderators, values = self.design.moderators, dict(values or {})
        if study is not None:
            if study not in self.network.moderators.index:
                raise InputError(f"there is no study {study}")
            own = self.network.moderators.loc[study]
            values = {name: own[name] for name in self.design.model.moderators} | values
        point = Point(moderators.point(values))
        if study and self.design.model.baseline_risk and RISK not in values:
            if study not in self.network.studies:
                raise InputError(f"study {study} has no events; give the target a baseline_risk")
            rows, added = self.design.baseline_risks
            i = self.network.studies.index(study)
            if moderators.seen[i]:
                risk = rows[i] @ self.coefficients.mean(axis=0) + added[i]
                point = Point(np.append(point.x[:-1], risk), study)
        return replace(self, design=self.design.at(point))

    def interaction(self, treatment: str, covariate: str) -> np.ndarray:
        """Return draws of a treatment's slope on a covariate, less the anchor treatment's."""
        network = self.network
        if covariate not in network.covariates:
            raise InputError(f"{covariate} is not one of the covariates {network.covariates}")
        slopes = self.design.treatments[:, 1 + network.covariates.index(covariate)]
        difference = slopes[network.index(treatment)] - slopes[network.index(network.anchor)]
        return self.coefficients @ difference

    def to_arviz(self) -> DataTree:
        """Return the fit as ArviZ data, ready for its ``summary``, ``loo`` and ``compare``.

        ``posterior`` has a variable for each kind of parameter. ``log_likelihood`` has ``outcome``,
        by ``row`` of data. Draws are thinned evenly if that would pass 50 million numbers.

        Returns
        -------
        xarray.DataTree
            With the groups ``posterior`` and ``log_likelihood``.

        Examples
        --------
        >>> data = fit.to_arviz()
        >>> data.log_likelihood["outcome"].sizes["row"]  # 900 patients and four published arms
        904
        >>> data.posterior["treatment_of"].values.tolist()
        ['Drug A', 'Drug B', 'Drug C']
        """
        from arviz_base import from_dict  # xarray is slow to import, and simulations need none

        rows = sum(len(arm.size) for arm in self.network.arms)
        chains = self.chains[:, :: -(-rows * len(self.coefficients) // MOST_TERMS)]
        posterior, labels = {}, {}
        names = [name.partition("[") for name in self.draws]
        for role in dict.fromkeys(role for role, _, _ in names):
            columns = [i for i, name in enumerate(names) if name[0] == role]
            if names[columns[0]][2]:
                labels[role] = [names[i][2][:-1] for i in columns]
            posterior[role] = chains[..., columns if role in labels else columns[0]]
        terms = np.vstack(list(self.design.log_likelihoods(np.concatenate(chains))))
        return from_dict(
            {
                "posterior": posterior,
                "log_likelihood": {"outcome": terms.T.reshape(*chains.shape[:2], -1)},
            },
            dims={role: [f"{role}_of"] for role in labels} | {"outcome": ["row"]},
            coords={f"{role}_of": labels[role] for role in labels},
        )


def fit_mlnmr(
    network: Network, model: Model | None = None, sampler: Sampler | None = None, *, seed: int
) -> Fit:
    """Fit a multilevel network meta-regression.

    Importance sampling is tried first. If its weights are too uneven, NUTS is run with more and
    more care until its diagnostics pass. If they never do, the last run is returned with
    ``diagnostics.status == "failed"``.

    Parameters
    ----------
    network : Network
        The trials.
    model : Model, optional
        By default, independent interactions, and random effects if a comparison is informed twice.
    sampler : Sampler, optional
        By default the embedded engine, with as many draws as make the intervals stable.
    seed : int
        The same seed and data give the same draws.

    Returns
    -------
    Fit
        The draws and their diagnostics. Pass it to `conditional_effects`, `marginal_effects` or
        `ranks`.

    References
    ----------
    Phillippo DM, Dias S, Ades AE, and others (2020). Multilevel network meta-regression for
    population-adjusted treatment comparisons. Journal of the Royal Statistical Society A 183,
    1189–1210.

    Examples
    --------
    >>> covariates = {"age": "normal", "severe": "bernoulli"}
    >>> network = Network("binary", ipd=ipd, agd=agd, covariates=covariates)
    >>> fit = fit_mlnmr(network, Model(interactions="class", treatment_effects="fixed"), seed=1)
    >>> fit.diagnostics.status
    'passed'
    >>> float(fit.draws["treatment[Drug A]"].quantile(0.025)) > 0
    True
    """
    if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")
    reuse_memory()
    design = Design(network, model or Model())
    sampler = sampler or Sampler()
    engine = engine_named(sampler.engine)(stan_data(design))
    for attempt, sample in _samplers(design, engine, sampler, np.random.default_rng(seed)):
        try:
            chains, diagnostics = (
                sample(sampler.draws)
                if sampler.draws
                else until_stable(design, engine.data, sample)
            )
        except FitError, np.linalg.LinAlgError:
            if sampler.method == "nuts" or attempt > 1:
                raise
            continue
        if diagnostics.status == "passed":
            break
    return Fit(design, chains, replace(diagnostics, attempts=attempt), seed, engine.name)


def _samplers(
    design: Design, engine: Engine, sampler: Sampler, rng: np.random.Generator
) -> Iterator[tuple[int, Callable[[int], Sample]]]:
    """Yield ways to make n draws, the fastest first. Importance sampling is all one attempt."""
    auto = sampler.method == "auto"
    if auto and not design.moderators.names and Surrogate.suits(design):
        with suppress(FitError, np.linalg.LinAlgError):
            yield (
                1,
                ImportanceSampler(
                    design, engine, proposal.proposer(Surrogate(design), rng), 1, rng
                ),
            )
    if auto and contrasts.suits(design):
        with suppress(FitError, np.linalg.LinAlgError):
            yield (
                1,
                ImportanceSampler(design, engine, contrasts.proposer(design, engine, rng), 8, rng),
            )
    peaks, weak = find_peaks(design, engine, rng), weak_slopes(design)
    if auto and nested.suits(design) and not len(weak):
        with suppress(FitError, np.linalg.LinAlgError):
            propose = nested.proposer(design, engine, peaks[0], rng)
            yield 1, ImportanceSampler(design, engine, propose, nested.MOST_CANDIDATES, rng)
    # The two-stage proposal cannot hold a slope still while its prior SD changes.
    staged = len(weak) and not design.columns("deviation").any()
    whitenings = [(peak, whitening_at(design, engine, peak)) for peak in peaks]
    if auto and len(design.products.arms):
        with suppress(FitError, np.linalg.LinAlgError):
            propose = baseline_risk.proposer(design, engine, *whitenings[0], rng)
            yield 1, ImportanceSampler(design, engine, propose, baseline_risk.MOST_CANDIDATES, rng)
    if auto:
        with suppress(FitError, np.linalg.LinAlgError):
            propose = variational.proposer(design, engine, whitenings, rng)
            # Up to 3 or 8 candidates for each draw kept, this is cheaper than the next sampler.
            yield 1, ImportanceSampler(design, engine, propose, 3 if staged else 8, rng)
    if auto and staged:
        with suppress(FitError, np.linalg.LinAlgError):
            propose = two_stage.proposer(design, engine, peaks[0], weak, rng)
            yield 1, ImportanceSampler(design, engine, propose, two_stage.MOST_CANDIDATES, rng)
    for number, attempt in enumerate(attempts(sampler), 1 + auto):
        yield number, partial(nuts_sample, design, engine, whitenings, sampler, attempt, rng)
