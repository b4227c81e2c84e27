"""Factors and their levels, and the ``$name``s that stand for them."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from itclab.study.keys import level_text
from itclab.study.scenario import OWN_COLUMNS
from itclab.validation import Fault, KeyPath

# The columns of the rows and of the tables, and the parts of a quantity.
RESERVED = (
    *OWN_COLUMNS,
    *("method", "truth", "estimate", "se", "lower", "upper", "ess"),
    *("measure", "name", "value"),
)
_REFERENCE = re.compile(r"\$(\w+)")


class Level(NamedTuple):
    """What results call a level, and what ``$name`` becomes at that level."""

    label: Any
    value: Any


def levels_of(written: Any) -> list[Level]:
    """Read a factor: one level, a list of levels, or a mapping of names to values."""
    if isinstance(written, dict):
        return [Level(_label(name), value) for name, value in written.items()]
    values = written if isinstance(written, list) else [written]
    return [Level(_label(value), value) for value in values]


def _label(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)  # so that 200 and 200.0 draw the same data
    if isinstance(value, str | int | float):
        return value
    if value is None:
        return "none"
    return json.dumps(value, default=str).translate(str.maketrans("[]{}", "()()", '"'))


def factor_faults(name: str, levels: list[Level]) -> Iterator[str]:
    """Say why a factor cannot be a column of the rows, or a part of the quantities' keys."""
    if name in RESERVED:
        yield f"a factor cannot be called {name}, which the results use; rename it"
    elif not re.fullmatch(r"[^\W\d_]\w*", name):
        yield "a factor's name is a letter, and then letters, digits and underscores"
    if not levels:
        yield "should have at least one level"
    texts = [level_text(level.label) for level in levels]
    if len(set(texts)) < len(texts):
        yield "a level is listed twice, or two agree to six digits"
    for text in texts:
        yield from label_faults(text)


def label_faults(text: str) -> Iterator[str]:
    """Say why this cannot name a level, an arm or a method."""
    if not text.strip() or re.search(r"[;\[\]\n]", text):
        yield f"{text!r} goes into the results' keys, so cannot be empty or hold [, ] or ;"


def reference(value: Any) -> str | None:
    """Give the factor that a value stands for, if it is a ``$name``."""
    found = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
    return found[1] if found else None


def references(value: Any, at: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """Find each ``$name`` at any depth, with the keys that lead to it."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from references(item, (*at, key))
    elif name := reference(value):
        yield at, name


def filled(value: Any, levels: Mapping[str, Level]) -> Any:
    """Put each factor's level in place of its ``$name``. ``$$`` starts a text with one ``$``."""
    if isinstance(value, dict):
        return {key: filled(item, levels) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, levels) for item in value]
    if name := reference(value):
        return levels[name].value
    return value[1:] if isinstance(value, str) and value.startswith("$$") else value


def merged(
    shared: Mapping[str, Any], changes: Mapping[str, Any], at: KeyPath, faults: list[Fault]
) -> dict[str, Any]:
    """Apply an arm's changes key by key, at every depth. A key set to null is removed."""
    result = dict(shared)
    for key, change in changes.items():
        if change is None:
            if key not in result:
                faults.append(
                    Fault((*at, key), "null removes a key, but the study has no such key")
                )
            result.pop(key, None)
        elif isinstance(change, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], change, (*at, key), faults)
        else:
            result[key] = change
    return result
