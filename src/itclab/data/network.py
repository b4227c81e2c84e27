"""A network of trials, checked and put in an order that does not depend on the input's."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from itclab.data.arms import (
    AggregateArm,
    Arm,
    ContrastArm,
    PatientArm,
    pooled_moments,
)
from itclab.data.baseline.populations import Papers
from itclab.data.baseline.table import Reported
from itclab.data.components import Components
from itclab.data.contrasts import StudyContrasts
from itclab.data.copula import checked_correlation, pooled_correlation
from itclab.data.covariates.base import Covariate
from itclab.data.declared import Declared
from itclab.data.integration import Integration, Points, Rule, integration_rule, thinned
from itclab.data.labels import look_alikes
from itclab.data.margins import are_binary, kind_of, places, widths
from itclab.data.notes import Note
from itclab.data.population import Population
from itclab.data.repeats import Repeats, combined, of_their_treatments
from itclab.data.sources import NO_TABLES, Sources, Tables
from itclab.display import as_html, as_text, listed
from itclab.errors import InputError, refuse
from itclab.numerics.spaces import split_space
from itclab.outcomes import outcome_named

EVENTLESS = "has no events in any arm, or nothing but events"


class Network:
    """Trials with individual data, aggregate data, contrasts, or any mixture of them.

    Every table has ``study`` and ``treatment``, and may have ``class``. A study's
    published arms of one treatment need an ``arm`` to tell them apart.

    Parameters
    ----------
    outcome : {"binary", "continuous", "count", "survival", "ordered"}
        The kind of outcome, which decides the tables' columns.
    ipd : DataFrame, optional
        A row for each patient, with the covariates and ``outcome`` (and ``exposure`` for a count;
        1 if absent). Survival has ``time``, ``status`` and optionally ``entry`` instead. The status
        is 0 (censored), 1 (event), 2 (event by `time`) or 3 (event after ``interval_start``, by
        `time`). ``censored`` or ``CNSR``, which is 0 for an event, may stand in for it. An ``id``
        must not be repeated within a study. An ordered ``outcome`` is the number of levels reached.
    agd : DataFrame, optional
        A row for each arm: ``events, n``; ``mean, se, n``, or ``sd`` for ``se``; or ``events,
        exposure``. Survival has a row for each reconstructed patient. It may hold the summaries
        of `agd_covariates`. An ordered outcome has ``n`` and a column for each level: the number
        who reached at least it, or nothing if that is not reported.
    agd_covariates : DataFrame, optional
        The baseline tables: a row for each arm or, with no ``treatment``, for a whole study. A
        covariate X has the summaries that `Population` lists. An empty one is not reported.
    contrasts : DataFrame, optional
        ``comparator``, ``estimate`` and ``se``, on the link scale, for each pair of arms; or a
        ``ratio`` with ``lower`` and ``upper``. A multi-arm trial that is given against one arm
        needs ``comparator_se``, or ``n`` and ``comparator_n``.
    covariates : mapping of str to str, optional
        Each covariate's margin: normal, bernoulli, gamma, lognormal, beta or categorical. Another
        network's `kinds` keep its levels.
    correlation : matrix, optional
        Of the Gaussian copula. By default it is pooled from the individual data.
    components : Components, optional
        Without it, a treatment's label is only a name.
    anchored : bool, default True
        False admits studies with a single arm.
    declared : Declared, optional
        How to read what could be read in two ways, which is otherwise refused. Only `load`
        and `prepare` look for units that differ between tables without being declared.
    moderators : sequence of str, optional
        Columns of any table that describe whole studies, by numbers or words.
    levels : sequence of str, optional
        Of an ordered outcome, from the lowest.

    Attributes
    ----------
    arms : tuple of Arm
        A study's arms of one treatment are combined, unless the network is `apart`.
    moderators : DataFrame
        By study.
    kinds : dict of str to Covariate
        The covariates as they were declared.
    covariates : tuple of str
        Their columns in a regression. A categorical one has a column for each level but the
        commonest, such as ``ecog_1``.
    notes : list of Note
        The codings and defaults that were applied.
    kind : Outcome
        What the methods need to know of the outcome.
    composition : DataFrame
        Which components each treatment has. Without `components`, each treatment but the anchor
        is a component of its own.

    Raises
    ------
    InputError
        With every problem found in the tables.

    Examples
    --------
    >>> Network("binary", ipd=ipd, agd=agd, covariates={"age": "normal", "severe": "bernoulli"})
    Network
      outcome          binary
      treatments       Drug A, Drug B, Drug C, Placebo
      individual data  ASPEN, BIRCH (900 patients)
      aggregate data   CEDAR, ELM
      covariates       age (normal), severe (bernoulli)
    """

    def __init__(
        self,
        outcome: str,
        *,
        ipd: pd.DataFrame | None = None,
        agd: pd.DataFrame | None = None,
        agd_covariates: pd.DataFrame | None = None,
        contrasts: pd.DataFrame | None = None,
        covariates: Mapping[str, str | Covariate] | None = None,
        correlation: ArrayLike | None = None,
        components: Components | None = None,
        anchored: bool = True,
        declared: Declared | None = None,
        moderators: Sequence[str] = (),
        levels: Sequence[str] = (),
    ) -> None:
        self._start(outcome, components, anchored, levels)
        declared = declared or Declared()
        problems: list[str] = []
        # Component methods replace a published contrast by an adjusted one, so they need both.
        source = declared.given_twice or ("both" if components else None)
        given = Sources(ipd, agd, agd_covariates, contrasts).told_apart(self.kind, self._repeats)
        sources, kinds = given.checked(self.kind, covariates or {}, declared, self.notes)
        if moderators:
            self.moderators = given.moderators(moderators, declared, problems)
        sources = sources.once_each(source, self.notes, problems)
        self._hold(sources, kinds)
        if correlation is not None:
            self.correlation = checked_correlation(correlation, len(self.kinds))

        arms = sources.arms(self.kind, self.covariates, problems)
        if not arms:
            raise InputError("the network has no data: give ipd, agd or contrasts")
        problems += sources.label_problems(arms, self.kinds)
        reported = sources.reported(self.kinds, problems)
        self.classes = sources.classes(self._repeats, problems)
        arms = of_their_treatments(arms, self._repeats)
        self._complete(arms, reported, problems, declared.distinct_labels)

    @classmethod
    def from_arms(
        cls,
        outcome: str,
        arms: Sequence[Arm],
        *,
        covariates: Mapping[str, str | Covariate] | None = None,
        reported: Reported | None = None,
        classes: Mapping[str, str] | None = None,
        tables: Tables = NO_TABLES,
        anchored: bool = True,
        levels: Sequence[str] = (),
    ) -> Self:
        """Join arms that a program made, without the cost of reading and checking tables.

        Parameters
        ----------
        outcome, covariates, anchored, levels
            As for the class.
        arms : sequence of Arm
            A published arm's moments are NaN, and are filled in from `reported`.
        reported : dict, optional
            The baseline tables, by study and treatment, and then by column.
        classes : mapping of str to str, optional
            Each treatment's class.
        tables : optional
            The same data, as the attributes ``ipd``, ``agd``, ``agd_covariates`` and ``contrasts``.
            Each is read only if a method asks for it. Arms of contrasts need their table, and
            published counts need theirs to show that ``n`` is known.
        """
        network, reported = cls.__new__(cls), reported or {}
        network._start(outcome, None, anchored, levels)
        network._hold(tables, {name: kind_of(own) for name, own in (covariates or {}).items()})
        network.classes = dict(classes or {})
        problems = [
            f"study {study}, treatment {treatment}: {fault}"
            for (study, treatment), row in reported.items()
            for name, kind in network.kinds.items()
            for fault in kind.problems(name, kind.given(name, row))
        ]
        network._complete(arms, reported, problems, ())
        return network

    def _start(
        self, outcome: str, components: Components | None, anchored: bool, levels: Sequence[str]
    ) -> None:
        self.outcome, self.components, self.anchored = outcome, components, anchored
        self.kind = outcome_named(outcome).with_levels(levels)
        self._repeats: Repeats = {}
        self._apart = False
        self.notes: list[Note] = []

    def _hold(self, tables: Tables, kinds: dict[str, Covariate]) -> None:
        self._tables, self.kinds = tables, kinds
        self.covariates = tuple(c for name, kind in kinds.items() for c in kind.columns(name))
        self.binary = are_binary(list(kinds.values()))

    def _complete(
        self, arms: Sequence[Arm], reported: Reported, problems: list[str], distinct: Sequence[str]
    ) -> None:
        """Give published arms their moments and put all in order, or refuse every fault so far."""
        self.papers = Papers(arms, self.kinds, reported)
        gaps = list(self.papers.problems())
        self._arrange(arms if gaps else self.papers.arms())
        problems += self.kind.arm_problems(arms)
        refuse([*problems, *gaps, *self._study_problems(), *self._label_problems(distinct)])
        self._compose()

    @property
    def ipd(self) -> pd.DataFrame | None:
        """The table of patients, if there is one."""
        return self._tables.ipd

    @property
    def agd(self) -> pd.DataFrame | None:
        """The table of published arms, if there is one."""
        return self._tables.agd

    @property
    def agd_covariates(self) -> pd.DataFrame | None:
        """The baseline tables, if they are given apart."""
        return self._tables.agd_covariates

    @property
    def contrasts(self) -> pd.DataFrame | None:
        """The table of contrasts, if there is one."""
        return self._tables.contrasts

    @cached_property
    def moderators(self) -> pd.DataFrame:
        """See the class."""
        return pd.DataFrame(index=pd.Index(self.studies, name="study"))

    @cached_property
    def given_contrasts(self) -> dict[str, StudyContrasts]:
        """By study, every contrast that is given. Its arms are named as in their `label`."""
        studies = [] if self.contrasts is None else StudyContrasts.of(self.contrasts)
        return {own.study: own if self._apart else own.combined(self._repeats) for own in studies}

    def apart(self) -> Self:
        """Return the network in which a study's arms of one treatment are not combined."""
        if self._apart or not self._repeats:
            return self
        other = copy(self)
        other._apart = True
        return other.of_arms(self._every_arm)

    def _arrange(self, arms: Sequence[Arm]) -> None:
        self._every_arm, joined = list(arms), combined(arms)
        # Both forms of the network have one anchor.
        connections, arms = _connections(joined), arms if self._apart else joined
        self.studies = tuple(sorted({arm.study for arm in arms}))
        self.treatments = tuple(sorted({arm.treatment for arm in arms}))
        ranked = sorted(
            self.treatments, key=lambda name: connections.get(name, (0, 0)), reverse=True
        )
        order = {treatment: i for i, treatment in enumerate(ranked)}
        # Models measure effects from the best connected treatment, whatever is shown as reference.
        self.anchor = next(iter(order), "")
        self.arms = tuple(sorted(arms, key=lambda arm: (arm.study, order[arm.treatment], arm.name)))

    def _compose(self) -> None:
        if self.components:
            self.composition = self.components.matrix(self.treatments)

    @cached_property
    def composition(self) -> pd.DataFrame:
        """See the class. With `components` it is set at once, since making it checks them."""
        names, own = pd.Index(self.treatments), np.array(self.treatments) != self.anchor
        return pd.DataFrame(np.eye(len(names))[:, own], names, names[own])

    def of_arms(self, arms: Sequence[Arm]) -> Self:
        """Return the network of other arms, with these covariates and this copula."""
        other = copy(self)
        for name, member in vars(Network).items():
            if isinstance(member, cached_property):
                vars(other).pop(name, None)
        other._arrange(arms)
        other._compose()
        other.correlation, other.moderators = self.correlation, self.moderators
        other.classes = {t: name for t, name in self.classes.items() if t in other.treatments}
        return other

    @property
    def margins(self) -> dict[str, str]:
        """Each covariate's margin, by name."""
        return {name: kind.margin for name, kind in self.kinds.items()}

    @property
    def places(self) -> dict[str, slice]:
        """Where each declared covariate's columns lie among `covariates`."""
        return dict(zip(self.kinds, places(list(self.kinds.values())), strict=True))

    def columns_of(self, names: Iterable[str]) -> np.ndarray:
        """Mark the columns of some declared covariates."""
        if unknown := sorted((names := set(names)) - self.kinds.keys()):
            known = ", ".join(self.kinds)
            raise InputError(
                f"{', '.join(unknown)} is not one of the covariates, which are {known}"
            )
        chosen = [name in names for name in self.kinds]
        return np.repeat(chosen, widths(self.kinds.values())).astype(bool)

    def __repr__(self) -> str:
        return as_text("Network", self._facts())

    def _repr_html_(self) -> str:
        return as_html("Network", self._facts())

    def _facts(self) -> dict[str, str]:
        """Describe the network by its labels and counts, and by no patient's values."""

        def studies(kind: type[Arm]) -> str:
            return listed(sorted({arm.study for arm in self.arms if isinstance(arm, kind)}))

        patients = sum(arm.n for arm in self.arms if isinstance(arm, PatientArm))
        pieces = len(self.subnetworks)
        facts = {
            "outcome": self.outcome,
            "treatments": listed(self.treatments),
            "components": listed(list(self.composition)) if self.components else "",
            "individual data": f"{studies(PatientArm)} ({patients:,.0f} patients)"
            if patients
            else "",
            "aggregate data": studies(AggregateArm),
            "contrasts": studies(ContrastArm),
            "covariates": listed([f"{name} ({margin})" for name, margin in self.margins.items()]),
            "disconnected": f"{pieces} sub-networks" if pieces > 1 else "",
        }
        return {name: fact for name, fact in facts.items() if fact}

    def unadjusted(self) -> Self:
        """Return the network without its covariates."""
        bare = copy(self)
        vars(bare).pop("_arms_by_study", None)
        vars(bare).pop("covariate_units", None)
        bare.kinds, bare.covariates, bare.binary = {}, (), self.binary[:0]
        bare.correlation, bare.papers = np.empty((0, 0)), Papers((), {}, {})
        bare.arms = tuple(arm.without_covariates() for arm in self.arms)
        bare._every_arm = [arm.without_covariates() for arm in self._every_arm]
        return bare

    def informative(self) -> Self:
        """Return the network without its `eventless` studies. Its treatments all stay."""
        if not self.eventless:
            return self
        kept = copy(self)
        for name in ("_arms_by_study", "subnetworks", "bridging", "replicated"):
            vars(kept).pop(name, None)
        kept.correlation, kept.covariate_units = self.correlation, self.covariate_units
        kept.studies = tuple(study for study in self.studies if study not in self.eventless)
        kept.arms = tuple(arm for arm in self.arms if arm.study in kept.studies)
        kept._every_arm = [arm for arm in self._every_arm if arm.study not in self.eventless]
        if not kept.arms:
            raise InputError(f"no trial compares treatments: each {EVENTLESS}")
        return kept

    @cached_property
    def eventless(self) -> tuple[str, ...]:
        """The trials in which no patient had the event or, if it is binary, every patient did.

        They say nothing of a ratio, and every anchored method leaves them out.
        """
        return tuple(
            study
            for study, arms in self._arms_by_study.items()
            if len(arms) > 1
            and not isinstance(arms[0], ContrastArm)
            and any(
                all(self.kind.at_limit(arm, limit) for arm in arms) for limit in self.kind.limits
            )
        )

    @cached_property
    def replicated(self) -> tuple[str, ...]:
        """The trials that inform a comparison which other trials inform too, as a loop does."""
        composition = self.composition.to_numpy()
        studies = [study for study in self.studies if study not in self.eventless]
        spans = []
        for study in studies:
            rows = composition[[self.index(arm.treatment) for arm in self.arms_of(study)]]
            spans.append(split_space(rows - rows[0])[0])
        if not (owners := np.repeat(studies, [len(span) for span in spans])).size:
            return ()
        # A contrast that no other trial bears on is fitted exactly, so has a leverage of 1.
        leverage = np.sum(split_space(np.vstack(spans).T)[0] ** 2, axis=0)
        return tuple(dict.fromkeys(owners[leverage < 1 - 1e-6].tolist()))

    def treatment_effects(self, chosen: str | None = None) -> Literal["fixed", "random"]:
        """Return the chosen model or else the default: random if any trial is `replicated`."""
        if chosen not in (None, "fixed", "random"):
            raise InputError(f"treatment_effects must be fixed or random, not {chosen}")
        random = chosen == "random" if chosen else self.replicated
        return "random" if random else "fixed"

    @cached_property
    def bridging(self) -> list[str]:
        """The components that occur in more than one sub-network."""
        counts = sum(self.composition.loc[list(piece)].any() for piece in self.subnetworks)
        return list(self.composition.columns[counts > 1])

    @cached_property
    def covariate_units(self) -> np.ndarray:
        """Each covariate's SD over all patients, or 1 if it does not vary."""
        described = [arm for study in self.described_studies for arm in self.arms_of(study)]
        mean, sd = pooled_moments(described or self.arms)
        return np.where(sd > 1e-12 * np.abs(mean), sd, 1)

    @cached_property
    def correlation(self) -> np.ndarray:
        """The copula's correlation matrix: the identity if no study has individual data."""
        studies = [
            np.vstack(patients)
            for study in self.studies
            if (patients := [arm.x for arm in self.arms_of(study) if isinstance(arm, PatientArm)])
        ]
        kinds, where = self.kinds, self.places
        scores = [
            np.reshape([kinds[name].score(x[:, where[name]]) for name in kinds], (-1, len(x))).T
            for x in studies
        ]
        two = [kind.binary and len(kind.columns(name)) == 1 for name, kind in kinds.items()]
        return pooled_correlation(scores, np.array(two, bool))

    @property
    def column_correlation(self) -> np.ndarray:
        """The copula's correlations by column, leaving a categorical covariate's independent."""
        owners = np.repeat(np.arange(len(self.kinds)), widths(self.kinds.values()))
        plain = ~np.array([kind.labelled for kind in self.kinds.values()], bool)[owners]
        joined = self.correlation[np.ix_(owners, owners)]
        return np.where(np.outer(plain, plain), joined, np.eye(len(owners)))

    @property
    def described_studies(self) -> list[str]:
        """The studies whose patients are described: all but contrasts without a baseline table."""
        return [
            study
            for study, arms in self._arms_by_study.items()
            if not isinstance(arms[0], ContrastArm) or study in self.papers.summaries
        ]

    @cached_property
    def subnetworks(self) -> list[tuple[str, ...]]:
        """The sets of treatments that trials connect, the largest first."""
        links = np.zeros((len(self.treatments),) * 2, dtype=bool)
        for study in self.studies:
            compared = [self.treatments.index(arm.treatment) for arm in self.arms_of(study)]
            links[compared[0], compared] = True
        count, piece = connected_components(links, directed=False)
        names = np.array(self.treatments, dtype=object)
        return sorted((tuple(names[piece == i]) for i in range(count)), key=len, reverse=True)

    @property
    def pieces(self) -> str:
        """The sub-networks, in words."""
        return "; ".join(", ".join(piece) for piece in self.subnetworks)

    @property
    def patient_arms(self) -> list[PatientArm]:
        """The arms that have individual data."""
        return [arm for arm in self.arms if isinstance(arm, PatientArm)]

    def has_patients(self, study: str) -> bool:
        """Say whether a study has individual data."""
        return isinstance(self.arms_of(study)[0], PatientArm)

    def arms_of(self, study: str) -> list[Arm]:
        """Return a study's arms, the best connected treatment first."""
        if study not in self._arms_by_study:
            if study in self.eventless:
                raise InputError(f"study {study} {EVENTLESS}, so it is left out")
            raise InputError(
                f"there is no study {study}; the studies are {', '.join(self.studies)}"
            )
        return self._arms_by_study[study]

    def controls_of(self, study: str) -> list[Arm]:
        """Return a study's best connected arm, or all of them if only their names differ."""
        arms, connections = self.arms_of(study), _connections(self.arms)
        best = max(connections[arm.treatment] for arm in arms)
        return [arm for arm in arms if connections[arm.treatment] == best]

    def population(self, study: str) -> Population:
        """Return the population of a study: all of its arms, pooled."""
        arms = self.arms_of(study)
        if self.covariates and study not in self.described_studies:
            raise InputError(
                f"study {study} gives only contrasts, so its population is unknown; give its "
                "baseline table in agd_covariates"
            )
        if patients := [arm.x for arm in arms if isinstance(arm, PatientArm)]:
            x = np.vstack(patients)
            people = Population.from_rows(pd.DataFrame(x, columns=self.covariates))
            shares = {
                f"{name}_{level}": kind.observed(level, x[:, own], np.full(len(x), 1 / len(x)))
                for (name, kind), own in zip(self.kinds.items(), self.places.values(), strict=True)
                for level in kind.summaries * kind.labelled
            }
            return replace(people, summaries={**people.summaries, **shares})
        reported = self.papers.summaries.get(study, {})
        summaries = {f"{name}_{key}": x for name in reported for key, x in reported[name].items()}
        return Population(summaries).with_moments(self.covariates, pooled_moments(arms))

    def described(self, target: Population) -> Population:
        """Check a target, and return it with a mean for each column and any SD that it implies."""
        return self.papers.completed(target)

    def rule(self, target: Population, settings: Integration | None = None) -> Rule:
        """Return the rule that averages over a target, by default with this network's copula."""
        names, target = list(self.covariates), self.described(target)
        target.check(self.kinds, need_sds=True)
        if target.rows is not None and target.weights is not None:
            return thinned(Points(target.rows[names].to_numpy(), target.weights))
        correlation = self.correlation
        if target.correlation is not None:
            correlation = checked_correlation(target.correlation, len(self.kinds))
        margins, mean, sd = list(self.kinds.values()), target.means(names), target.sds(names)
        return integration_rule(margins, mean, sd, correlation, settings or Integration())

    def index(self, treatment: str) -> int:
        """Return a treatment's position in `treatments`."""
        if treatment not in self.treatments:
            known = ", ".join(self.treatments)
            raise InputError(f"there is no treatment {treatment}; the treatments are {known}")
        return self.treatments.index(treatment)

    @cached_property
    def _arms_by_study(self) -> dict[str, list[Arm]]:
        arms: dict[str, list[Arm]] = {study: [] for study in self.studies}
        for arm in self.arms:
            arms[arm.study].append(arm)
        return arms

    def _study_problems(self) -> Iterator[str]:
        for name in sorted({arm.treatment for arm in self._every_arm} - set(self.treatments)):
            yield f"treatment {name} is compared only with itself"
        for study, arms in self._arms_by_study.items():
            if len({not isinstance(arm, PatientArm) for arm in arms}) > 1:
                yield f"study {study} is in both ipd and agd; keep it in one"
            elif len(arms) == 1 and self.anchored:
                yield f"study {study} has only one arm ({arms[0].treatment}), so compares nothing"

    def _label_problems(self, distinct: Sequence[str]) -> Iterator[str]:
        """Find labels that are one name typed in two ways."""
        names = {"study": self.studies, "class": tuple(set(self.classes.values()))}
        names["treatment"] = self.treatments
        if self.components:
            pieces = {piece for name in self.treatments for piece in self.components.pieces(name)}
            names["component"] = tuple(pieces)
            for arm in self.arms:
                for problem in self.components.problems(arm.treatment):
                    yield f"study {arm.study}: {problem}"
        separator = self.components.separator if self.components else None
        for kind, labels in names.items():
            alike = list(look_alikes(labels, kind, distinct, separator))
            yield from alike
            if alike and kind == "treatment" and len(self.subnetworks) > 1:
                yield f"the network is in pieces: {self.pieces}"


def _connections(arms: Sequence[Arm]) -> dict[str, tuple[int, float]]:
    """Return each treatment's numbers of studies and of patients."""
    studies = Counter(treatment for _, treatment in {(arm.study, arm.treatment) for arm in arms})
    patients = dict.fromkeys(studies, 0.0)
    for arm in arms:
        patients[arm.treatment] += arm.n
    return {name: (studies[name], patients[name]) for name in studies}
