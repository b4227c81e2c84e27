"""Candidate draws for a posterior that weakly informed slopes have bent out of shape.

Given those slopes and the estimated SDs, everything else is nearly normal, with a known
covariance. A step or two along Stan's gradient then gives its mean, and the density with it
integrated out. So a mixture has only the few hard dimensions to learn, and the rest follow.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import block_diag

from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.approximation import whitening_given
from itclab.mlnmr.sampling.importance import Proposal
from itclab.mlnmr.sampling.laplace import Laplace
from itclab.numerics.adaptation import adapted_mixture
from itclab.numerics.mixture import t_draws

MOST_CANDIDATES = 6  # for each draw
PILOT = 200
MOST_STEPS = 5
LONGEST = 8  # step, in SDs
NEAR = 3  # the log density that a step may gain and still be the last


def proposer(
    design: Design, engine: Engine, peak: Laplace, weak: np.ndarray, rng: np.random.Generator
) -> Callable[[int], Proposal]:
    """Return a function that proposes n candidates. `weak` is from `peaks.weak_slopes`."""
    # How far those slopes bend a published contrast depends on its borrowed baseline.
    shifts = design.standardiser[design.columns("baseline_shift")]
    held = np.vstack([weak @ design.standardiser, shifts])
    whitening = whitening_given(design, peak, held)
    sampling, hard = whitening.of(engine), np.zeros(whitening.size, bool)
    hard[len(whitening.skew) - len(held) : len(whitening.skew)] = True
    hard[len(design.names) :] = True
    n_easy = int(np.sum(~hard))

    def conditional(given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that are most probable given these columns, and their log marginals."""
        z = np.zeros((given.shape[1], whitening.size))
        z[:, hard] = given.T
        log_marginal, going = np.full(len(z), -np.inf), np.arange(len(z))
        for _ in range(MOST_STEPS):
            density, slopes = sampling.gradients(z[going])
            step = np.nan_to_num(slopes[:, ~hard]).clip(-1e6, 1e6)
            gain = np.sum(step**2, axis=1) / 2
            z[np.ix_(going, ~hard)] += (
                step * (LONGEST / np.fmax(np.sqrt(2 * gain), LONGEST))[:, None]
            )
            log_marginal[going] = np.nan_to_num(density + np.minimum(gain, NEAR), nan=-np.inf)
            if not (going := going[gain > NEAR]).size:
                break
        return z, log_marginal

    across, scales = held @ peak.root, np.eye(len(design.scales))
    near = np.zeros(hard.sum()), block_diag(across @ across.T, scales)
    centre = np.append(held @ (design.prior_location - peak.mode), scales.diagonal() * 0)
    prior = centre, block_diag(np.eye(len(held)), 4 * scales)
    mixture, _ = adapted_mixture(lambda given: conditional(given)[1], near, prior, rng)

    def sample(n: int, offset: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        given = rng.permutation(mixture.sample(n, rng), axis=1)
        z, (noise, log_noise) = conditional(given)[0], t_draws(n_easy, n, 10 + 3 * n_easy, rng)
        z[:, ~hard] += noise.T + offset
        return z, mixture.log_density(given) + log_noise

    # Skew puts the mean of the rest a little way from its mode.
    offset = np.nanmedian(sampling.gradients(sample(PILOT, 0)[0])[1][:, ~hard], axis=0)

    def propose(n: int) -> Proposal:
        z, log_density = sample(n, offset)
        draws, log_jacobian = whitening.transform(z)
        return Proposal(draws, log_density - log_jacobian)

    return propose
