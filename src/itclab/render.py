"""Render a paper with Quarto, as self-contained HTML and as PDF."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from itclab.atomic import atomic
from itclab.errors import ToolError
from itclab.scratch import scratch
from itclab.tools import require_quarto

# Quarto only warns of these, and would leave a paper with a gap in it.
_GAP = re.compile(r"Unable to resolve crossref|citation \S+ not found|Could not fetch resource")


def shared_files(manuscript: Path) -> list[Path]:
    """List what the manuscripts of a folder share: its files, apart from the manuscripts."""
    return sorted(
        file
        for file in manuscript.parent.iterdir()
        if file.is_file()
        and not file.name.startswith(".")
        and (file.suffix != ".qmd" or file.name.startswith("_"))
    )


def render(manuscript: Path, results: Path, shared: Path | None = None) -> None:
    """Write paper.html and paper.pdf into `results`, the folder that the manuscript reads.

    The theme and the bibliography are those in `shared`, by default the manuscript's own folder.
    """
    with _workspace(manuscript, shared or manuscript.parent, results / "figures") as folder:
        cells = {
            "RESULTS": str(results.resolve()),
            "QUARTO_PYTHON": sys.executable,
            "PYTHONPATH": os.pathsep.join(filter(None, [str(Path.cwd()), os.getenv("PYTHONPATH")])),
        }
        print(_quarto(folder, "paper.qmd", "--to", "html", "--metadata", "keep-md:true", **cells))
        # The kept Markdown holds the cells' output, so they run once for both formats.
        (folder / "paper.html.md").rename(folder / "printed.md")
        print(_quarto(folder, "printed.md", "--to", "typst"))
        _deliver(folder / "paper.html", results / "paper.html")
        _deliver(folder / "printed.pdf", results / "paper.pdf")


@contextmanager
def _workspace(manuscript: Path, shared: Path, figures: Path) -> Iterator[Path]:
    # Two renders in one folder overwrite each other's intermediate files.
    with scratch() as folder:
        for file in [*manuscript.parent.glob("*.bib"), *shared_files(shared / manuscript.name)]:
            shutil.copyfile(file, folder / file.name)
        shutil.copyfile(manuscript, folder / "paper.qmd")
        shutil.copytree(figures, folder / figures.name)
        bibliographies = sorted(file.name for file in folder.glob("*.bib"))
        metadata = yaml.safe_dump({"bibliography": bibliographies})
        (folder / "_metadata.yml").write_text(metadata, encoding="utf-8")
        yield folder


def _deliver(made: Path, path: Path) -> None:
    with atomic(path) as partial:
        shutil.copyfile(made, partial)


def _quarto(folder: Path, *arguments: str, **environment: str) -> str:
    """Run Quarto and return its messages."""
    require_quarto()
    # Quarto's own temporary files then go with the workspace, even if it is killed.
    (temporary := folder / ".temporary").mkdir(exist_ok=True)
    environment |= dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(temporary))
    run = subprocess.run(
        ["quarto", "render", *arguments, "--no-execute-daemon"],
        cwd=folder,
        env=os.environ | environment | {"NO_COLOR": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if run.returncode:
        raise ToolError(f"Quarto could not render the manuscript:\n{run.stdout}")
    if gaps := [line for line in run.stdout.splitlines() if _GAP.search(line)]:
        raise ToolError("\n".join(["The manuscript refers to something that is missing:", *gaps]))
    return run.stdout
