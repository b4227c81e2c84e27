"""From settings and tables to a checked problem, or to a list of all that is wrong."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from itclab.analysis import inputs, refusals
from itclab.analysis.gaps.patients import Patients, chosen_patients
from itclab.analysis.plan import maic_problems
from itclab.analysis.problem import Problem, Target
from itclab.analysis.reading import reading_table
from itclab.analysis.settings import TABLES, Analysis
from itclab.data.arms import ContrastArm
from itclab.data.covariates.base import Covariate
from itclab.data.limits import excess
from itclab.data.moderators import with_trial_means
from itclab.data.network import Network
from itclab.data.notes import Note
from itclab.data.population import Population
from itclab.errors import InputError, refuse
from itclab.validation import read_yaml, validate


def load(path: Path | str) -> Problem:
    """Read and check an analysis's YAML and the tables that it names.

    Parameters
    ----------
    path : Path or str
        The YAML file. The paths in it are relative to its folder.

    Returns
    -------
    Problem
        For `analyse`. It has the ``settings``, the ``network``, the ``targets`` by name, and the
        ``reading`` table, which says how the data were understood.

    Raises
    ------
    InputError
        With every problem that was found.

    Examples
    --------
    >>> problem = load("config/analyses/binary/analysis.yaml")
    >>> problem.network.studies, list(problem.targets)
    (('ASPEN', 'BIRCH', 'CEDAR', 'ELM'), ['cedar', 'clinic'])
    """
    path = Path(path)
    settings = read_settings(path)
    return _problem(settings, table_files(settings, path.parent), path.name)


def prepare(
    settings: Analysis | Mapping[str, Any],
    *,
    ipd: pd.DataFrame | None = None,
    agd: pd.DataFrame | None = None,
    agd_covariates: pd.DataFrame | None = None,
    contrasts: pd.DataFrame | None = None,
) -> Problem:
    """Check settings and data frames as `load` checks files.

    A table that is not passed is read from the file that the settings name, if they name one.

    Parameters
    ----------
    settings : mapping or Analysis
        The keys of an analysis's YAML.
    ipd : DataFrame, optional
        A row for each patient. `Network` lists the columns of all four tables.
    agd : DataFrame, optional
        A row for each published arm or, for survival, each reconstructed patient.
    agd_covariates : DataFrame, optional
        The published baseline tables: a row for each arm, or for a whole study.
    contrasts : DataFrame, optional
        A row for each published relative effect.

    Returns
    -------
    Problem
        For `analyse`. It has the ``settings``, the ``network``, the ``targets`` by name, and the
        ``reading`` table, which says how the data were understood.

    Examples
    --------
    >>> problem = prepare({"outcome": "binary", "methods": ["nma"]}, agd=agd)
    >>> problem.network.treatments
    ('Drug C', 'Placebo')
    """
    checked = _validated(settings, "settings")
    frames = zip(TABLES, (ipd, agd, agd_covariates, contrasts), strict=True)
    given = {key: frame for key, frame in frames if frame is not None}
    return _problem(checked, table_files(checked, Path()) | given, "settings")


def read_settings(path: Path) -> Analysis:
    """Read an analysis's YAML alone."""
    try:
        return _validated(read_yaml(path, path.name, as_text=True), path.name)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


def table_files(settings: Analysis, folder: Path) -> dict[str, Path]:
    """Return the file of each table that the settings name, from this folder."""
    return {key: folder / table.file for key in TABLES if (table := getattr(settings, key))}


def _validated(values: Any, source: str) -> Analysis:
    problems: list[str] = []
    if (settings := validate(Analysis, values, source, problems)) is None:
        raise InputError(*problems)
    try:
        _ = settings.kind  # on which every later check depends
    except InputError as error:
        raise InputError(*(f"{source}: levels: {each}" for each in error.problems)) from None
    counted = "covariates", "moderators", "levels", "targets", "times"
    sizes = {key: len(getattr(settings, key)) for key in counted}
    refuse(list(excess(source, cuts=len(settings.baseline.cuts), **sizes)))
    return settings


def _problem(
    settings: Analysis, sources: Mapping[str, Path | pd.DataFrame], source: str
) -> Problem:
    setting_faults = list(refusals.setting_problems(settings))
    data_faults: list[str] = []
    notes: list[Note] = []
    tables = inputs.read_tables(settings, sources, notes, data_faults)
    studies = inputs.labels_in(tables, "study")
    treatments = inputs.labels_in(tables, "treatment", "comparator")
    refuse(list(excess("the network", studies=len(studies), treatments=len(treatments))))
    if all_read := len(tables) == len(sources):
        setting_faults += inputs.column_problems(settings, tables)
        armed = [table for key, table in tables.items() if key != "agd_covariates"]
        if armed and all({"study", "treatment"} <= set(table) for table in armed):
            setting_faults += refusals.name_problems(settings, studies, treatments)
    elif "agd_covariates" in sources or settings.covariates:
        # A paper's summaries are checked against the other tables, so must wait for them.
        tables = {key: table for key, table in tables.items() if not key.startswith("agd")}

    try:
        patients = chosen_patients(settings, tables.get("ipd"), setting_faults, data_faults)
    except InputError as error:
        data_faults += error.problems
        patients, all_read = Patients(settings.covariates), False
        del tables["ipd"]
    if patients.tables:
        tables["ipd"] = patients.tables[0]
    network = None
    if tables or all_read:
        network = _network(settings, tables, patients.kinds, all_read, data_faults)
    targets = {}
    if network and all_read:
        targets = _targets(settings, network, setting_faults)
        setting_faults += refusals.network_problems(settings, network, targets)
    problems = [*data_faults, *(f"{source}: {problem}" for problem in setting_faults)]
    if problems or network is None:
        raise InputError(*problems)

    files = {key: path for key, path in sources.items() if isinstance(path, Path)}
    reference, reading = (
        _reference(settings, network),
        reading_table(settings, tables, network, notes),
    )
    problem = Problem(settings, network, targets, reference, patients.dropped, files, reading)
    problem = replace(problem, excluded=patients.excluded[0])
    if len(patients.tables) > 1:
        problem = _with_imputations(problem, tables, patients)
    if "maic" in settings.methods:
        refuse([f"{source}: {each}" for each in maic_problems(problem)])
    return problem


def _with_imputations(
    problem: Problem, tables: Mapping[str, pd.DataFrame], patients: Patients
) -> Problem:
    """Give the problem a network for each imputation, all with the first one's levels."""
    each, kinds = [problem], problem.network.kinds
    for ipd, excluded in zip(patients.tables[1:], patients.excluded[1:], strict=True):
        faults: list[str] = []
        network = _network(problem.settings, {**tables, "ipd": ipd}, kinds, True, faults)
        if network is None:
            raise InputError(*(f"imputation {len(each) + 1}: {fault}" for fault in faults))
        each.append(replace(problem.on(network), excluded=excluded))
    return replace(problem, imputations=tuple(each), imputed=patients.imputed)


def _network(
    settings: Analysis,
    tables: Mapping[str, pd.DataFrame],
    kinds: Mapping[str, str | Covariate],
    all_read: bool,
    problems: list[str],
) -> Network | None:
    moderators = settings.moderators if all_read else ()
    try:
        network = Network(
            settings.outcome,
            covariates=kinds,
            correlation=settings.correlation,
            # The inactive component may be in a table that could not be read.
            components=settings.components if all_read else None,
            anchored=settings.anchored,
            declared=settings,
            moderators=[name for name in moderators if name not in kinds],
            levels=settings.levels,
            **tables,
        )
        return with_trial_means(network, moderators)
    except InputError as error:
        problems += error.problems
        return None


def _targets(settings: Analysis, network: Network, problems: list[str]) -> dict[str, Target]:
    """Return the targets, apart from those that name an unknown study."""
    targets = {}
    for name, declared in settings.targets.items():
        study, baseline, outside = declared.study, declared.baseline, None
        if not isinstance(baseline, str):
            baseline, outside = None, baseline
        if not {study, baseline} <= {None, *network.studies}:
            continue
        values = {key: declared.given[key] for key in settings.moderators if key in declared.given}
        try:
            if study is None:
                population = network.described(Population(settings.summaries(declared)))
                means = zip(network.covariates, population.means(network.covariates), strict=True)
                values = {key: x for key, x in means if key in settings.moderators} | values
            else:
                population, values = (
                    network.population(study),
                    {**network.moderators.loc[study]} | values,
                )
                if not (baseline or outside or isinstance(network.arms_of(study)[0], ContrastArm)):
                    baseline = study
            risk = declared.baseline_risk
            targets[name] = Target(population, study, baseline, outside, values, risk)
        except InputError as error:
            faults = [f"targets.{name}: {problem}" for problem in error.problems]
            problems += [fault for fault in faults if fault not in problems]
    return targets


def _reference(settings: Analysis, network: Network) -> str:
    inactive = settings.components.inactive if settings.components else None
    choices = (settings.reference, inactive, network.anchor)
    return next(choice for choice in choices if choice and choice in network.treatments)
