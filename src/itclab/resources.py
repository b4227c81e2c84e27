"""Where the Stan programs and manuscripts are, in a checkout or an installed package."""

from pathlib import Path

from itclab.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the repository's files here; pyproject.toml lists them.
_CARRIED = _PACKAGE / "repository"
_MARKS = ("Snakefile", "stan/mlnmr.stan", "config/config.yaml")

ORIGINAL = _CARRIED if _CARRIED.is_dir() else _PACKAGE.parents[1]
"""The files that came with this version of the library."""

REPOSITORY = Path.cwd() if all(Path(mark).is_file() for mark in _MARKS) else ORIGINAL
"""The files in use: a study repository's own, when Python starts in its root."""

INTERFACE = "// Interface 4\n"
"""The line by which a Stan program shows that it reads the data that this library writes."""


def stan_folder() -> Path:
    """Return the folder of the Stan program in use, or refuse one from another version."""
    folder = REPOSITORY / "stan"
    if INTERFACE not in (folder / "mlnmr.stan").read_text(encoding="utf-8"):
        raise InputError(
            "This folder's stan/ is from another version of itclab. To upgrade, run "
            "`itclab init NEW`, copy your own studies' files from config/, scripts/ and "
            "manuscripts/ into NEW, and make any edits of yours to stan/ again there."
        )
    return folder
