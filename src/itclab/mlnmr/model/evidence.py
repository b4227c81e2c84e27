"""What the randomised comparisons in a network measure, in a model's coefficients."""

from functools import cached_property
from itertools import combinations

import numpy as np

from itclab.data.arms import Arm, PatientArm, pooled_moments
from itclab.data.linking import linked_studies
from itclab.data.network import Network
from itclab.mlnmr.model.design import filled
from itclab.mlnmr.model.terms import EFFECT_TERMS, effect_map
from itclab.mlnmr.settings import Model
from itclab.numerics.spaces import differences_in_span, intersection, split_space

# A target this near a study's means, in SDs, is that study's population: summaries are rounded.
SAME_POPULATION, SAME_SPREAD = 0.02, 0.05


class Evidence:
    """The combinations of a model's coefficients that the trials' comparisons measure.

    Its members are the treatments, the components, and last, nothing at all. Covariates are
    standardised, so that no unit decides a rank.
    """

    def __init__(self, network: Network, model: Model) -> None:
        self.network = network
        self.link = network.kind.link(model.link)
        terms = [
            term for terms in EFFECT_TERMS for term in terms(network, filled(network, model), 1)
        ]
        self.members = np.pad(effect_map(network, terms), ((0, 1), (0, 0), (0, 0)))
        self.centre = pooled_moments(network.arms)[0]
        individual = [self.members[-1]]
        self.aggregate: dict[str, np.ndarray] = {}
        for study in network.studies:
            arms = network.arms_of(study)
            spans = [split_space(self.row(arm.x))[0] for arm in arms if isinstance(arm, PatientArm)]
            own = self.members[[network.index(arm.treatment) for arm in arms]]
            for i, j in combinations(range(len(spans)), 2):
                individual.append(intersection(spans[i], spans[j]) @ (own[i] - own[j]))
            if not spans:
                self.aggregate[study] = own[1:] - own[0]
        self.randomised = np.vstack(individual)
        self.linked = linked_studies(network)
        # Without a common comparator, each arm's own slopes carry it to the others' patients.
        slopes = [self._slopes(arm) for arm in network.patient_arms if self.linked]
        self.individual = np.vstack([self.randomised, *slopes, self._links([])])

    def surfaces(self, x: np.ndarray) -> list[int]:
        """Return the treatments whose outcome at each row of x the linked patients show."""
        found = []
        for arm in (arm for arm in self.network.patient_arms if arm.study in self.linked):
            moves = (self.row(x) - self.row(arm.mean)) @ self._terms(arm)
            if differences_in_span(self.individual, np.array([moves, 0 * moves]))[0, 1]:
                found.append(self.network.index(arm.treatment))
        return found

    def _terms(self, arm: Arm) -> np.ndarray:
        return self.members[self.network.index(arm.treatment)]

    def _slopes(self, arm: PatientArm) -> np.ndarray:
        """Return what an arm's patients show of its slopes."""
        return split_space(self.row(arm.x) - self.row(arm.mean))[0] @ self._terms(arm)

    def _links(self, published: list[np.ndarray]) -> np.ndarray:
        """Return the differences among these levels and those of the linked patients' arms."""
        arms = [arm for arm in self.network.patient_arms if arm.study in self.linked]
        levels = [*(self.row(arm.mean) @ self._terms(arm) for arm in arms), *published]
        return np.array(levels) - levels[0] if levels else self.members[-1, :0]

    def _published_level(self, study: str, mean: np.ndarray | None = None) -> np.ndarray:
        """Return the level of a study's first arm: at this mean if it is the study's own."""
        at = mean if mean is not None and self.describes(study, mean) else self._means[study][0]
        return self.row(at) @ self._terms(self.network.arms_of(study)[0])

    def row(self, x: np.ndarray) -> np.ndarray:
        """Return what multiplies a level and slopes at these covariate values."""
        z = (x - self.centre) / self.network.covariate_units
        return np.concatenate([np.ones((*z.shape[:-1], 1)), z], axis=-1)

    def describes(self, study: str, mean: np.ndarray, sd: np.ndarray | None = None) -> bool:
        """Say whether these are a study's means, pooled or averaged over its arms, and its SDs."""
        units = self.network.covariate_units
        same = (np.abs(self._means[study] - mean) / units <= SAME_POPULATION).all(axis=1).any()
        if sd is not None:
            gaps = np.abs(pooled_moments(self.network.arms_of(study))[1] - sd) / units
            same &= (gaps <= SAME_SPREAD).all()
        return bool(same)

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
        published = [study for study in self.linked if study in self.aggregate]
        here = [study for study in published if self.describes(study, x[0])]
        for rows, studies in (own, here), (others, published):
            rows.append(self._links([self._published_level(study, x[0]) for study in studies]))
        wanted = self.row(x) @ self.members
        everything = differences_in_span(np.vstack([*own, *others]), wanted)
        sound = differences_in_span(np.vstack(own), wanted) | (
            everything & self.slopes_within_trials
        )
        return differences_in_span(self.individual, wanted), sound, everything

    def identified_on_link(self, x: np.ndarray) -> np.ndarray:
        """Say for each pair of members if the model's own scale leaves it identified at x.

        Off the identity link, an arm's mean outcome depends on its predictor's spread as well as
        its mean. It changes with the coefficients as would the outcome of one patient some way
        from the arm's means, in the direction of its slopes. Unless those are known, a published
        effect says nothing of any given patient. The rank is the same at almost all coefficients,
        so arbitrary ones serve (Rothenberg, 1971).
        """
        network, rng = self.network, np.random.default_rng(0)
        if self.link.linear or not network.covariates:
            return np.ones((len(self.members),) * 2, bool)
        coefficients, rows = rng.standard_normal(self.members.shape[2:]), [self.individual]
        published = []
        for study in network.studies:
            arms = network.arms_of(study)
            own = self.members[[network.index(arm.treatment) for arm in arms]]
            if study not in self.aggregate:
                rows += [self._slopes(arm) for arm in arms if isinstance(arm, PatientArm)]
                continue
            mean, sd = pooled_moments(arms)
            sd, terms = sd / network.covariate_units, own @ coefficients
            tilts = terms[:, 1:] @ (np.outer(sd, sd) * network.column_correlation)
            if self.link.bounded or network.kind.timed:
                tilts *= np.sin(rng.standard_normal() + terms @ self.row(mean))[:, None]
            at_means = self.row(x[0] if self.describes(study, x[0]) else mean)
            gradients = np.vecmat(at_means + np.pad(tilts, ((0, 0), (1, 0))), own)
            rows.append(gradients[1:] - gradients[0])
            published += [gradients[0]] * (study in self.linked)
        rows.append(self._links(published))
        return differences_in_span(np.vstack(rows), self.row(x) @ self.members)

    def slope_routes(self, slot: int) -> np.ndarray:
        """Say for each pair of members what identifies the difference in one of their slopes."""
        slopes = self.members[:, slot]
        across = [self.row(self._means[study][0]) @ rows for study, rows in self.aggregate.items()]
        published = [study for study in self.linked if study in self.aggregate]
        across.append(self._links(list(map(self._published_level, published))))
        routes = {"assumed zero": self.individual[:0], "within trials": self.randomised}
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
