"""A model's coefficients: what each means, its prior, and how it reaches each arm."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from itclab.data.arms import Arm
from itclab.data.dispersion import dispersions
from itclab.data.integration import Points, Rule, integration_rule
from itclab.data.network import Network
from itclab.errors import InputError, refuse
from itclab.methods.effect import with_halves
from itclab.mlnmr.correlated import decorrelated
from itclab.mlnmr.hazard import bases
from itclab.mlnmr.settings import Model
from itclab.mlnmr.terms import Scale, Term, effect_map, half_correlated, prior_root, treatment_terms
from itclab.numerics.families import FAMILIES, link_of

NORMAL_DF = 1e12  # a t distribution that rounding cannot tell from a normal
VAGUE = 1000  # times the usual prior SD, for the arbitrary origin of a study given as contrasts
LEAST_RESIDUAL_DF = 5  # for an arm to have a residual SD of its own
USUAL_ARM = 50  # patients, which turn the standard error of a contrast into an outcome's SD


class Design:
    """A model laid out for a network.

    Every model is linear in its coefficients, so its structure is a few arrays. `treatments[t]`,
    `components[k]` and `arms[a]` each turn the coefficients into a linear predictor's value at
    `centre`, followed by its slopes. Only the last has the study's intercept and random effect.

    Attributes
    ----------
    network, model
        The trials that the model uses, and its settings with every default filled in.
    names : list of str
        The coefficients' names.
    roles : array of str
        For each: "intercept", "treatment", "prognostic" or "interaction"; then, with an estimated
        prior SD, "deviation", "random_effect" or "step".
    prior_location, prior_scale, prior_df : arrays
        Where the prior SD is estimated, `prior_scale` is a guess at it.
    prior_root : matrix
        Turns independent standard values into the coefficients less `prior_location`.
    dispersions, residual_sds : dict
        By an arm's label: its counts' overdispersion, and its continuous outcome's SD.
    scales : list of Scale
        The estimated SDs, which follow the coefficients in a draw.
    scale_of : array
        For each of the last coefficients, the position of its SD in `scales`.
    rules : list
        Each arm's integration rule, or None if it has individual data.
    bases : dict
        Each study's baseline hazard functions, for a survival outcome.
    """

    def __init__(self, network: Network, model: Model) -> None:
        refuse(list(model_problems(network, model)))
        self.symmetric = model.priors.intercept_at == "study"
        network = trials_used(network, model)
        self.network, self._mixing = network, _ = decorrelated(network)
        self.model = model = model.model_copy(
            update={
                "treatment_effects": network.treatment_effects(model.treatment_effects),
                "priors": model.priors.filled(network.outcome),
            }
        )
        self.dispersions = dispersions(network) if model.overdispersion else {}
        self.family, self.link = FAMILIES[network.outcome], link_of(network.outcome, model.link)
        self.rules = [self._rule(arm) for arm in network.arms]
        self.means = np.array(
            [(rule or arm).mean for arm, rule in zip(network.arms, self.rules, strict=True)]
        )
        sizes = np.array([arm.n for arm in network.arms])
        self.centre = sizes @ self.means / sizes.sum() * (model.priors.intercept_at != "zero")
        self.study_of = np.searchsorted(network.studies, [arm.study for arm in network.arms])
        self.first_arms = np.searchsorted(self.study_of, np.arange(len(network.studies)))
        self.bases = bases(network, model.baseline)

        unit = outcome_unit(network) if model.priors.autoscale else 1.0
        terms = [term for term in self._terms(unit) if term.labels]
        self.names = [f"{term.role}[{label}]" for term in terms for label in term.labels]
        each = [term for term in terms for _ in term.labels]
        self.roles = np.array([term.role for term in each])
        self.treatments, self.components = np.split(
            effect_map(network, terms), [len(network.treatments)]
        )
        varying = [term.prior for term in each if isinstance(term.prior, Scale)]
        self.residual_sds = dict(self._residual_sds(unit))
        self.scales = list(dict.fromkeys([*varying, *self.residual_sds.values()]))
        self.scale_of = np.array([self.scales.index(scale) for scale in varying], dtype=int)
        self.prior_df = np.array([term.df or NORMAL_DF for term in each])
        self.prior_root = prior_root(terms, self.symmetric)
        self.prior_location = np.zeros(len(each))
        for study, arms in enumerate(self._intercept_arms):
            first = network.arms[self.first_arms[study]]
            self.prior_root[study] *= VAGUE if first.relative else 1
            if len(arms):
                self.prior_location[study] = self.crude_outcome([network.arms[i] for i in arms])
        self.prior_scale = np.linalg.norm(self.prior_root, axis=1)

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
        """For each study, the map to what it adds to `treatments`, as its control arm shows it."""
        network = self.network
        added = self.arms[:, 0] - self.treatments[self._treatment_of, 0]
        position = {arm.label: i for i, arm in enumerate(network.arms)}
        controls = [network.controls_of(study) for study in network.studies]
        rows = [[position[arm.label] for arm in arms] for arms in controls]
        return np.array([added[own if self.symmetric else own[:1]].mean(axis=0) for own in rows])

    @cached_property
    def arms(self) -> np.ndarray:
        """The map from the coefficients to each arm's intercept and slopes."""
        arms = self.treatments[self._treatment_of]
        if self.model.treatment_effects == "random":
            roots = [half_correlated(n - 1) for n in np.bincount(self.study_of).tolist()]
            padded = [np.pad(root, ((1, 0), (0, 0))) for root in roots]
            arms[:, 0, self.roles == "random_effect"] = block_diag(*padded)
        at_own_means = np.vecmat(self.row(self.means), arms)
        for study, own in enumerate(self._intercept_arms):
            if len(own):
                arms[self.study_of == study, 0] -= at_own_means[own].mean(axis=0)
        arms[np.arange(len(arms)), 0, self.study_of] = 1
        for study, mixing in self._mixing.items():
            own = self.study_of == self.network.studies.index(study)
            arms[own, 0] = mixing @ arms[own, 0]
        return arms

    @cached_property
    def log_weights(self) -> np.ndarray:
        """The map from the coefficients to the log weights of each arm's baseline hazard."""
        size = max((basis.size for basis in self.bases.values()), default=0)
        weights = np.zeros((len(self.network.arms), size, len(self.names)))
        first = len(self.names) - int(np.sum(self.roles == "step"))
        for arms, walk in self._walks.values():
            weights[arms, : len(walk), first : first + walk.shape[1]] = walk
            first += walk.shape[1]
        return weights

    def row(self, x: np.ndarray) -> np.ndarray:
        """Return what multiplies an intercept and slopes at these covariate values."""
        return np.concatenate([np.ones((*x.shape[:-1], 1)), x - self.centre], axis=-1)

    def crude_outcome(self, arms: Sequence[Arm]) -> float:
        """Return these arms' pooled outcome on the link scale. Half an event keeps it finite."""
        total = sum(arm.response @ arm.size for arm in arms)
        size = sum(arm.size.sum() for arm in arms)
        if arms[0].relative or self.network.outcome == "continuous":
            return total / size
        return float(self.link.forward(np.divide(*with_halves(total, size, self.link.name, 1))))

    @cached_property
    def _treatment_of(self) -> list[int]:
        return [self.network.index(arm.treatment) for arm in self.network.arms]

    @cached_property
    def _intercept_arms(self) -> list[np.ndarray]:
        """For each study, the arms whose mean its intercept is: none, if it is the anchor's."""
        count = {"study": None, "first_arm": 1}.get(self.model.priors.intercept_at, 0)
        return [own[:count] for own in np.split(np.arange(len(self.means)), self.first_arms[1:])]

    def _rule(self, arm: Arm) -> Rule | None:
        if arm.x is not None:
            return None
        if self.network.outcome == "continuous":  # a linear model needs only the means
            return Points(arm.mean[None], np.ones(1))
        margins, correlation = list(self.network.margins.values()), self.network.correlation
        try:
            return integration_rule(margins, arm.mean, arm.sd, correlation, self.model.integration)
        except InputError as error:
            raise InputError(f"study {arm.study}, treatment {arm.treatment}: {error}") from None

    def _terms(self, unit: float) -> Iterator[Term]:
        network, priors = self.network, self.model.priors
        yield Term("intercept", network.studies, priors.sd("intercept") * unit)
        yield from treatment_terms(network, self.model, unit)
        if self.model.treatment_effects == "random":
            later = [arm for study in network.studies for arm in network.arms_of(study)[1:]]
            prior = priors.sd("heterogeneity") * unit
            tau = Scale(
                "tau", "heterogeneity", prior, min(prior, unit) / 4, priors.heterogeneity_df
            )
            yield Term("random_effect", [f"{arm.study}:{arm.treatment}" for arm in later], tau)
        steps = [
            f"{name}:{j}" for name, (_, walk) in self._walks.items() for j in range(1, len(walk))
        ]
        yield Term(
            "step",
            steps,
            Scale("smoothing", "smoothing", priors.smoothing, min(priors.smoothing, 1) / 2),
        )

    @cached_property
    def _walks(self) -> dict[str, tuple[list[int], np.ndarray]]:
        """The arms that share each baseline hazard, and its walk."""
        walks: dict[str, tuple[list[int], np.ndarray]] = {}
        for i, arm in enumerate(self.network.arms):
            if arm.study in self.bases:
                name = (
                    f"{arm.study}:{arm.treatment}"
                    if self.model.baseline.per == "arm"
                    else arm.study
                )
                walks.setdefault(name, ([], self.bases[arm.study].walk))[0].append(i)
        return walks

    def _residual_sds(self, unit: float) -> Iterator[tuple[tuple[str, str], Scale]]:
        """Yield each arm that has individual data on a continuous outcome, with its SD."""
        network, groups = self.network, dict[str, list[Arm]]()
        least = 1 + len(network.covariates) + LEAST_RESIDUAL_DF
        for arm in network.arms if network.outcome == "continuous" else []:
            if arm.x is None:
                continue
            name = "sigma" if self.model.residual_sd == "common" else f"sigma[{arm.study}]"
            large = all(a.n >= least and np.ptp(a.response) for a in network.arms_of(arm.study))
            if self.model.residual_sd == "arm" and large:
                name = f"sigma[{arm.study}:{arm.treatment}]"
            groups.setdefault(name, []).append(arm)
        for name, arms in groups.items():
            squares, df = self._residual_squares(arms)
            prior = self.model.priors.residual * unit
            guess = np.sqrt(squares / df) if df > 0 and squares > 0 else prior
            yield from (
                (arm.label, Scale(name, "residual", prior, guess, residual_df=df)) for arm in arms
            )

    def _residual_squares(self, arms: Sequence[Arm]) -> tuple[float, int]:
        squares, df = 0.0, 0
        for arm in arms:
            rows = self.row(np.asarray(arm.x))
            coefficients, _, rank, _ = np.linalg.lstsq(rows, arm.response)
            squares += np.sum((arm.response - rows @ coefficients) ** 2)
            df += len(rows) - int(rank)
        return squares, df


def trials_used(network: Network, model: Model) -> Network:
    """Leave out trials without events, through which a symmetric prior would pull to the null."""
    return network.informative() if model.priors.intercept_at == "study" else network


def outcome_unit(network: Network) -> float:
    """Return a continuous outcome's SD within arms. Other outcomes' effects have no unit."""
    if network.outcome != "continuous":
        return 1.0
    if not (arms := [arm for arm in network.arms if not arm.relative]):
        # Only the trials that can show heterogeneity set the scale of its prior.
        arms = [
            a for study in network.replicated or network.studies for a in network.arms_of(study)
        ]
        return float(np.sqrt(USUAL_ARM / np.median([arm.size[0] for arm in arms])))
    variances = [arm.n / arm.size[0] if arm.x is None else arm.response.var() for arm in arms]
    return float(np.sqrt(np.average(variances, weights=[arm.n for arm in arms]))) or 1.0


def model_problems(network: Network, model: Model) -> Iterator[str]:
    """Say why this model cannot be fitted to this network."""
    for study in network.studies:
        arms = network.arms_of(study)
        if len(arms) == 1:
            yield f"study {study} has only one arm, and a network model needs a comparison"
        elif arms[0].relative and network.covariates:
            yield f"study {study} gives only contrasts, so its covariates are unknown"
    yield from option_problems(network, model)


def option_problems(network: Network, model: Model) -> Iterator[str]:
    """Say which of the model's options do not suit this network."""
    if unknown := [name for name in model.free if name not in network.covariates]:
        yield f"free names {unknown}, but the covariates are {list(network.covariates)}"
    classless = [name for name in network.treatments if name not in network.classes]
    if model.interactions != "independent" and network.covariates and classless:
        yield (
            f"{model.interactions} interactions need a class column, with a class for "
            f"{', '.join(classless)}"
        )
    if model.two_parameter and network.outcome != "binary":
        yield "two_parameter is for a binary outcome"
