"""Where the Stan programs and manuscripts are, in a checkout or an installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the repository's files here; pyproject.toml lists them.
_CARRIED = _PACKAGE / "repository"
_MARKS = ("Snakefile", "stan/mlnmr.stan", "manuscripts/analysis.qmd")

ORIGINAL = _CARRIED if _CARRIED.is_dir() else _PACKAGE.parents[1]
"""The files that came with this version of the library."""

REPOSITORY = Path.cwd() if all(Path(mark).is_file() for mark in _MARKS) else ORIGINAL
"""The files in use: a study repository's own, when Python starts in its root."""
