"""Draw a trial's intercept given all else, from its density on a grid, whatever its shape."""

import numpy as np
from scipy.special import exprel

from itclab.mlnmr.model.crude import arm_information
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.sparse import PseudoEvents

NODES = np.linspace(-1, 1, 25)[:, None]
REACH = 6  # prior SDs, beyond which an intercept has no mass


class Intercepts:
    """The intercepts of some trials that give their arms' outcomes, and have no covariates."""

    def __init__(self, design: Design, studies: np.ndarray) -> None:
        self.design, self.studies = design, studies
        arms, sparse = design.network.arms, PseudoEvents.of(design)
        sizes, added = np.array([arm.size.sum() for arm in arms]), np.zeros(len(arms))
        added[sparse.arms] = sparse.events
        grown = sizes + 2 * added * design.link.bounded
        self.responses = (np.array([arm.response @ arm.size for arm in arms]) + added) / grown
        crude = np.array([design.crude_outcome([arm]) for arm in arms])
        each = design.family.score_and_information(design.link, crude, crude)[1]
        self.information = arm_information(design)
        self.weights = self.information / each * grown / sizes

    def redraw(self, coefficients: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Replace the guess at them in each row, and return the log density of the new ones."""
        design, products = self.design, self.design.products
        levels = design.arms[:, 0] @ coefficients.T + design.offsets[:, None]
        for arm, added in products.added(coefficients.T).items():
            levels[arm] += added
        gains = np.ones_like(levels)  # of each arm's predictor, for a unit of its intercept
        gains[products.arms] += products.slopes @ coefficients.T
        log_density = np.zeros(len(coefficients))
        for study in self.studies:
            arms, sd = np.flatnonzero(design.study_of == study), design.prior_scale[study]
            guess = coefficients[:, study] - design.prior_location[study]
            # The nodes are close near the guess, and spread out to the ends of the prior.
            width = 2 / np.sqrt(self.information[arms] @ gains[arms] ** 2 + sd**-2)
            moves = width * np.sinh(NODES * np.arcsinh((np.abs(guess) + REACH * sd) / width))
            falls = ((guess + moves) / sd) ** 2
            for arm in arms.tolist():
                means = design.link.inverse(levels[arm] + gains[arm] * moves)
                falls += self.weights[arm] * design.family.deviance(self.responses[arm], means)
            move, own = interpolated_draws(moves, -np.nan_to_num(falls, nan=np.inf) / 2, rng)
            coefficients[:, study] += move
            log_density += own
        return log_density


def interpolated_draws(
    nodes: np.ndarray, log_mass: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a draw for each column, and its log density, which is straight between the nodes."""
    log_mass = np.fmax(log_mass - log_mass.max(axis=0), -60)
    rises, widths = np.diff(log_mass, axis=0), np.diff(nodes, axis=0)
    masses = np.cumsum(np.exp(log_mass[:-1]) * exprel(rises) * widths, axis=0)
    first, second = rng.random((2, nodes.shape[1]))
    cell = np.sum(masses[:-1] < first * masses[-1], axis=0), np.arange(nodes.shape[1])
    rise = np.where(rises[cell] == 0, 1e-12, rises[cell])
    share = np.log1p(second * np.expm1(rise)) / rise
    return nodes[cell] + share * widths[cell], log_mass[cell] + share * rise - np.log(masses[-1])
