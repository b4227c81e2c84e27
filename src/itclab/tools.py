"""The two programs that the studies need and pip does not install, and how to get them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from itclab.errors import ToolError


def require_quarto() -> None:
    """Stop unless Quarto is on the path."""
    if not shutil.which("quarto"):
        raise ToolError(
            "Quarto was not found. Install it with `conda install -c conda-forge quarto` or "
            "`pip install quarto-cli`, and activate that environment; or get it from "
            "https://quarto.org. In a checkout of itclab, ./run provides it."
        )


def require_cmdstan() -> str:
    """Return CmdStan's folder, or stop if there is none."""
    # It loads NumPy and pandas, which the Snakefile does without.
    from cmdstanpy import cmdstan_path

    try:
        return cmdstan_path()
    except ValueError as error:
        raise ToolError(
            "CmdStan was not found. Install it with `conda install -c conda-forge cmdstan`, and "
            "activate that environment; or run `install_cmdstan`, which needs make and a C++ "
            "compiler; or set CMDSTAN to its folder. In a checkout of itclab, ./run provides it."
        ) from error


def cmdstan_version() -> str | None:
    """Give CmdStan's full version, such as 2.39.0, or None if there is no CmdStan."""
    try:
        # cmdstanpy knows where else to look, but is slow to import.
        makefile = Path(os.environ.get("CMDSTAN") or require_cmdstan(), "makefile").read_text(
            "utf-8"
        )
    except ToolError, OSError:
        return None
    found = re.search(r"^CMDSTAN_VERSION\s*:=\s*(\S+)", makefile, re.MULTILINE)
    return found[1] if found else None


def quarto_version() -> str | None:
    """Give Quarto's version, or None if there is no Quarto."""
    return program_version("quarto", "--version")


def program_version(*command: str) -> str | None:
    """Give the first version number that a command prints, or None if it fails or prints none."""
    try:
        run = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, check=True
        )
    except OSError, subprocess.SubprocessError:
        return None
    found = re.search(rb"\d+(\.\d+)+(-\d+)?", run.stdout + run.stderr)
    return found[0].decode() if found else None
