"""A model's coefficients: what each means, its prior, and how it reaches each arm."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from itclab.data.arms import Arm, ContrastArm, PatientArm
from itclab.data.integration import Points, Rule, integration_rule
from itclab.data.linking import baseline_groups, linking_problems, single_arms
from itclab.data.network import Network
from itclab.errors import InputError, refuse
from itclab.mlnmr.model.classes import class_problems
from itclab.mlnmr.model.correlated import decorrelated
from itclab.mlnmr.model.marginal import (
    MarginalContrasts,
    Observation,
    contrast_problems,
    contrast_studies,
    lender_of,
    with_pooled_covariates,
)
from itclab.mlnmr.model.moderation import (
    Moderators,
    Point,
    Products,
    baseline_arms,
    moderator_problems,
)
from itclab.mlnmr.model.priors import prior_root
from itclab.mlnmr.model.terms import TERMS, crude_outcome, effect_map, intercept_arms
from itclab.mlnmr.settings import Model
from itclab.numerics.scale_priors import NORMAL_DF
from itclab.outcomes import OF_CONTRASTS
from itclab.outcomes.arm_model import ArmDraws, ArmModel, predictor_rows
from itclab.terms import SHAPES, Term

ENOUGH_EVENTS = 9  # in a usual trial, for the default prior on tau to have its full width


class Design:
    """A model laid out for a network.

    Every model is linear in its coefficients, so its structure is a few arrays. `treatments[t]`,
    `components[k]` and `arms[a]` each turn the coefficients into a linear predictor's value at
    `centre`, followed by its slopes. Only the last has the study's intercept and random effect.
    `shapes[a]` turns them into the outcome's own parameters, such as a baseline hazard's. The
    one exception is a regression on baseline risk, which adds `products` to the arms.

    Attributes
    ----------
    network, model
        The trials that the model uses, and its settings with every default filled in.
    names : list of str
        The coefficients' names. Those whose prior SD is estimated come last.
    roles : array of str
        The `Term` of each.
    prior_location, prior_scale, prior_df : arrays
        Where the prior SD is estimated, `prior_scale` is a guess at it.
    prior_root : matrix
        Turns independent standard values into the coefficients less `prior_location`.
    scales : list of Scale
        The estimated SDs, which follow the coefficients in a draw.
    scale_of : array
        For each of the last coefficients, the position of its SD in `scales`.
    rules : list
        Each arm's integration rule, or None if it has individual data.
    dispersions, residual_sds, bases : dict
        As in the outcome's `Extras`.
    group_of : array
        For each arm, the position of its intercept.
    offsets : array
        What each arm's follow-up adds to its predictor, beyond that of its study's first arm.
    lender : str or None
        The study whose baseline those that give only contrasts borrow, if they need one.
    moderators, point
        The study-level `Moderators`, and the values at which `treatments` and `components` hold.
    moderation : array (members, columns, coefficients)
        The map to each treatment's, and then each component's, slopes on the moderators.
    """

    def __init__(self, network: Network, model: Model) -> None:
        refuse(list(model_problems(network, model)))
        self.given = network  # for refits, since the arms below may be transformed
        self.symmetric = model.priors.intercept_at == "study"
        network, self._mixing = decorrelated(with_pooled_covariates(trials_used(network, model)))
        self.network, self.model = network, (model := filled(network, model))
        self.family, self.link = network.kind.family, network.kind.link(model.link)
        self.rules = [self._rule(arm) for arm in network.arms]
        self.means = np.array(
            [(rule or arm).mean for arm, rule in zip(network.arms, self.rules, strict=True)]
        )
        sizes = np.array([arm.n for arm in network.arms])
        self.centre = sizes @ self.means / sizes.sum() * (model.priors.intercept_at != "zero")
        self.study_of = np.searchsorted(network.studies, [arm.study for arm in network.arms])
        self.first_arms = np.searchsorted(self.study_of, np.arange(len(network.studies)))
        groups = enumerate(baseline_groups(network).values())
        position = {arm.label: i for i, arms in groups for arm in arms}
        self.group_of = np.array([position[arm.label] for arm in network.arms])
        self.lender = lender_of(network, model)
        times = np.log([arm.duration for arm in network.arms]) * self.link.over_time
        self.offsets = times - times[self.first_arms][self.study_of]

        unit = network.kind.unit(network) if model.priors.autoscale else 1.0
        own, self.residual_sds, self.dispersions, self.bases = network.kind.extras(
            network, model, unit
        )
        every = [*(term for terms in TERMS for term in terms(network, model, unit)), *own]
        self.moderators = Moderators(network, model)
        every += self.moderators.terms(unit)
        self.terms = terms = sorted((t for t in every if t.labels), key=lambda t: bool(t.scale))
        self.names = [f"{term.role}[{label}]" for term in terms for label in term.labels]
        each = [term for term in terms for _ in term.labels]
        self.roles = np.array([term.role for term in each])
        self.moderation = self.moderators.slopes(terms)
        self._evaluate(Point(self.moderators.mean))
        varying = [term.scale for term in each if term.scale]
        self.scales = list(dict.fromkeys([*varying, *self.residual_sds.values()]))
        self.scale_of = np.array([self.scales.index(scale) for scale in varying], dtype=int)
        self.prior_df = np.array([term.df or NORMAL_DF for term in each])
        self.prior_location = np.hstack([np.zeros(len(t.labels)) + t.location for t in terms])
        self.prior_root = prior_root(terms, self.symmetric)
        self.prior_scale = np.linalg.norm(self.prior_root, axis=1)

    def columns(self, *roles: str) -> np.ndarray:
        """Mark the coefficients of the terms that have these roles."""
        return np.isin(self.roles, roles)

    def at(self, point: Point) -> Design:
        """Return the design whose effects are those at other values of the moderators."""
        other = copy(self)
        for name in "intercepts", "_origins":
            vars(other).pop(name, None)
        other._evaluate(point)
        return other

    def _evaluate(self, point: Point) -> None:
        members = effect_map(self.network, self.terms)
        members[:, 0] += (point.x - self.moderators.centre) @ self.moderation
        self.treatments, self.components = np.split(members, [len(self.network.treatments)])
        self.point = point

    def mixing(self, study: str) -> np.ndarray:
        """Return the matrix that has made a study's arms independent."""
        return self._mixing.get(study, np.eye(len(self.network.arms_of(study))))

    @cached_property
    def baseline_risks(self) -> tuple[np.ndarray, np.ndarray]:
        """The map to each study's true baseline risk on the link scale, and what is added to it."""
        studies, names = self.network.studies, np.array(self.names)
        rows = np.zeros((len(studies), len(names)))
        added = np.full(len(studies), self.moderators.mean[-1])
        for i, study in enumerate(studies):
            if self.moderators.seen[i]:
                own = self._controls[i]
                rows[i], added[i] = self.arms[own, 0].mean(axis=0), self.offsets[own].mean()
            else:
                rows[i] = names == f"baseline_shift[{study}:{self.model.baseline_risk}]"
        return rows, added

    @cached_property
    def products(self) -> Products:
        """What the baseline risk adds to each arm. It adds nothing to a study's controls."""
        network = self.network
        if not self.model.baseline_risk:
            return Products.none(len(self.names))
        slopes = self.moderation[[network.index(arm.treatment) for arm in network.arms], -1]
        for i, study in enumerate(network.studies):
            own = self.study_of == i
            slopes[own] = self.mixing(study) @ (slopes[own] - slopes[self._controls[i]].mean(0))
        arms = np.flatnonzero(slopes.any(axis=1))
        risks, added = (part[self.study_of[arms]] for part in self.baseline_risks)
        return Products(arms, slopes[arms], risks, added - self.moderators.centre[-1])

    @cached_property
    def standardiser(self) -> np.ndarray:
        """The inverse of `prior_root`."""
        inverse = np.linalg.inv(self.prior_root / self.prior_scale[:, None])
        return np.where(np.abs(inverse) > 1e-12, inverse, 0) / self.prior_scale

    @cached_property
    def prior_precision(self) -> np.ndarray:
        """The inverse of the prior's covariance, at the guesses of the estimated SDs."""
        return self.standardiser.T @ self.standardiser

    @cached_property
    def intercepts(self) -> np.ndarray:
        """For each study, the map to what it adds to `treatments`, as its control arm shows it.

        A study that gives only contrasts has the baseline that it borrows, if it needs one.
        """
        intercepts, studies = self._origins.copy(), self.network.studies
        for study in contrast_studies(self.network) if self.lender else []:
            shift = np.array(self.names) == f"baseline_shift[{study}]"
            intercepts[studies.index(study)] = self._origins[studies.index(self.lender)] + shift
        return intercepts

    @cached_property
    def contrasts(self) -> dict[str, MarginalContrasts]:
        """By study, the contrasts that are averages over covariates."""
        found = {}
        for study in contrast_studies(self.network):
            arms = np.flatnonzero(self.study_of == (i := self.network.studies.index(study)))
            sizes = np.array([self.network.arms[arm].n for arm in arms])
            offset = self.intercepts[i] - self._origins[i]
            found[study] = MarginalContrasts(arms, sizes, offset, self.mixing(study))
        return found

    @cached_property
    def lent_follow_up(self) -> Observation | None:
        """The follow-up over which a published hazard ratio is taken to be an average."""
        if self.lender is None or self.lender not in self.bases:
            return None
        return Observation.of(self.network.arms_of(self.lender), self.bases[self.lender])

    @property
    def lending_arm(self) -> int:
        """The position of the arm whose shapes go with that follow-up."""
        return int(self.first_arms[self.network.studies.index(self.lender)]) if self.lender else 0

    @cached_property
    def _origins(self) -> np.ndarray:
        network = self.network
        added = (
            self.arms[:, 0]
            - self.treatments[[network.index(arm.treatment) for arm in network.arms], 0]
        )
        return np.array([added[own].mean(axis=0) for own in self._controls])

    @cached_property
    def _controls(self) -> list[list[int]]:
        """For each study, the positions of the arms that show its baseline."""
        network, most = self.network, None if self.symmetric else 1
        position = {arm.label: i for i, arm in enumerate(network.arms)}
        controls = [
            baseline_arms(network, self.model, study) or network.controls_of(study)[:most]
            for study in network.studies
        ]
        return [[position[arm.label] for arm in arms] for arms in controls]

    @cached_property
    def arms(self) -> np.ndarray:
        """The map from the coefficients to each arm's intercept and slopes."""
        network = self.network
        arms = np.zeros((len(network.arms), 1 + len(network.covariates), len(self.names)))
        baselines = np.zeros_like(arms[:, 0])
        for term, own in self._placed():
            if term.baseline:
                baselines[:, own] = term.arms
            elif term.slot != SHAPES:
                arms[:, term.slot, own] = term.arms
        at_own_means = np.vecmat(self.row(self.means), arms)
        for group, (study, sharing) in enumerate(baseline_groups(network).items()):
            rows = self.group_of == group
            if described := len(intercept_arms(sharing, self.model)):
                arms[rows, 0] -= at_own_means[rows][:described].mean(axis=0)
            arms[rows, 0] += baselines[rows]
            if study in self._mixing and not network.covariates:  # else after they are averaged
                arms[rows, 0] = self._mixing[study] @ arms[rows, 0]
        return arms

    @cached_property
    def shapes(self) -> np.ndarray:
        """The map from the coefficients to each arm's shapes. Those that no term sets are zero."""
        size = max((basis.size for basis in self.bases.values()), default=0)
        placed = [(term.arms, own) for term, own in self._placed() if term.slot == SHAPES]
        size = max([size, *(arms.shape[1] for arms, _ in placed)])
        shapes = np.zeros((len(self.network.arms), size, len(self.names)))
        for arms, own in placed:
            shapes[:, : arms.shape[1], own] = arms
        return shapes

    @cached_property
    def arm_models(self) -> list[ArmModel]:
        """What each arm's outcome needs to know of the model."""
        models = []
        for arm, rule in zip(self.network.arms, self.rules, strict=True):
            given, sd = isinstance(arm, ContrastArm), self.residual_sds.get(arm.label)
            outcome = OF_CONTRASTS if given else self.network.kind
            own = ArmModel(
                arm,
                outcome,
                outcome.link() if given else self.link,
                rule,
                self.centre,
                self.model,
                self.scales.index(sd) if sd else None,
                self.dispersions.get(arm.label, 0.0),
                self.bases.get(arm.study),
            )
            models.append(own)
        return models

    def arm_draws(self, draws: np.ndarray) -> Iterator[tuple[ArmModel, ArmDraws]]:
        """Yield each arm's model, and what rows of coefficients and scales make of it."""
        coefficients, scales = np.split(np.ascontiguousarray(draws.T), [len(self.names)])
        marginal = dict(self.marginal_levels(coefficients))
        for study in self.contrasts.values():
            mixed = study.mixing @ [marginal[i] for i in study.arms]
            marginal.update(zip(study.arms.tolist(), mixed, strict=True))
        products = self.products.added(coefficients)
        for i, model in enumerate(self.arm_models):
            sd = 1.0 if model.scale is None else scales[model.scale]
            terms = self.arms[i] @ coefficients
            terms[0] += self.offsets[i] + products.get(i, 0)
            if i in marginal:  # it is already an average, so has no slopes left
                terms[0], terms[1:] = marginal[i], 0
            yield model, ArmDraws(terms, self.shapes[i] @ coefficients, sd)

    def marginal_levels(self, coefficients: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each arm of the `contrasts`, and its marginal level at each column."""
        seen = self.lent_follow_up
        hazard = (seen, self.shapes[self.lending_arm] @ coefficients) if seen else None
        for study in self.contrasts.values():
            rule, terms = self.rules[study.arms[0]], self.arms[study.arms] @ coefficients
            assert rule
            levels, slopes = self.row(rule.mean) @ terms, terms[:, 1:].mT
            fitted = study.fitted(levels, slopes, rule, self.link, hazard, coefficients)
            yield from zip(study.arms.tolist(), fitted, strict=True)

    def log_likelihoods(self, draws: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the log-likelihood of every row of data, as a few rows at a time by draws."""
        for model, own in self.arm_draws(draws):
            yield from model.outcome.log_likelihoods(model, own)

    def row(self, x: np.ndarray) -> np.ndarray:
        """Return what multiplies an intercept and slopes at these covariate values."""
        return predictor_rows(x - self.centre)

    def crude_outcome(self, arms: Sequence[Arm]) -> float:
        """Return these arms' pooled outcome on the link scale."""
        return crude_outcome(self.network, self.model, arms)

    def _placed(self) -> Iterator[tuple[Term, slice]]:
        """Yield each term with its place among the coefficients."""
        start = 0
        for term in self.terms:
            yield term, slice(start, start := start + len(term.labels))

    def _rule(self, arm: Arm) -> Rule | None:
        if isinstance(arm, PatientArm):
            return None
        if self.link.linear:  # a linear model needs only the means
            return Points(arm.mean[None], np.ones(1))
        margins, correlation = list(self.network.kinds.values()), self.network.correlation
        try:
            return integration_rule(margins, arm.mean, arm.sd, correlation, self.model.integration)
        except InputError as error:
            raise InputError(f"study {arm.study}, treatment {arm.treatment}: {error}") from None


def filled(network: Network, model: Model) -> Model:
    """Return the model with the defaults for this network in place of None."""
    effects = network.treatment_effects(model.treatment_effects)
    priors = model.priors.filled(network.outcome)
    if model.priors.heterogeneity is None:
        # With an event or two a trial, tau cannot be seen, and a large one only inflates a ratio.
        narrowing = np.clip(np.sqrt(_usual_events(network) / ENOUGH_EVENTS), 1 / 3, 1)
        priors = priors.model_copy(
            update={"heterogeneity": priors.sd("heterogeneity") * float(narrowing)}
        )
    if single_arms(network):
        usual = "shared" if model.interactions == "independent" else "separate"
        slopes = model.prognostic_effects or usual
        modifiers = (model.modifiers or ()) if slopes == "shared" else model.modifiers
        model = model.model_copy(update={"prognostic_effects": slopes, "modifiers": modifiers})
    return model.model_copy(update={"treatment_effects": effects, "priors": priors})


def _usual_events(network: Network) -> float:
    """Return the median, over the trials that inform tau, of their events or non-events."""
    counts = []
    for arms in map(network.arms_of, network.replicated):
        total, size = np.sum([(arm.response @ arm.size, arm.size.sum()) for arm in arms], axis=0)
        limits = () if isinstance(arms[0], ContrastArm) else network.kind.limits
        counts.append(min((abs(total - limit * size) for limit in limits), default=ENOUGH_EVENTS))
    return float(np.median(counts or ENOUGH_EVENTS))


def trials_used(network: Network, model: Model) -> Network:
    """Leave out trials without events, through which a symmetric prior would pull to the null."""
    network = network.apart()
    return network.informative() if model.priors.intercept_at == "study" else network


def model_problems(network: Network, model: Model) -> Iterator[str]:
    """Say why this model cannot be fitted to this network."""
    yield from class_problems(network, model)
    yield from linking_problems(network)
    yield from contrast_problems(network, model)
    yield from option_problems(network, model)
    yield from moderator_problems(network, model)
    if not network.covariates:
        return
    if unknown := [name for name in model.modifiers or () if name not in network.kinds]:
        yield f"modifiers names {unknown}, but the covariates are {list(network.kinds)}"
    if model.modifiers is not None and (idle := sorted(set(model.free) - set(model.modifiers))):
        yield f"free names {idle}, which have no interactions as they are not among the modifiers"
    by_class = model.interactions != "independent" and model.modifiers is None
    if model.prognostic_effects and not single_arms(network):
        yield "prognostic_effects is for single-arm trials, and there are none; use modifiers"
    elif model.prognostic_effects == "shared" and by_class:
        yield f"shared prognostic effects leave no {model.interactions} interactions; add modifiers"


def option_problems(network: Network, model: Model) -> Iterator[str]:
    """Say which of the model's options do not suit this network."""
    if unknown := [name for name in model.free if name not in network.kinds]:
        yield f"free names {unknown}, but the covariates are {list(network.kinds)}"
    classless = [name for name in network.treatments if name not in network.classes]
    if model.interactions != "independent" and network.covariates and classless:
        yield (
            f"{model.interactions} interactions need a class column, with a class for "
            f"{', '.join(classless)}"
        )
    if model.two_parameter and not network.kind.link().bounded:
        yield "two_parameter is for a binary outcome"
