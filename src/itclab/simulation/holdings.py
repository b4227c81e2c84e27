"""What an analyst holds of simulated trials, as arms and as tables. Each is made on first use."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from itclab.data.arms import AggregateArm, Arm, FollowUp, PatientArm
from itclab.data.baseline.table import Reported, summary_columns
from itclab.data.contrasts import StudyContrasts
from itclab.data.covariates.quantiles import QUANTILES
from itclab.data.network import Network
from itclab.errors import FitError, InputError
from itclab.methods.pooling.edges import Unadjusted
from itclab.outcomes.base import Label
from itclab.outcomes.drawing import Columns
from itclab.simulation.design import design_of
from itclab.simulation.settings import Simulate


class Holdings:
    """Our own trials' patients, and what the other trials publish of theirs."""

    def __init__(self, simulate: Simulate, patients: dict[str, Columns]) -> None:
        self._simulate, self._design, self._drawn = simulate, design_of(simulate), patients
        self._patients = {
            (study, arm): {key: column[rows] for key, column in patients[study].items()}
            for study, trial in self._design.trials.items()
            for arm, rows in trial.arms.items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        # A design's link cannot be pickled, and a network that is sent to a worker holds this.
        return type(self), (self._simulate, self._drawn)

    def arms(self) -> list[Arm]:
        """Return the arms as a `Network` reads them from the tables."""
        arms: list[Arm] = [self._patient_arm(label) for label in self._labels("ipd")]
        arms += map(self._published_arm, self._labels("agd"))
        sizes = {label: len(self._patients[label]["x"]) for label in self._labels("contrasts")}
        for study in self._contrasts:
            arms += study.arms(len(self._design.kinds), sizes)
        return arms

    @cached_property
    def reported(self) -> Reported:
        """The baseline tables. A trial of contrasts that reports no summary has none."""
        trials, kinds = self._design.trials, self._design.kinds
        described = [
            label for label in self._labels("contrasts") if trials[label[0]].settings.reports
        ]
        reported: Reported = {}
        for label in [*self._labels("agd"), *described] if kinds else []:
            x, reports = self._patients[label]["x"], trials[label[0]].settings.reports
            # Every baseline table gives a trait's share, however it gives a measurement.
            found = {key: _summary(key, x) for key in ("mean", *reports)}
            reported[label] = {"n": len(x)} | {
                f"{name}_{key}": found[key][i]
                for i, (name, kind) in enumerate(kinds.items())
                for key in (kind.summaries if kind.binary and reports else reports)
            }
        return reported

    @cached_property
    def classes(self) -> dict[str, str]:
        """The classes that the tables state. If any treatment has one, the rest are their own."""
        treatments = self._simulate.treatments
        if not any(own.class_ for own in treatments.values()):
            return {}
        # A row of contrasts gives its treatment's class, and not its comparator's.
        stated = [*self._labels("ipd"), *self._labels("agd"), *self.reported]
        stated += [(study, arm) for study, arm, _ in self._pairs()]
        return {arm: treatments[arm].class_ or arm for _, arm in stated}

    @cached_property
    def ipd(self) -> pd.DataFrame | None:
        """A row for each patient of our own trials."""
        return self._patient_table(self._labels("ipd"), list(self._design.kinds))

    @cached_property
    def agd(self) -> pd.DataFrame | None:
        """A row for each published arm or, for survival, for each of its patients."""
        labels, outcome = self._labels("agd"), self._design.outcome
        if outcome.timed:
            return self._patient_table(labels, [])
        return self._table([_row(label, self._published(label)) for label in labels])

    @cached_property
    def agd_covariates(self) -> pd.DataFrame | None:
        """A row of summaries for each published arm."""
        given = {key for row in self.reported.values() for key in row}
        given |= {f"{name}_mean" for name in self._design.kinds}
        columns = ["n", *filter(given.__contains__, summary_columns(self._design.kinds))]
        empty = dict.fromkeys(columns, np.nan)
        return self._table([_row(label, empty | row) for label, row in self.reported.items()])

    @cached_property
    def contrasts(self) -> pd.DataFrame | None:
        """A row for each pair of arms of a trial that publishes only those."""
        studies, rows = {own.study: own for own in self._contrasts}, []
        for study, treatment, comparator in self._pairs():
            own, sizes = studies[study], self._design.trials[study].settings.sizes
            pair = own.treatments.index(treatment), own.treatments.index(comparator)
            cells = {
                "comparator": comparator,
                "estimate": own.estimates[pair],
                "se": np.sqrt(own.variances[pair]),
                "n": sizes[treatment],
                "comparator_n": sizes[comparator],
            }
            rows.append(_row((study, treatment), cells))
        return self._table(rows)

    @cached_property
    def _contrasts(self) -> list[StudyContrasts]:
        return list(map(self._analysed, dict(self._labels("contrasts"))))

    def _analysed(self, study: str) -> StudyContrasts:
        """Analyse a trial without adjustment, all arms at once so that its contrasts add up."""
        trial = self._design.trials[study]
        treatments = sorted(trial.arms)
        arms = [self._patient_arm((study, arm), covariates=False) for arm in treatments]
        network = Network.from_arms(self._simulate.outcome, arms)
        failure = f"study {study} has no finite contrast to publish"
        if network.eventless:
            raise FitError(f"{failure}: it has no events, or nothing but events")
        try:
            edges = Unadjusted(network, trial.process.link.name).edges(arms)
        except InputError as error:
            raise FitError(failure) from error
        levels, covariance = np.append(0, edges.estimates), np.zeros((len(arms), len(arms)))
        covariance[1:, 1:] = edges.covariance
        variances = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
        return StudyContrasts(study, treatments, levels[:, None] - levels, variances)

    def _labels(self, data: str) -> list[Label]:
        trials = self._design.trials
        return [label for label in self._patients if trials[label[0]].settings.data == data]

    def _pairs(self) -> Iterator[tuple[str, str, str]]:
        for study in dict(self._labels("contrasts")):
            yield from ((study, *pair) for pair in combinations(self._design.trials[study].arms, 2))

    def _outcomes(self, label: Label) -> Columns:
        own = self._patients[label]
        return {key: own[key] for key in self._design.outcome.patient_layout.columns if key in own}

    def _patient_arm(self, label: Label, covariates: bool = True) -> PatientArm:
        """Return an arm's patients, in the order into which a `Network` sorts a table's rows."""
        own, x = self._outcomes(label), self._patients[label]["x"][:, : None if covariates else 0]
        order = np.lexsort([*own.values(), *x.T])
        own, x = {key: column[order] for key, column in own.items()}, x[order]
        follow_up, n = None, len(x)
        if self._design.outcome.timed:
            follow_up = FollowUp(own["time"], own["status"], np.zeros(n), np.full(n, np.nan))
            total, size = follow_up.status, follow_up.time
        else:
            total, size = own["outcome"], own.get("exposure", np.ones(n))
        moments = (x.mean(axis=0), x.std(axis=0)) if x.size else np.empty((2, 0))
        arm = PatientArm(*label, total / size, size, n, moments[0], moments[1], follow_up, x=x)
        return self._design.outcome.graded(arm)

    def _published(self, label: Label) -> dict[str, float]:
        """Return an arm's row, without the levels that its trial omits."""
        outcome, omits = self._design.outcome, self._design.trials[label[0]].settings.omits
        gaps = {level: np.nan for level in outcome.levels if level in omits}
        return outcome.publish(self._patients[label]) | gaps

    def _published_arm(self, label: Label) -> AggregateArm:
        outcome, gaps = self._design.outcome, np.full(len(self._design.kinds), np.nan)
        if outcome.timed:
            arm = self._patient_arm(label, covariates=False)
            return AggregateArm(*label, arm.response, arm.size, arm.n, gaps, gaps, arm.follow_up)
        row = self._published(label)
        response, size = np.array(outcome.read_arm(row), float)[:, None]
        return outcome.graded(AggregateArm(*label, response, size, row["n"], gaps, gaps), row)

    def _patient_table(self, labels: list[Label], covariates: list[str]) -> pd.DataFrame | None:
        if not labels:
            return None
        x, outcomes = [self._patients[own]["x"] for own in labels], [*map(self._outcomes, labels)]
        studies, treatments = np.repeat(np.array(labels, object), [*map(len, x)], axis=0).T
        columns = {key: np.concatenate([own[key] for own in outcomes]) for key in outcomes[0]}
        columns |= dict(zip(covariates, np.vstack(x).T, strict=False))
        return self._table(_row((studies, treatments), columns))

    def _table(self, content: Any) -> pd.DataFrame | None:
        if not content:
            return None
        table = pd.DataFrame(content)
        if self.classes:
            table.insert(2, "class", table.treatment.map(self.classes))
        return table


def _row(label: tuple[Any, Any], cells: dict[str, Any]) -> dict[str, Any]:
    return {"study": label[0], "treatment": label[1], **cells}


def _summary(key: str, x: np.ndarray) -> list[float]:
    if key in QUANTILES:
        return np.quantile(x, QUANTILES[key], axis=0).tolist()
    return (x.mean(axis=0) if key == "mean" else x.std(axis=0, ddof=1)).tolist()
