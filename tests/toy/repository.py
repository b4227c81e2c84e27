"""A temporary repository that holds the real workflow and the toy study in this folder."""

import shutil
from pathlib import Path

from itclab.resources import REPOSITORY

WORKFLOW = [
    "Snakefile",
    "config/config.yaml",
    "manuscripts/_quarto.yml",
    "manuscripts/theme.scss",
    "manuscripts/theme.typ",
    "profiles",
]


def make_repository(root):
    for folder in ["config", "scripts", "manuscripts"]:
        shutil.copytree(Path(__file__).parent / folder, root / folder)
    for folder in ["workflow", "stan"]:
        shutil.copytree(REPOSITORY / folder, root / folder)
    for file in WORKFLOW:
        shutil.copy(REPOSITORY / file, root / file, follow_symlinks=False)
    return root


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


def analysed(root=Path()):
    """The numbers of the replicates that were analysed since the last call."""
    record = root / "analysed.txt"
    record.touch()
    numbers = sorted(map(int, record.read_text().split()))
    record.unlink()
    return numbers
