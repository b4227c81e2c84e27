"""What it takes to repeat an analysis: settings, seed, files and versions."""

import hashlib
import platform
from importlib.metadata import version
from typing import Any

import pandas as pd

from itclab.analysis.page import Page
from itclab.analysis.results import Results
from itclab.analysis.settings import TABLES
from itclab.tools import cmdstan_version

PACKAGES = ("itclab", "numpy", "scipy", "pandas", "matplotlib")
BAYESIAN_PACKAGES = ("cmdstanpy", "arviz-stats")
BAYESIAN_SETTINGS = {"priors", "sampler", "integration", "interactions", "baseline"}


def add(page: Page, results: Results) -> None:
    """Add every setting that applies, defaults included, and what the results were made from."""
    problem = results.problem
    page.heading("Settings, seed and versions")
    page.text(f"The seed is {problem.settings.seed}.")
    unused = {"title", *TABLES} | (set() if results.fits else BAYESIAN_SETTINGS)
    unused |= set() if problem.network.outcome == "survival" else {"baseline", "times"}
    for key, outcome in ("residual_sd", "continuous"), ("overdispersion", "count"):
        unused |= set() if results.fits and problem.network.outcome == outcome else {key}
    settings = problem.settings.model_dump(mode="json", exclude=unused, exclude_none=True)
    settings |= {"reference": problem.reference, "treatment_effects": results.treatment_effects}
    if results.fits:
        priors = problem.settings.priors.filled(problem.network.outcome)
        settings["priors"] = priors.model_dump(exclude_none=True)
    rows = [(key, text) for key, value in settings.items() if (text := _in_words(value))]
    page.table(pd.DataFrame(rows, columns=["Setting", "Value"]), "Settings, defaults included.")
    files = [
        (key, path.name, hashlib.sha256(path.read_bytes()).hexdigest())
        for key, path in problem.files.items()
        if path.is_file()
    ]
    page.table(pd.DataFrame(files, columns=["Table", "File", "SHA-256"]), "The files.")
    page.text(", ".join(_versions(bool(results.fits))) + ".", lead="Versions.")


def _in_words(value: Any, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{key}: {_in_words(each, True)}" for key, each in value.items())
    elif isinstance(value, list):
        text = ", ".join(_in_words(each, True) for each in value)
    else:
        return str(value).lower() if isinstance(value, bool) else str(value)
    return f"({text or 'none'})" if nested else text


def _versions(bayesian: bool) -> list[str]:
    names = PACKAGES + BAYESIAN_PACKAGES * bayesian
    found = [*(f"{name} {version(name)}" for name in names), f"Python {platform.python_version()}"]
    if bayesian:
        found.append(f"CmdStan {cmdstan_version() or 'unknown'}")
    return found
