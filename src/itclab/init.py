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
itclab new-study my_study                  # start a study of your own
"""

README = """\
# Studies of population-adjusted indirect comparisons

Written by `itclab init`. Run these here, in an environment with itclab {version}. The papers
also need CmdStan and Quarto.

```sh
{commands}```

| Folder | Content |
|---|---|
| `config/` | The seed and scale, one YAML a study, and the analyses with their data |
| `scripts/` | How each study generates, analyses and summarises its replicates |
| `manuscripts/` | The papers |
| `stan/` | The ML-NMR program |
| `workflow/` | The rules, and the profiles for one machine and for Slurm |

All of them are yours to edit: Snakemake reruns what a change affects.
"""


def init(folder: Path) -> None:
    """Write the workflow, the papers and the example analyses into a folder.

    Parameters
    ----------
    folder : Path
        It is made if need be. If it holds any of the names to be written, nothing is written.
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
        _write(Path(staged))
        for name in names:
            Path(staged, name).rename(folder / name)


def _write(folder: Path) -> None:
    for source in _sources():
        copy = folder / source.relative_to(resources.ORIGINAL)
        copy.parent.mkdir(parents=True, exist_ok=True)
        # Without its permissions, since an installation may be read-only.
        shutil.copyfile(source, copy)
    readme = README.format(version=version("itclab"), commands=COMMANDS)
    (folder / "README.md").write_text(readme, encoding="utf-8")
    # Snakemake looks for the default profile beside the Snakefile.
    try:
        (folder / "profiles").symlink_to("workflow/profiles", target_is_directory=True)
    except OSError:  # a file system without links
        shutil.copytree(folder / "workflow/profiles", folder / "profiles")


def _sources() -> list[Path]:
    root = resources.ORIGINAL
    inside = (file for name in FOLDERS for file in (root / name).rglob("*"))
    kept = [file for file in inside if file.is_file() and file.suffix != ".pyc"]
    return [root / name for name in FILES] + kept
