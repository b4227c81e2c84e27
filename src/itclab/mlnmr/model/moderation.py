"""Meta-regression: the terms by which features of whole trials change the effects.

A moderator is known, so its slopes are ordinary terms. A trial's true baseline risk is itself made
of coefficients, so its slopes reach the arms through `Products`.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from itclab.data.arms import Arm, ContrastArm
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.mlnmr.model.terms import crude_outcome
from itclab.mlnmr.settings import Model
from itclab.terms import Scale, Term

RISK = "baseline_risk"
NO_ONE_RISK = "baseline_risk needs one risk, rate or mean for an arm, and this outcome has many"

Values = Mapping[str, float | str]


class Point(NamedTuple):
    """Values of the moderators' columns, and the study whose baseline risk is among them."""

    x: np.ndarray
    study: str | None = None


class Moderators:
    """A model's moderators as columns of numbers.

    A category has a column for each level but its commonest. The baseline risk comes last, on the
    link scale.

    Attributes
    ----------
    columns : list of str
    levels : dict of str to list
        Those of each category, the commonest first.
    trials : array (studies, columns)
        Each trial's values. The baseline risk is as observed, or the mean if it is not seen.
    seen : array of bool
        Whether each trial shows its baseline risk.
    mean, sd, centre : arrays
        The mean and SD over the trials, and where the treatments' own coefficients apply.
    """

    def __init__(self, network: Network, model: Model) -> None:
        self.network, self.model = network, model
        self.names = [*model.moderators, *[RISK] * bool(model.baseline_risk)]
        self.levels: dict[str, list[str]] = {}
        self.seen = np.ones(len(network.studies), bool)
        found: dict[str, Any] = {}
        for name in model.moderators:
            values = network.moderators[name].loc[list(network.studies)]
            if pd.api.types.is_numeric_dtype(values):
                found[name] = values
            else:
                self.levels[name] = levels = _commonest_first(network, values)
                found |= {f"{name}={level}": values == level for level in levels[1:]}
        if model.baseline_risk:
            shown = [baseline_arms(network, model, study) for study in network.studies]
            self.seen = np.array(list(map(bool, shown)))
            risks = np.array([crude_outcome(network, model, own) if own else 0 for own in shown])
            found[RISK] = np.where(self.seen, risks, risks[self.seen].mean())
        self.columns = list(found)
        self.trials = np.array([*found.values()], float).reshape(-1, len(self.seen)).T
        self.mean, self.sd = self.trials.mean(axis=0), self.trials.std(axis=0)
        if model.baseline_risk:
            self.sd[-1] = self.trials[self.seen, -1].std()
        self.centre = self.mean * (model.priors.intercept_at != "zero")

    def point(self, values: Values) -> np.ndarray:
        """Return the columns at these values. A moderator that is not given is at its mean."""
        x = dict(zip(self.columns, self.mean, strict=True))
        for name, value in values.items():
            if name not in self.names:
                raise InputError(f"{name} is not one of the model's moderators {self.names}")
            if name in self.levels:
                level = level_named(name, value, self.levels[name])
                x |= {f"{name}={each}": each == level for each in self.levels[name][1:]}
            elif name == RISK:
                x[name] = risk_on_link(self.network, self.model.link, value)
            else:
                x[name] = number_named(name, value)
        return np.array(list(x.values()), float)

    def terms(self, unit: float) -> Iterator[Term]:
        """Yield the slopes, and the baseline risks that trials do not show."""
        network, model, priors = self.network, self.model, self.model.priors
        treatments = [network.index(arm.treatment) for arm in network.arms]
        studies = np.searchsorted(network.studies, [arm.study for arm in network.arms])
        for column, x, sd in zip(self.columns, (self.trials - self.centre).T, self.sd, strict=True):
            scaled = priors.autoscale and column in model.moderators
            per_unit = 1.0 if column == RISK else unit / sd if scaled else unit
            reach = x[studies, None] * (column != RISK)
            groups, members = slope_groups(network, model.interactions != "independent")
            yield Term(
                "interaction",
                [f"{group}:{column}" for group in groups],
                priors.interaction * per_unit,
                members[treatments] * reach,
                df=priors.interaction_df,
                against_anchor=model.interactions != "independent" or not network.components,
                moderated={column: members},
            )
            if model.interactions == "exchangeable":
                sizes = Counter(network.classes.values())
                varying = [t for t in network.treatments if sizes[network.classes[t]] > 1]
                members = _marks(network, list(network.treatments), varying)
                prior = priors.exchange * per_unit
                yield Term(
                    "deviation",
                    [f"{treatment}:{column}" for treatment in varying],
                    Scale(f"interaction_sd[{column}]", "exchange", prior, min(prior, per_unit) / 2),
                    members[treatments] * reach,
                    moderated={column: members},
                )
        if labels := [f"{study}:{model.baseline_risk}" for study in self.borrowers]:
            prior = max(priors.baseline_shift * unit, self.sd[-1])
            yield Term("baseline_shift", labels, prior, np.zeros((len(treatments), len(labels))))

    @property
    def borrowers(self) -> list[str]:
        """The trials that do not show their baseline risk, although their effects depend on it."""
        network, shared = self.network, self.model.interactions == "class"
        return [
            study
            for study, seen in zip(network.studies, self.seen, strict=True)
            if not seen
            and not (
                shared and len({network.classes[a.treatment] for a in network.arms_of(study)}) < 2
            )
        ]

    def slopes(self, terms: list[Term]) -> np.ndarray:
        """Return the map from the terms' coefficients to each member's slope on each column."""
        size, columns = sum(self.network.composition.shape), self.columns
        blocks = [np.zeros((size, len(columns), len(term.labels))) for term in terms]
        for block, term in zip(blocks, terms, strict=True):
            for column, members in term.moderated.items():
                block[:, columns.index(column)] = members
        return np.concatenate(blocks, axis=2)


class Products(NamedTuple):
    """What some arms' predictors gain: a slope times a regressor, each a map of coefficients."""

    arms: np.ndarray
    slopes: np.ndarray
    regressors: np.ndarray
    offsets: np.ndarray

    @classmethod
    def none(cls, n_coefficients: int) -> Self:
        """Return those of a model that is linear."""
        nothing = np.empty((0, n_coefficients))
        return cls(np.empty(0, int), nothing, nothing, np.empty(0))

    def added(self, coefficients: np.ndarray) -> dict[int, np.ndarray]:
        """Return what each of those arms gains, at each column of coefficients."""
        regressors = (self.regressors @ coefficients).T + self.offsets
        return dict(zip(self.arms.tolist(), self.slopes @ coefficients * regressors.T, strict=True))

    def stan_data(self) -> dict[str, Any]:
        """Return the part of stan/include/model_data.stan that describes them."""
        return {
            "n_products": len(self.arms),
            "product_arm": self.arms + 1,
            "product_slope": self.slopes,
            "product_regressor": self.regressors,
            "product_offset": self.offsets,
        }


def baseline_arms(network: Network, model: Model, study: str) -> list[Arm]:
    """Return the arms that show a study's baseline risk."""
    arms = [arm for arm in network.arms_of(study) if arm.treatment == model.baseline_risk]
    return [arm for arm in arms if not isinstance(arm, ContrastArm)]


def slope_groups(network: Network, by_class: bool) -> tuple[list[str], np.ndarray]:
    """Return the groups that have a slope, and mark each one's treatments and then components."""
    if not by_class:
        own = network.composition
        return list(own.columns), np.vstack([own, np.eye(own.shape[1])])
    classes = [network.classes[treatment] for treatment in network.treatments]
    groups = sorted(set(classes) - {network.classes[network.anchor]})
    return groups, _marks(network, classes, groups)


def level_named(name: str, value: float | str, levels: list[str]) -> str:
    """Return the level of a category that a target asks for."""
    if (level := value if isinstance(value, str) else f"{value:g}") not in levels:
        raise InputError(f"no trial has {name} {level}; the levels are {', '.join(sorted(levels))}")
    return level


def number_named(name: str, value: float | str) -> float:
    """Return the value of a numeric moderator that a target asks for."""
    if isinstance(value, str) or not np.isfinite(value):
        raise InputError(f"{name} should be a number, not {value}")
    return float(value)


def risk_on_link(network: Network, link_name: str | None, value: float | str) -> float:
    """Return a risk, rate or mean on the link scale."""
    link = network.kind.link(link_name)
    with np.errstate(all="ignore"):
        if not np.isfinite(on_link := float(link.forward(np.array(number_named(RISK, value))))):
            wanted = "between 0 and 1" if link.bounded else "above 0"
            raise InputError(f"{RISK} should be {wanted}, not {value}")
    return on_link


def moderator_problems(network: Network, model: Model) -> Iterator[str]:
    """Say why the model's moderators cannot be used in these trials."""
    if not (model.moderators or model.baseline_risk):
        return
    if network.covariates:
        yield "moderators and baseline_risk are for a network without covariates; see unadjusted()"
    used = network.informative() if model.priors.intercept_at == "study" else network
    for name in model.moderators:
        if name not in network.moderators:
            yield f"moderators has {name}, but the network's are {list(network.moderators)}"
        elif network.moderators[name].loc[list(used.studies)].nunique() < 2:
            yield f"moderators has {name}, which is the same in every trial that has events"
    if model.interactions != "independent":
        if classless := [name for name in network.treatments if name not in network.classes]:
            yield (
                f"{model.interactions} interactions need a class column, with a class for "
                f"{', '.join(classless)}"
            )
        elif model.interactions == "class" and len(set(network.classes.values())) < 2:
            yield "class interactions leave a moderator no slope, since there is only one class"
    if (treatment := model.baseline_risk) is None:
        return
    if network.kind.timed or network.kind.levels:
        yield NO_ONE_RISK
    elif sum(bool(baseline_arms(used, model, study)) for study in used.studies) < 2:
        yield (
            f"baseline_risk is {treatment}, but fewer than two trials give the outcome of such an "
            "arm; contrasts do not show it"
        )


def _marks(network: Network, group_of: list[str], groups: list[str]) -> np.ndarray:
    """Mark the treatments of each group. A component belongs to none."""
    marks = np.array([[own == group for group in groups] for own in group_of], float)
    return np.pad(marks, ((0, network.composition.shape[1]), (0, 0)))


def _commonest_first(network: Network, values: pd.Series) -> list[str]:
    """Order the levels by their trials and then their patients, so that no name decides."""
    sizes = pd.Series([sum(a.size.sum() for a in network.arms_of(s)) for s in values.index])
    counts = sizes.groupby(values.to_numpy()).agg(["count", "sum"])
    return list(counts.sort_values(["count", "sum"], ascending=False, kind="stable").index)
