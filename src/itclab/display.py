"""How an object shows a few named facts about itself, in a terminal and in a notebook."""

from collections.abc import Mapping, Sequence
from html import escape

MOST_LISTED = 8


def listed(names: Sequence[str]) -> str:
    """Join the first few names, and count the others."""
    others = len(names) - MOST_LISTED
    return ", ".join(names[:MOST_LISTED]) + (f" and {others:,} more" if others > 0 else "")


def as_text(title: str, facts: Mapping[str, str]) -> str:
    """Return the title, and an aligned line for each fact."""
    width = max(map(len, facts))
    return "\n".join([title, *(f"  {name:{width}}  {fact}" for name, fact in facts.items())])


def as_html(title: str, facts: Mapping[str, str]) -> str:
    """Return a table with a row for each fact. Labels show as typed, never as markup."""
    rows = "".join(
        f'<tr><th>{escape(name)}</th><td style="text-align: left">{escape(fact)}</td></tr>'
        for name, fact in facts.items()
    )
    # These classes keep MathJax from reading a label's dollar signs as mathematics.
    plain = "tex2jax_ignore mathjax_ignore"
    return f'<table class="{plain}"><caption>{escape(title)}</caption>{rows}</table>'
