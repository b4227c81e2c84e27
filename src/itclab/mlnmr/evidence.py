"""What the randomised comparisons in a network measure, in a model's coefficients."""

from functools import cached_property
from itertools import combinations

import numpy as np

from itclab.data.arms import pooled_moments
from itclab.data.network import Network
from itclab.mlnmr.settings import Model
from itclab.mlnmr.terms import effect_map, treatment_terms
from itclab.numerics.spaces import differences_in_span, intersection, split_space

# A target this near a study's means, in SDs, is that study's population: summaries are rounded.
SAME_POPULATION = 0.02


class Evidence:
    """The combinations of a model's coefficients that the trials' comparisons measure.

    Its members are the treatments, the components, and last, nothing at all. Covariates are
    standardised, so that no unit decides a rank.
    """

    def __init__(self, network: Network, model: Model) -> None:
        self.network = network
        terms = [
            t for t in treatment_terms(network, model) if t.role in ("treatment", "interaction")
        ]
        self.members = np.pad(effect_map(network, terms), ((0, 1), (0, 0), (0, 0)))
        self.centre = pooled_moments(network.arms)[0]
        individual = [self.members[-1]]
        self.aggregate: dict[str, np.ndarray] = {}
        for study in network.studies:
            arms = network.arms_of(study)
            spans = [split_space(self.row(arm.x))[0] for arm in arms if arm.x is not None]
            own = self.members[[network.index(arm.treatment) for arm in arms]]
            for i, j in combinations(range(len(spans)), 2):
                individual.append(intersection(spans[i], spans[j]) @ (own[i] - own[j]))
            if not spans:
                self.aggregate[study] = own[1:] - own[0]
        self.individual = np.vstack(individual)

    def row(self, x: np.ndarray) -> np.ndarray:
        """Return what multiplies a level and slopes at these covariate values."""
        z = (x - self.centre) / self.network.covariate_units
        return np.concatenate([np.ones((*z.shape[:-1], 1)), z], axis=-1)

    def describes(self, study: str, mean: np.ndarray) -> bool:
        """Say whether these are a study's means, pooled or averaged over its arms."""
        gaps = np.abs(self._means[study] - mean) / self.network.covariate_units
        return bool((gaps <= SAME_POPULATION).all(axis=1).any())

    def identified(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Say for each pair of members if it is identified at every row of x, the first its mean.

        The answers are: by individual data; without comparing aggregate trials; by all the data.
        """
        own, others = [self.individual], []
        for study, contrasts in self.aggregate.items():
            if self.describes(study, x[0]):
                own.append(self.row(x[0]) @ contrasts)
            else:
                others.append(self.row(self._means[study][0]) @ contrasts)
        wanted = self.row(x) @ self.members
        everything = differences_in_span(np.vstack([*own, *others]), wanted)
        sound = differences_in_span(np.vstack(own), wanted) | (
            everything & self.slopes_within_trials
        )
        return differences_in_span(self.individual, wanted), sound, everything

    def slope_routes(self, slot: int) -> np.ndarray:
        """Say for each pair of members what identifies the difference in one of their slopes."""
        slopes = self.members[:, slot]
        across = [self.row(self._means[study][0]) @ rows for study, rows in self.aggregate.items()]
        routes = {"assumed zero": self.individual[:0], "within trials": self.individual}
        routes["across trials"] = np.vstack([self.individual, *across])
        found = [differences_in_span(rows, slopes) for rows in routes.values()]
        return np.select(found, list(routes), "not identified")

    @cached_property
    def slopes_within_trials(self) -> np.ndarray:
        """For each pair of members, whether individual data identify all their interactions."""
        return differences_in_span(self.individual, self.members[:, 1:])

    @cached_property
    def _means(self) -> dict[str, np.ndarray]:
        arms = {study: self.network.arms_of(study) for study in self.network.studies}
        return {
            study: np.array([pooled_moments(own)[0], np.mean([arm.mean for arm in own], axis=0)])
            for study, own in arms.items()
        }
