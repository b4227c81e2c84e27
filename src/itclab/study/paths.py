"""Keep this machine's folders out of results, which people send on."""

import os
import re
from pathlib import Path
from typing import Any

_FOLDERS = re.compile(r"""(?<![^\s'"(=])/(?:[^\s/'"]+/)+""")


def without_paths(value: Any) -> Any:
    """Cut each absolute path in some text or JSON, to below the repository or to its last name."""
    if isinstance(value, dict):
        return {key: without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_paths(item) for item in value]
    if not isinstance(value, str):
        return value
    text = value.replace(f"{Path.cwd()}/", "")
    # A path that is the whole text may hold spaces.
    whole = text.startswith("/") and os.path.lexists(text)
    return Path(text).name if whole else _FOLDERS.sub("", text)
