"""The two programs that pip does not install, and how to get them."""

import shutil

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
