"""Keys of named quantities, such as ``bias[method=maic;drift=0.6]``."""

import re
from collections.abc import Mapping
from numbers import Real

_NAME = re.compile(r"\w+")
_LEVEL = re.compile(r"[^;\[\]\n]+")


def quantity_key(name: str, factors: Mapping[str, object]) -> str:
    """Write a key, with the factors in the given order and numbers as ``%g``."""
    levels = {factor: level_text(level) for factor, level in factors.items()}
    pairs = ";".join(f"{factor}={level}" for factor, level in levels.items())
    key = f"{name}[{pairs}]" if pairs else name
    if not all(map(_NAME.fullmatch, [name, *levels])):
        raise ValueError(f"{key}: names hold only letters, digits and underscores")
    if not all(map(_LEVEL.fullmatch, levels.values())):
        raise ValueError(f"{key}: a level cannot be empty or hold brackets or a semicolon")
    return key


def split_key(key: str) -> tuple[str, dict[str, str]]:
    """Split a key into its name and the text of each factor's level."""
    name, _, pairs = key.removesuffix("]").partition("[")
    return name, dict(pair.split("=", 1) for pair in pairs.split(";") if pair)


def sorted_key(key: str) -> str:
    """Give the one spelling of a key that does not depend on the order of its factors."""
    name, levels = split_key(key)
    return quantity_key(name, dict(sorted(levels.items())))


def level_text(level: object) -> str:
    """Write a level as a key has it."""
    if str(level) in ("True", "False"):  # NumPy's booleans too
        return str(level).lower()
    if isinstance(level, Real):
        return f"{float(level) + 0.0:g}"  # adding zero turns -0 into 0
    return str(level)
