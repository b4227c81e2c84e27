"""Write a study repository from the files that came with the library."""

import os
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from itclab import resources
from itclab.errors import InputError

FILES = ("Snakefile", ".gitignore")
FOLDERS = ("config", "manuscripts", "scripts", "stan", "workflow")

COMMANDS = """\
snakemake --cores all STUDY                # the paper of config/STUDY.yaml, in results/quick/
snakemake --cores all                      # every paper
itclab analyse config/analyses/binary/analysis.yaml --out results/example
"""
NEW_STUDY = "itclab new-study my_study                  # start a study of your own\n"

README = """\
# Studies of population-adjusted indirect comparisons

Written by `itclab init`. Run these here, in an environment with itclab {version}. The papers
also need its extra `studies` and Quarto, and Bayesian methods CmdStan.

```sh
{commands}```

| Folder | Content |
|---|---|
| `config/` | The seed and scale, one YAML a study, and the analyses with their data |
| `scripts/` | Any code of a study's own: estimators, or how it generates and summarises |
| `manuscripts/` | The theme and bibliography, and any paper of a study's own |
| `stan/` | The ML-NMR program |
| `workflow/` | The rules, and the profiles for one machine and for Slurm |

All of them are yours to edit: Snakemake reruns what a change affects.
"""


def commands(empty: bool = False) -> str:
    """Say what to run in a new repository. An empty one first needs a study."""
    if empty:
        return NEW_STUDY + COMMANDS.replace("STUDY   ", "STUDY").replace("STUDY", "my_study")
    return COMMANDS + NEW_STUDY


def init(folder: Path, empty: bool = False) -> None:
    """Write the workflow, the papers and the example analyses into a folder.

    Parameters
    ----------
    folder : Path
        It is made if need be. If it holds any of the names to be written, nothing is written.
    empty : bool
        Leave out the studies: their YAML, scripts, data, manuscripts and published values.
    """
    names = [*FILES, *FOLDERS, "profiles", "README.md"]
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"a study repository needs a folder, but {folder} is a file")
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder} already holds {', '.join(taken)}; nothing was written. Choose another folder"
        )
    folder.mkdir(parents=True, exist_ok=True)
    # A copy that fails halfway would otherwise make the next attempt refuse.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as staged:
        _write(Path(staged), empty)
        for name in names:
            Path(staged, name).rename(folder / name)


def _write(folder: Path, empty: bool) -> None:
    for name in FOLDERS:
        (folder / name).mkdir()
    for source in _sources():
        if empty and _of_a_study(source.relative_to(resources.ORIGINAL)):
            continue
        copy = folder / source.relative_to(resources.ORIGINAL)
        copy.parent.mkdir(parents=True, exist_ok=True)
        # Without its permissions, since an installation may be read-only.
        shutil.copyfile(source, copy)
    readme = README.format(version=version("itclab"), commands=commands(empty))
    (folder / "README.md").write_text(readme, encoding="utf-8")
    # Snakemake looks for the default profile beside the Snakefile.
    try:
        (folder / "profiles").symlink_to("workflow/profiles", target_is_directory=True)
    except OSError:  # a file system without links
        shutil.copytree(folder / "workflow/profiles", folder / "profiles")


def _of_a_study(file: Path) -> bool:
    match file.parts:
        case ("config", "config.yaml") | ("config", "analyses", *_):
            return False
        case ("manuscripts", name):
            return file.suffix == ".qmd" and not name.startswith("_")
        case (folder, *_):
            return folder in ("config", "scripts")
    return False


def _sources() -> list[Path]:
    root = resources.ORIGINAL
    inside = (file for name in FOLDERS for file in (root / name).rglob("*"))
    kept = [file for file in inside if file.is_file() and file.suffix != ".pyc"]
    return [root / name for name in FILES] + kept
