"""Small pieces of Markdown that the sections share."""

import math
import re
from collections.abc import Iterable, Mapping

import pandas as pd

from itclab.markdown import EMPTY_CELL, MINUS, decimal, escape, pipe_table


def verbatim(text: object) -> str:
    """Keep a user's paragraph as typed, even if it starts as a list, a rule or a caption would."""
    return re.sub(r"^([-+:(%=!])|^(\w+)([.):])", _escape_opening, escape(text))


def _escape_opening(match: re.Match[str]) -> str:
    return f"\\{match[1]}" if match[1] else f"{match[2]}\\{match[3]}"


def paragraphs(text: str | Iterable[str] | None) -> list[str]:
    """Split a user's text, or list of texts, at its blank lines."""
    whole = text if isinstance(text, str) else "\n\n".join(text or ())
    return [verbatim(each) for each in re.split(r"\n\s*\n", whole) if each.strip()]


def listed(items: Iterable[object], word: str = "and") -> str:
    """Join as a sentence does: "a, b and c"."""
    *most, last = map(str, items)
    return f"{', '.join(most)} {word} {last}" if most else last


def counted(count: int, noun: str) -> str:
    """Give a count and its noun: "1 arm", "1,200 cells"."""
    return f"{int(count):,} {noun}{'s' * int(count != 1)}"


def fixed(value: float, digits: int = 3) -> str:
    """Print a result, or a dash if there is none."""
    if math.isnan(value):
        return EMPTY_CELL
    return decimal(value, digits) if abs(value) < 1e5 else f"{value:.1e}".replace("-", MINUS)


def percent(share: float) -> str:
    """Print a proportion, never rounding a rare event to none."""
    if 0 < share < 0.0005:
        return "under 0.1%"
    return EMPTY_CELL if math.isnan(share) else f"{decimal(100 * share, 1)}%"


def span(values: Iterable[float], digits: int = 3) -> str:
    """Print the range of some results, or their one value."""
    known = pd.Series(list(values), dtype=float)
    return " to ".join(dict.fromkeys(fixed(end, digits) for end in (known.min(), known.max())))


def setting(value: object) -> str:
    """Print a setting of the YAML as plain text."""
    if isinstance(value, Mapping):
        return ", ".join(
            f"{key} ({setting(each)})"
            if isinstance(each, Mapping | list)
            else f"{key} {setting(each)}"
            for key, each in value.items()
        )
    if isinstance(value, list):
        return ", ".join(f"({setting(v)})" if isinstance(v, list) else setting(v) for v in value)
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "none"}[value]
    if isinstance(value, int | float):
        return re.sub("^-", MINUS, f"{value:.4g}" if value % 1 else f"{value:.0f}")
    return str(value)


def table(rows: pd.DataFrame | list[dict[str, object]], caption: str, label: str) -> str:
    """Write a table, which the text can cite as ``@tbl-LABEL``."""
    return f"{pipe_table(pd.DataFrame(rows))}\n\n: {caption} {{#tbl-{label}}}"


def join(*parts: str) -> str:
    """Make paragraphs of the parts that are not empty."""
    return "\n\n".join(filter(None, parts))
