"""Fit an ML-NMR."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from itclab.data.network import Network
from itclab.errors import FitError, InputError
from itclab.mlnmr import proposal, variational
from itclab.mlnmr.design import Design
from itclab.mlnmr.diagnostics import Diagnostics
from itclab.mlnmr.estimability import Estimability
from itclab.mlnmr.importance import importance_sample
from itclab.mlnmr.nuts import nuts_samples
from itclab.mlnmr.settings import Model, Sampler
from itclab.mlnmr.stan_data import stan_data
from itclab.mlnmr.surrogate import Surrogate
from itclab.mlnmr.whitening import Whitening

if TYPE_CHECKING:
    from xarray import DataTree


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
    """

    design: Design
    chains: np.ndarray
    diagnostics: Diagnostics
    seed: int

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
        """The screen of this model's contrasts."""
        return Estimability(self.network, self.design.model)

    def interaction(self, treatment: str, covariate: str) -> np.ndarray:
        """Return draws of a treatment's slope on a covariate, less the anchor treatment's."""
        network = self.network
        if covariate not in network.covariates:
            raise InputError(f"{covariate} is not one of the covariates {network.covariates}")
        slopes = self.design.treatments[:, 1 + network.covariates.index(covariate)]
        difference = slopes[network.index(treatment)] - slopes[network.index(network.anchor)]
        return self.coefficients @ difference

    def to_arviz(self) -> "DataTree":
        """Return the draws as ArviZ data, with a variable for each kind of parameter."""
        from arviz_base import from_dict  # xarray is slow to import, and simulations need none

        posterior, labels = {}, {}
        names = [name.partition("[") for name in self.draws]
        for role in dict.fromkeys(role for role, _, _ in names):
            columns = [i for i, name in enumerate(names) if name[0] == role]
            if names[columns[0]][2]:
                labels[role] = [names[i][2][:-1] for i in columns]
            posterior[role] = self.chains[..., columns if role in labels else columns[0]]
        return from_dict(
            {"posterior": posterior},
            dims={role: [f"{role}_of"] for role in labels},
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
    model : Model, optional
        By default, fixed effects with independent interactions.
    sampler : Sampler, optional
    seed : int
        The same seed and data give the same draws.

    Examples
    --------
    >>> network = Network("binary", ipd=ipd, agd=agd, covariates={"age": "gamma"})
    >>> fit = fit_mlnmr(network, Model(interactions="class"), seed=1)
    """
    if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")
    design = Design(network, model or Model())
    for chains, diagnostics in _attempts(design, sampler or Sampler(), np.random.default_rng(seed)):
        fit = Fit(design, chains, diagnostics, seed)
        if diagnostics.status == "passed":
            break
    return fit


def _attempts(
    design: Design, sampler: Sampler, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, Diagnostics]]:
    data = stan_data(design)
    auto, n = sampler.method == "auto", sampler.draws
    tailored = auto and Surrogate.suits(design)
    if tailored:
        with suppress(FitError, np.linalg.LinAlgError):
            yield importance_sample(
                design, data, proposal.propose(Surrogate(design), n, rng), n, rng
            )
    whitening = Whitening.of(design, data)
    if auto and not tailored:
        with suppress(FitError):
            candidates = variational.propose(whitening, data, 3 * n, rng)
            yield importance_sample(design, data, candidates, n, rng)
    yield from nuts_samples(whitening.sampling(data), sampler, rng, attempts_made=int(auto))
