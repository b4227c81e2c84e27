"""Render a manuscript with Quarto, as self-contained HTML and as PDF."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from itclab.atomic import atomic
from itclab.errors import ToolError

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


def render(manuscript: Path, results: Path) -> None:
    """Write paper.html and paper.pdf into `results`, the folder that the manuscript reads."""
    # Two renders in one folder overwrite each other's intermediate files.
    with tempfile.TemporaryDirectory(prefix="itclab-") as temporary:
        folder = Path(temporary)
        for file in shared_files(manuscript):
            shutil.copyfile(file, folder / file.name)
        shutil.copyfile(manuscript, folder / "paper.qmd")
        shutil.copytree(results / "figures", folder / "figures")
        bibliographies = sorted(file.name for file in folder.glob("*.bib"))
        (folder / "_metadata.yml").write_text(yaml.safe_dump({"bibliography": bibliographies}))

        _quarto(folder, results, "paper.qmd", "--to", "html", "--metadata", "keep-md:true")
        # The kept Markdown holds the cells' output, so they run once for both formats.
        (folder / "paper.html.md").rename(folder / "printed.md")
        _quarto(folder, results, "printed.md", "--to", "typst")

        for made, name in [("paper.html", "paper.html"), ("printed.pdf", "paper.pdf")]:
            with atomic(results / name) as partial:
                shutil.copyfile(folder / made, partial)


def _quarto(folder: Path, results: Path, *arguments: str) -> None:
    if not shutil.which("quarto"):
        raise ToolError(
            "Quarto was not found. Use ./run, or `conda install -c conda-forge quarto`."
        )
    environment = os.environ | {
        "RESULTS": str(results.resolve()),
        "QUARTO_PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(Path.cwd()), os.getenv("PYTHONPATH")])),
        "NO_COLOR": "1",
    }
    run = subprocess.run(
        ["quarto", "render", *arguments, "--no-execute-daemon"],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(run.stdout, flush=True)
    if run.returncode:
        raise ToolError("Quarto could not render the manuscript; its messages are above.")
    if gaps := [line for line in run.stdout.splitlines() if _GAP.search(line)]:
        raise ToolError("\n".join(["The manuscript refers to something that is missing:", *gaps]))
