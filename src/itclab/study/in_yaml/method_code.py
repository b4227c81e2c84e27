"""What one method's rows depend on. No other method's files count, so an edit reruns it alone."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

from itclab.study.base import FitCode
from itclab.study.config import Run
from itclab.study.fingerprint import digest, stan_digest
from itclab.study.in_yaml.designs import Method
from itclab.study.software import fit_software
from itclab.study.sources import Sources, files_named_in, method_sources
from itclab.tools import program_version

FITS_MODULE = "itclab.study.in_yaml.fits"
# The methods that sample the Stan program. Their classes cannot be imported without NumPy.
BAYESIAN = ("mlnmr", "nma")


class Recipe(NamedTuple):
    """The settings of a method that say which code runs. Its options are part of the scenario."""

    name: str
    bayesian: bool
    engine: str | None
    function: str | None
    command: tuple[str, ...]
    files: tuple[Path, ...]
    programs: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, name: str, method: Method) -> Self:
        """Pick them from a method."""
        estimator, jobs = method
        sampler = estimator.options.get("sampler")
        named = [] if estimator.method else files_named_in(estimator.options)
        return cls(
            name,
            estimator.method in BAYESIAN,
            str(sampler["engine"]) if isinstance(sampler, dict) and sampler.get("engine") else None,
            estimator.function,
            estimator.command or (),
            (*jobs.inputs, *named),
            tuple(jobs.programs.items()),
        )


def method_code(recipe: Recipe, run: Run) -> FitCode:
    """Follow a method's code, and give its fingerprint."""
    library = _library()
    own = _own_sources(recipe)
    sources = Sources(library.code | own.code, own.files, library.libraries | own.libraries)
    # Through the library, a user's code can reach Stan. It seldom does without naming a method.
    uses_stan = recipe.bayesian or "itclab" in own.code
    default = run.engine if recipe.bayesian or _names_bayesian(own) else "embedded"
    engine = (recipe.engine or default) if uses_stan else None
    software = fit_software(sources, dict(recipe.programs), cmdstan=engine == "cmdstan")
    for program in recipe.command[:1]:
        # A script of the user's is followed as a file, and may not know `--version`.
        if Path(program).is_absolute() or not Path(program).is_file():
            software["programs"][Path(program).name] = program_version(program, "--version")
    stan = uses_stan and (stan_digest(), engine)
    fingerprint = digest(run.seed, recipe.name, library.digests(), own.digests(), software, stan)
    importer = f"the module of {recipe.function}" if recipe.function else FITS_MODULE
    return FitCode(sources, software, fingerprint, engine == "cmdstan", importer)


@cache
def _library() -> Sources:
    """Give the code that generates and fits for every method."""
    return method_sources([FITS_MODULE], [])


def _names_bayesian(sources: Sources) -> bool:
    names = re.compile(rf"(?<![a-z])({'|'.join(BAYESIAN)})(?![a-z])".encode())
    own = (file for name, file in sources.code.items() if not name.startswith("itclab"))
    return any(names.search(file.read_bytes()) for file in own)


def _own_sources(recipe: Recipe) -> Sources:
    # `python -m package.module` names its code by a module, as a function does.
    modules = [word for flag, word in pairwise(recipe.command) if flag == "-m"]
    if recipe.function:
        module = recipe.function.rpartition(".")[0]
        # It is imported from the root or from scripts/.
        found = Path("scripts", *module.split("."))
        in_scripts = found.is_dir() or found.with_suffix(".py").is_file()
        modules += [f"scripts.{module}"] * in_scripts + [module]
    # A file may also be named within a word, as in --file=estimate.R or "source('estimate.R')".
    words = [part for word in recipe.command for part in (word, *re.findall(r"[\w./-]+", word))]
    return method_sources(modules, [*recipe.files, *files_named_in(words)])
