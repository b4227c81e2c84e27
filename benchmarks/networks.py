"""Networks of any outcome and size, drawn afresh."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit


def fresh_tables(
    outcome: str,
    rng: np.random.Generator,
    studies: int = 6,
    patients: int = 200,
    covariates: int = 2,
) -> dict[str, pd.DataFrame]:
    """Return two-arm trials of A, B and C against placebo. A third have individual data."""
    names = [f"x{i + 1}" for i in range(covariates)]
    study = np.repeat(np.arange(studies), 2 * patients)
    treated = np.tile(np.repeat([0, 1], patients), studies)
    x = rng.normal(0, 0.4, (studies, covariates))[study] + rng.normal(size=(len(study), covariates))
    prognostic, modifying = rng.normal(0, 0.4 / np.sqrt(covariates), (2, covariates))
    effect = rng.normal(-0.4, 0.2, 3)[study % 3] + rng.normal(0, 0.1, studies)[study]
    eta = rng.normal(0, 0.3, studies)[study] + x @ prognostic + treated * (effect + x @ modifying)
    rows = pd.DataFrame(x, columns=names).assign(
        study=np.char.add("S", study.astype(str)),
        treatment=np.where(treated, np.array(list("ABC"))[study % 3], "PBO"),
        **{"class": np.where(treated, "active", "control")},
        **_outcomes(outcome, eta, rng),
    )
    individual = study < max(studies // 3, 1)
    arms = rows[~individual].groupby(["study", "treatment", "class"], as_index=False)
    summaries = {f"{name}_mean": (name, "mean") for name in names}
    summaries |= {f"{name}_sd": (name, "std") for name in names} | {"n": (names[0], "size")}
    if outcome == "survival":
        published = {
            "agd": rows[~individual].drop(columns=names),
            "agd_covariates": arms.agg(**summaries),
        }
    elif outcome == "continuous":
        published = {"agd": arms.agg(mean=("outcome", "mean"), se=("outcome", "sem"), **summaries)}
    else:
        summaries |= {"exposure": ("exposure", "sum")} if outcome == "count" else {}
        published = {"agd": arms.agg(events=("outcome", "sum"), **summaries)}
    return {"ipd": rows[individual], **published}


def fresh_network(
    outcome: str,
    rng: np.random.Generator,
    studies: int = 6,
    patients: int = 200,
    covariates: int = 2,
) -> dict[str, Any]:
    """Return the arguments of a `Network` of `fresh_tables`."""
    margins = {f"x{i + 1}": "normal" for i in range(covariates)}
    tables = fresh_tables(outcome, rng, studies, patients, covariates)
    return {"outcome": outcome, "covariates": margins, **tables}


def fresh_arms(outcome: str, rng: np.random.Generator) -> dict[str, Any]:
    """Return the arguments of a `Network` of published arms, with loops, classes and a moderator.

    Its counts only hold the place of simulated ones.
    """
    designs = ["PA", "PA", "PB", "PB", "PC", "PC", "PD", "PD", "AB", "AC", "PAB", "PCD"]
    arms = pd.DataFrame(
        {"study": f"S{i}", "treatment": treatment, "dose": dose}
        for i, (design, dose) in enumerate(zip(designs, rng.normal(size=12), strict=True))
        for treatment in design
    )
    arms["class"] = arms.treatment.map(dict(zip("PABCD", "pxxyy", strict=True)))
    arms["n"] = rng.integers(30, 150, len(arms))
    counts = {"events": 10}
    if levels := ["low", "middle", "high"] * (outcome == "ordered"):
        counts = {"low": 15, "middle": np.where(arms.study < "S3", np.nan, 10), "high": 5}
    table = arms.assign(**counts)
    return {"outcome": outcome, "agd": table, "moderators": ["dose"], "levels": levels}


def fresh_contrasts(studies: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return two-arm trials among placebo, four components and the pairs of those."""
    effects = dict(zip("ABCD", rng.normal(0, 0.4, 4), strict=True))
    effects |= {f"{a}+{b}": effects[a] + effects[b] for a, b in combinations(effects, 2)}
    labels = rng.choice(list(effects), studies)
    labels[:4] = list("ABCD")
    # A combination is compared with its first component, so the network is connected.
    controls = [label[0] if "+" in label else "PBO" for label in labels]
    truth = [effects[a] - effects.get(b, 0) for a, b in zip(labels, controls, strict=True)]
    se = rng.uniform(0.1, 0.3, studies)
    return pd.DataFrame(
        {"study": [f"S{i}" for i in range(studies)], "treatment": labels, "comparator": controls}
        | {"estimate": rng.normal(truth, np.hypot(se, 0.15)), "se": se}
    )


def _outcomes(outcome: str, eta: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    follow_up = rng.uniform(1, 3, len(eta))
    if outcome == "survival":
        time = (rng.exponential(size=len(eta)) / (0.4 * np.exp(eta))) ** (1 / 1.2)
        return {"time": np.minimum(time, follow_up), "status": (time < follow_up).astype(int)}
    if outcome == "count":
        return {"outcome": rng.poisson(follow_up * np.exp(eta)), "exposure": follow_up}
    return {"outcome": rng.binomial(1, expit(eta)) if outcome == "binary" else rng.normal(eta)}
