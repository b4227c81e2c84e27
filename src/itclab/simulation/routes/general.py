"""Any of an analyst's methods, on any design, one replicate at a time."""

from copy import copy
from typing import Any

import pandas as pd

from itclab.analysis.load import prepare
from itclab.analysis.methods import METHODS
from itclab.analysis.methods.base import Question
from itclab.analysis.problem import Problem, Target
from itclab.analysis.settings import Analysis
from itclab.data.arms import ContrastArm
from itclab.data.moderators import with_trial_means
from itclab.data.network import Network
from itclab.errors import FitError, InputError
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.generator import Trials
from itclab.simulation.routes.rows import Row, declined
from itclab.simulation.settings import Estimand, Simulate

TARGET = "target"  # its key under the analysis's targets
# Keys that change how tables become a network, so that the generator's own will not do.
REREAD = frozenset({"covariates", "correlation", "components", "include", "distinct_labels"})
NOTHING = pd.DataFrame()


def analysis_keys(estimator: Estimator, simulate: Simulate, estimand: Estimand) -> dict[str, Any]:
    """Return the YAML, less its tables, that an analyst would write for a replicate."""
    keys: dict[str, Any] = {
        "outcome": simulate.outcome,
        "link": simulate.link,
        "levels": simulate.level_names,
        "covariates": simulate.covariates,
        "anchored": simulate.anchored,
        "methods": [estimator.method],
    }
    regressed = estimator.options.keys() & {"moderators", "baseline_risk"}
    if (METHODS[str(estimator.method)].adjusted or regressed) and estimand.target is not None:
        keys["targets"] = {TARGET: {"study": estimand.target}}
    return keys | estimator.options


def general_row(
    estimator: Estimator, settings: Analysis, trials: Trials, estimand: Estimand, seed: int
) -> Row:
    """Return a method's row for one replicate, or the reason that it declines."""
    question = Question(estimand.treatment, estimand.comparator, TARGET, estimand.kind)
    try:
        problem = problem_of(estimator, settings.model_copy(update={"seed": int(seed)}), trials)
        return METHODS[settings.methods[0]].answer(problem, question) | {"failure": None}
    except (InputError, FitError) as error:
        return declined(error)


def problem_of(estimator: Estimator, settings: Analysis, trials: Trials) -> Problem:
    """Return what `itclab.prepare` would, but without reading tables if no option needs that."""
    if REREAD & estimator.options.keys():
        tables = trials.tables()
        if not settings.covariates:
            tables.pop("agd_covariates", None)
        return prepare(settings, **tables)
    network = with_trial_means(trials.network(), settings.moderators)
    if network.anchored != settings.anchored:
        network = copy(network)
        network.anchored = settings.anchored
    targets = {name: target_in(network, str(own.study)) for name, own in settings.targets.items()}
    # The tables that record how data were read are shared, as making empty ones is slow.
    unread: dict[str, Any] = dict.fromkeys(("dropped", "reading", "excluded", "imputed"), NOTHING)
    return Problem(settings, network, targets, network.anchor, files={}, **unread)


def target_in(network: Network, study: str) -> Target:
    """Return a trial's population, with its own baseline unless it gives only contrasts."""
    baseline = None if isinstance(network.arms_of(study)[0], ContrastArm) else study
    values = {**network.moderators.loc[study]} if len(network.moderators.columns) else {}
    return Target(network.population(study), study, baseline, moderators=values)
