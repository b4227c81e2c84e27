"""A title, a few facts and perhaps a table, for a terminal and for a notebook."""

from collections.abc import Mapping
from html import escape
from textwrap import shorten

import pandas as pd

LONGEST = 400  # characters of one fact
LOOK = {"index": False, "na_rep": "", "float_format": "{:.3f}".format, "max_rows": 40}


def as_text(title: str, facts: Mapping[str, str], table: pd.DataFrame | None = None) -> str:
    """Return the summary in plain text."""
    rows = [] if table is None or table.empty else [table.to_string(**LOOK)]
    return "\n".join([title, *_lines(facts), *rows])


def as_html(title: str, facts: Mapping[str, str], table: pd.DataFrame | None = None) -> str:
    """Return the summary as HTML, in which labels stay text."""
    rows = "" if table is None or table.empty else table.to_html(**LOOK)
    lines = "<br>".join(map(escape, _lines(facts)))
    return f"<p><strong>{escape(title)}</strong><br>{lines}</p>{rows}"


def _lines(facts: Mapping[str, str]) -> list[str]:
    return [shorten(f"{name}: {fact}", LONGEST) for name, fact in facts.items() if fact]
