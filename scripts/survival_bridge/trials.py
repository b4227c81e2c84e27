"""The network: the paper's own data, or new trials from the same Weibull mechanism."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from itclab.data.components import Components
from itclab.data.network import Network
from itclab.data.population import Population
from scripts.survival_bridge.settings import INACTIVE, MODIFIER, Design, Trial, Truth

PAPER_DATA = Path(__file__).parents[2] / "config/data/heart_failure"
TABLES = ("ipd", "agd", "agd_covariates")
COMPONENTS = Components(inactive=INACTIVE)

type Tables = dict[str, pd.DataFrame]


def paper_tables() -> Tables:
    """Read the data that the original analysed."""
    return {name: pd.read_csv(PAPER_DATA / f"{name}.csv") for name in TABLES}


def draw_tables(design: Design, rng: np.random.Generator) -> Tables:
    """Draw every trial, and keep only the modifier's summaries where there are no IPD."""
    trials = {name: draw_trial(design.truth, trial, rng) for name, trial in design.trials.items()}
    patients = pd.concat(trials, names=["study"]).reset_index("study").reset_index(drop=True)
    shared = patients.study.map(lambda name: design.trials[name].ipd)
    summaries = patients[~shared].groupby(["study", "treatment"])[MODIFIER].agg(["mean", "std"])
    summaries.columns = [f"{MODIFIER}_mean", f"{MODIFIER}_sd"]
    return {
        "ipd": patients[shared],
        "agd": patients[~shared].drop(columns=MODIFIER),
        "agd_covariates": summaries.reset_index(),
    }


def draw_trial(truth: Truth, trial: Trial, rng: np.random.Generator) -> pd.DataFrame:
    """Draw a trial's patients. One who enters late is known to have been event-free until then."""
    n = 2 * trial.patients
    x = rng.normal(trial.mean, truth.modifier_sd, (2, trial.patients))
    effects = [true_effect(truth, arm, own) for arm, own in zip(trial.arms, x, strict=True)]
    rate = truth.rate * np.exp(trial.intercept + truth.prognostic_effect * x + effects).ravel()
    entry = np.where(rng.random(n) < trial.late_share, rng.uniform(*truth.late_entry, n), 0)
    event = (entry**truth.shape + rng.standard_exponential(n) / rate) ** (1 / truth.shape)
    censoring = np.minimum(entry + rng.exponential(1 / truth.dropout_rate, n), truth.follow_up)
    return pd.DataFrame(
        {
            "treatment": np.repeat(trial.arms, trial.patients),
            "time": np.minimum(event, censoring),
            "status": (event <= censoring).astype(int),
            "entry": entry,
            MODIFIER: x.ravel(),
        }
    )


def true_effect(truth: Truth, treatment: str, x: np.ndarray | float) -> np.ndarray:
    """Return a treatment's conditional log hazard ratio against standard care."""
    own = [truth.components[name] for name in COMPONENTS.pieces(treatment) if name != INACTIVE]
    return sum(part.main for part in own) + sum(part.slope for part in own) * np.asarray(x)


def network_of(tables: Mapping[str, pd.DataFrame]) -> Network:
    """Build the component network."""
    return Network(
        "survival",
        ipd=tables["ipd"],
        agd=tables["agd"],
        agd_covariates=tables["agd_covariates"],
        covariates={MODIFIER: "normal"},
        components=COMPONENTS,
    )


def at(x: float) -> Population:
    """Return the target whose mean modifier is `x`."""
    return Population({f"{MODIFIER}_mean": x})
