"""Simulate the tables of the example analyses: ``./run python scripts/examples.py``."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from itclab.data.network import Network
from itclab.methods.anchored import bucher

SEED = 1
FOLDER = Path(__file__).parents[1] / "config" / "analyses"


class Trial(NamedTuple):
    """A trial's arms, their size, its patients' mean age and its share with severe disease."""

    name: str
    treatments: tuple[str, ...]
    size: int
    age: float
    severe: float


def patients(trial: Trial, rng: np.random.Generator) -> pd.DataFrame:
    """Draw a trial's patients, whose ages have SD 9."""
    n = trial.size * len(trial.treatments)
    return pd.DataFrame(
        {
            "study": trial.name,
            "treatment": np.repeat(trial.treatments, trial.size),
            "age": rng.normal(trial.age, 9, n).round().astype(int),
            "severe": rng.binomial(1, trial.severe, n),
        }
    )


def published(rows: pd.DataFrame, **outcomes: tuple[str, str]) -> pd.DataFrame:
    """Summarise each arm as a journal would."""
    arms = rows.groupby([key for key in ("study", "treatment", "class") if key in rows], sort=False)
    table = arms.agg(
        **outcomes, age_mean=("age", "mean"), age_sd=("age", "std"), severe_mean=("severe", "mean")
    )
    return table.round({"age_mean": 1, "age_sd": 1, "severe_mean": 3}).reset_index()


def binary(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Simulate responses to three drugs of a class, which works less well in older patients."""
    trials = [
        Trial("ASPEN", ("Placebo", "Drug A"), 250, 52, 0.35),
        Trial("BIRCH", ("Placebo", "Drug B"), 200, 55, 0.40),
        Trial("CEDAR", ("Placebo", "Drug C"), 300, 60, 0.50),
        Trial("ELM", ("Placebo", "Drug C"), 150, 57, 0.45),
    ]
    rows = pd.concat([patients(trial, rng) for trial in trials], ignore_index=True)
    active, decades = rows.treatment != "Placebo", (rows.age - 55) / 10
    effect = rows.treatment.map({"Placebo": 0, "Drug A": 1.3, "Drug B": 1.1, "Drug C": 1.3})
    log_odds = -0.7 - 0.2 * decades - 0.5 * rows.severe + effect - 0.8 * decades * active
    rows.insert(2, "class", np.where(active, "Inhibitor", "Placebo"))
    rows.insert(3, "outcome", rng.binomial(1, expit(log_odds)))
    own = rows.study.isin(["ASPEN", "BIRCH"])
    agd = published(rows[~own], events=("outcome", "sum"), n=("outcome", "size"))
    return {"ipd": rows[own], "agd": agd}


def survival(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Simulate Weibull months to progression, with 24 to 36 months of follow-up."""
    trials = [
        Trial("FIR", ("Standard", "Drug A"), 200, 60, 0.35),
        Trial("HAZEL", ("Standard", "Drug B"), 150, 64, 0.50),
    ]
    rows = pd.concat([patients(trial, rng) for trial in trials], ignore_index=True)
    active, decades = rows.treatment != "Standard", (rows.age - 60) / 10
    effect = rows.treatment.map({"Standard": 0, "Drug A": -0.7, "Drug B": -0.5})
    log_hazard = 0.2 * decades + 0.5 * rows.severe + effect + 0.25 * decades * active
    event = 20 * (rng.exponential(size=len(rows)) / np.exp(log_hazard)) ** (1 / 1.2)
    censoring = rng.uniform(24, 36, len(rows))
    rows.insert(2, "class", np.where(active, "Antibody", "Standard"))
    rows.insert(3, "time", np.ceil(100 * np.minimum(event, censoring)) / 100)
    rows.insert(4, "status", (event <= censoring).astype(int))
    own = rows.study == "FIR"
    return {
        "ipd": rows[own],
        "agd": rows[~own].drop(columns=["age", "severe"]),
        "agd_covariates": published(rows[~own].drop(columns="class")),
    }


def paper(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Simulate our trial, and a rival's that is known by a baseline table and a hazard ratio."""
    trials = {
        Trial("LARCH", ("Standard", "Drug A"), 350, 60, 0.35): [0.5, 0.4, 0.1],
        Trial("MAPLE", ("Standard", "Drug B"), 250, 65, 0.50): [0.35, 0.65, 0],
    }
    cohorts = [patients(trial, rng) for trial in trials]
    for cohort, shares in zip(cohorts, trials.values(), strict=True):
        cohort["ecog"] = rng.choice(3, len(cohort), p=shares)
        cohort["smoker"] = rng.binomial(1, 0.25, len(cohort))
    rows = pd.concat(cohorts, ignore_index=True)
    active, decades = rows.treatment != "Standard", (rows.age - 60) / 10
    effect = rows.treatment.map({"Standard": 0, "Drug A": -0.8, "Drug B": -0.6})
    prognosis = 0.2 * decades + 0.4 * rows.severe + 0.3 * rows.ecog + 0.2 * rows.smoker
    log_hazard = prognosis + effect + (0.3 * decades + 0.2 * rows.severe) * active
    event = 26 * (rng.exponential(size=len(rows)) / np.exp(log_hazard)) ** (1 / 1.2)
    censoring = rng.uniform(24, 36, len(rows))
    rows.insert(2, "time", np.ceil(100 * np.minimum(event, censoring)) / 100)
    rows.insert(3, "status", (event <= censoring).astype(int))
    ours, theirs = rows[rows.study == "LARCH"], rows[rows.study == "MAPLE"]

    q1, median, q3 = theirs.age.quantile([0.25, 0.5, 0.75]).astype(int)
    baseline = {
        "study": "MAPLE",
        "n": len(theirs),
        "age_median": median,
        "age_q1": q1,
        "age_q3": q3,
    }
    traits = {"severe_mean": theirs.severe, "ecog_0": theirs.ecog == 0, "ecog_1": theirs.ecog == 1}
    baseline |= {key: f"{values.mean():.0%}" for key, values in traits.items()}
    ratio = bucher(Network("survival", ipd=theirs)).iloc[0]
    limits = np.exp(ratio[["estimate", "lower", "upper"]].astype(float)).round(2)
    contrast = {"study": "MAPLE", **ratio[["treatment", "comparator"]], **limits}
    return {
        "ipd": ours.assign(smoker=ours.smoker.map({0: "No", 1: "Yes"})),
        "baseline": pd.DataFrame([baseline | {"smoker_mean": ""}]),
        "contrasts": pd.DataFrame([contrast]).rename(columns={"estimate": "ratio"}),
    }


def write(folder: Path = FOLDER) -> None:
    """Write each example's tables into its own folder."""
    for stream, simulate in enumerate([binary, survival, paper]):
        (example := folder / simulate.__name__).mkdir(parents=True, exist_ok=True)
        for name, table in simulate(np.random.default_rng([SEED, stream])).items():
            table.to_csv(example / f"{name}.csv", index=False)


if __name__ == "__main__":
    write()
