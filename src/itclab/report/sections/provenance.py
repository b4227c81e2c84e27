"""What it takes to repeat an analysis: settings, seed, files and versions."""

import hashlib
import platform
from importlib.metadata import version
from typing import Any

import pandas as pd

from itclab.analysis.results import Results
from itclab.analysis.settings import TABLES
from itclab.outcomes import OUTCOMES
from itclab.report.document import Document
from itclab.report.wording import METHODS
from itclab.tools import cmdstan_version

PACKAGES = ("itclab", "numpy", "scipy", "pandas", "matplotlib")
BAYESIAN_SETTINGS = {"priors", "sampler", "integration", "interactions"}


def add(page: Document, results: Results) -> None:
    """Add every setting that applies, defaults included, and what the results were made from."""
    problem = results.problem
    page.heading("Settings, seed and versions")
    page.text(f"The seed is {problem.settings.seed}.")
    unused = {"title", *TABLES} | (set() if results.fits else BAYESIAN_SETTINGS)
    unused |= set() if problem.network.kind.timed else {"times"}
    options = {key for kind in OUTCOMES.values() for key in kind.options}
    unused |= options - set(problem.network.kind.options if results.fits else ())
    settings = problem.settings.model_dump(mode="json", exclude=unused, exclude_none=True)
    settings |= {"reference": problem.reference, "treatment_effects": results.treatment_effects}
    if results.fits:
        del settings["priors"]
        settings |= _priors(results)
    rows = [(key, text) for key, value in settings.items() if (text := _in_words(value))]
    page.table(pd.DataFrame(rows, columns=["Setting", "Value"]), "Settings, defaults included.")
    files = [
        (key, path.name, hashlib.sha256(path.read_bytes()).hexdigest())
        for key, path in problem.files.items()
        if path.is_file()
    ]
    page.table(pd.DataFrame(files, columns=["Table", "File", "SHA-256"]), "The files.")
    page.text(", ".join(_versions(results)) + ".", lead="Versions.")


def _priors(results: Results) -> dict[str, Any]:
    """Return the priors as fitted, since some defaults depend on the data and the model."""
    used = {
        f"priors of {METHODS[method]}": fit.design.model.priors.model_dump(exclude_none=True)
        for method, fit in results.fits.items()
    }
    first, *others = used.values()
    return {"priors": first} if all(other == first for other in others) else used


def _in_words(value: Any, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{key}: {_in_words(each, True)}" for key, each in value.items())
    elif isinstance(value, list):
        text = ", ".join(_in_words(each, True) for each in value)
    else:
        return str(value).lower() if isinstance(value, bool) else str(value)
    return f"({text or 'none'})" if nested else text


def _versions(results: Results) -> list[str]:
    names = PACKAGES + ("arviz-stats",) * bool(results.fits)
    found = [*(f"{name} {version(name)}" for name in names), f"Python {platform.python_version()}"]
    engines = {fit.engine for fit in results.fits.values()}
    if "embedded" in engines:
        found.append(f"stanli {version('stanli')} (the embedded Stan engine)")
    if "cmdstan" in engines:
        found += [f"cmdstanpy {version('cmdstanpy')}", f"CmdStan {cmdstan_version() or 'unknown'}"]
    return found
