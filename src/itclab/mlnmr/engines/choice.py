"""The engine that the settings name. What happens to be installed never decides."""

import os

from itclab.errors import InputError
from itclab.mlnmr.engines.base import Engine


def engine_named(name: str | None) -> type[Engine]:
    """Return this engine, or else the one in ITCLAB_ENGINE, or else the embedded one."""
    # Each is imported only if it is wanted, since both libraries are slow to load.
    match name or os.environ.get("ITCLAB_ENGINE") or "embedded":
        case "embedded":
            from itclab.mlnmr.engines.embedded import Embedded

            return Embedded
        case "cmdstan":
            from itclab.mlnmr.stan import CmdStan

            return CmdStan
        case other:
            raise InputError(f"engine must be embedded or cmdstan, not {other}")
