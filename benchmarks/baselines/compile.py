"""Compile a baseline's Stan program outside the repository, with Stan's defaults."""

import hashlib
from functools import cache
from pathlib import Path

from cmdstanpy import CmdStanModel
from platformdirs import user_cache_path


@cache
def baseline_program(name: str) -> CmdStanModel:
    """Return the program in ``<name>.stan``."""
    source = Path(__file__).with_name(f"{name}.stan").read_bytes()
    folder = user_cache_path("itclab") / "baselines" / hashlib.sha256(source).hexdigest()[:16]
    copy = folder / f"{name}.stan"
    if not copy.exists():
        folder.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(source)
    return CmdStanModel(stan_file=copy)
