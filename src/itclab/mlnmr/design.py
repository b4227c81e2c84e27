"""A model's coefficients: what each means, its prior, and how it reaches each arm."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from itclab.data.integration import Rule, integration_rule
from itclab.data.network import Arm, Network, pooled_moments
from itclab.errors import refuse
from itclab.mlnmr.settings import Model
from itclab.numerics.families import FAMILIES, link_of


class Design:
    """A model laid out for a network.

    Every model is linear in its coefficients, so its structure is two arrays. `treatments[t]`
    and `arms[a]` each turn the coefficients into a linear predictor's value at `centre`,
    followed by its slopes. The former leaves out the study's intercept.

    Attributes
    ----------
    names : list of str
        The coefficients' names.
    roles : array of str
        For each, "intercept", "treatment", "prognostic" or "interaction", in that order.
    prior_location, prior_scale : arrays
    rules : list
        Each arm's integration rule, or None if it has individual data.
    """

    def __init__(self, network: Network, model: Model) -> None:
        refuse(list(_problems(network, model)))
        self.network, self.model = network, model
        self.family = FAMILIES[network.outcome]
        self.link = link_of(network.outcome, model.link)
        self.rules = [self._rule(arm) for arm in network.arms]
        self.means = np.array(
            [(rule or arm).mean for arm, rule in zip(network.arms, self.rules, strict=True)]
        )
        sizes = np.array([arm.n for arm in network.arms])
        self.centre = sizes @ self.means / sizes.sum()

        self.names: list[str] = []
        self.roles = np.empty(0, dtype=str)
        self.prior_scale = np.empty(0)
        self.treatments = np.zeros((len(network.treatments), 1 + len(network.covariates), 0))
        self._add_coefficients()
        self.study_of = np.searchsorted(network.studies, [arm.study for arm in network.arms])
        self.first_arms = np.searchsorted(self.study_of, np.arange(len(network.studies)))
        self.prior_location = np.zeros(len(self.names))
        if model.priors.intercept_at == "first_arm":
            crude = [self._crude_outcome(network.arms[first]) for first in self.first_arms]
            self.prior_location[self.roles == "intercept"] = crude

    @cached_property
    def intercepts(self) -> np.ndarray:
        """For each study, the map from the coefficients to what it adds to `treatments`."""
        intercepts = np.eye(len(self.network.studies), len(self.names))
        if self.model.priors.intercept_at == "first_arm":
            for study, first in enumerate(self.first_arms):
                treatment = self.network.index(self.network.arms[first].treatment)
                intercepts[study] -= self.row(self.means[first]) @ self.treatments[treatment]
        return intercepts

    @cached_property
    def arms(self) -> np.ndarray:
        """The map from the coefficients to each arm's intercept and slopes."""
        arms = self.treatments[[self.network.index(arm.treatment) for arm in self.network.arms]]
        arms[:, 0] += self.intercepts[self.study_of]
        return arms

    def row(self, x: np.ndarray) -> np.ndarray:
        """Return what multiplies an intercept and slopes at these covariate values."""
        return np.concatenate([np.ones((*x.shape[:-1], 1)), x - self.centre], axis=-1)

    def _rule(self, arm: Arm) -> Rule | None:
        if arm.x is not None:
            return None
        margins, correlation = list(self.network.margins.values()), self.network.correlation
        return integration_rule(margins, arm.mean, arm.sd, correlation, self.model.integration)

    def _add_coefficients(self) -> None:
        network, priors = self.network, self.model.priors
        n_treatments = len(network.treatments)
        nothing = np.zeros((n_treatments, len(network.studies)))
        self._add("intercept", network.studies, nothing, 0, priors.intercept)
        names, own = self._indicators(network.treatments)
        self._add("treatment", names, own, 0, priors.treatment)
        sd = pooled_moments(network.arms)[1]
        units = (
            np.where(sd > 1e-12 * np.abs(self.centre), sd, 1)
            if priors.autoscale
            else np.ones_like(sd)
        )
        covariates = list(enumerate(zip(network.covariates, units, strict=True), 1))
        for slot, (name, unit) in covariates:
            self._add(
                "prognostic", [name], np.ones((n_treatments, 1)), slot, priors.prognostic / unit
            )
        for slot, (name, unit) in covariates:
            groups, members = names, own
            if self.model.interactions == "class" and name not in self.model.free:
                groups, members = self._indicators([network.classes[t] for t in network.treatments])
            labels = [f"{group}:{name}" for group in groups]
            self._add("interaction", labels, members, slot, priors.interaction / unit)

    def _indicators(self, groups: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """Return the groups other than the anchor's, and which treatments are in each."""
        others = sorted(set(groups) - {groups[self.network.index(self.network.anchor)]})
        return others, np.array([[group == other for other in others] for group in groups], float)

    def _add(
        self, role: str, labels: Sequence[str], members: np.ndarray, slot: int, scale: float
    ) -> None:
        """Add coefficients that act on the intercept (slot 0) or on one slope of their members."""
        columns = np.zeros((*self.treatments.shape[:2], len(labels)))
        columns[:, slot] = members
        self.treatments = np.concatenate([self.treatments, columns], axis=2)
        self.names += [f"{role}[{label}]" for label in labels]
        self.roles = np.append(self.roles, np.full(len(labels), role))
        self.prior_scale = np.append(self.prior_scale, np.full(len(labels), scale))

    def _crude_outcome(self, arm: Arm) -> float:
        risk = (arm.response @ arm.size + 0.5) / (arm.size.sum() + 1)
        return float(self.link.forward(risk))


def _problems(network: Network, model: Model) -> Iterator[str]:
    if len(network.subnetworks) > 1:
        pieces = "; ".join(", ".join(piece) for piece in network.subnetworks)
        yield f"no trial connects these sets of treatments: {pieces}"
    if unknown := [name for name in model.free if name not in network.covariates]:
        yield f"free names {unknown}, but the covariates are {list(network.covariates)}"
    classless = [name for name in network.treatments if name not in network.classes]
    if model.interactions == "class" and network.covariates and classless:
        yield f"class interactions need a class column, with a class for {', '.join(classless)}"
