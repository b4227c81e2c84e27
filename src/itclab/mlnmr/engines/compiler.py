"""Compiler flags that would tie the Stan program to one kind of processor."""

import os
import re
from pathlib import Path

from itclab.errors import ToolError
from itclab.tools import require_cmdstan

_NATIVE = re.compile(r"-m(?:arch|cpu)=native|-xHost")


def native_flags() -> list[str]:
    """List each flag that asks for this machine's own instructions, with where it is set."""
    places = {
        name: value for name, value in os.environ.items() if re.match("CXX(FLAGS|$)|CPPFLAGS", name)
    }
    local = Path(require_cmdstan(), "make", "local")
    if local.exists():
        places[str(local)] = re.sub("#.*", "", local.read_text())
    return sorted(
        f"{flag} in {place}" for place, text in places.items() for flag in _NATIVE.findall(text)
    )


def refuse_native_flags() -> None:
    """Stop a build that other nodes of a cluster might be unable to run."""
    if flags := native_flags():
        raise ToolError(
            "The workflow's Stan program must run on any machine that shares this folder. "
            f"Remove {' and '.join(flags)}."
        )
