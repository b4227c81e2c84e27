"""A page under construction. It takes plain text only, so no label can become markup."""

import re
from collections.abc import Iterable, Mapping
from enum import IntEnum
from io import BytesIO
from operator import itemgetter

import pandas as pd
from matplotlib.figure import Figure

from itclab.markdown import Digits, pipe_table
from itclab.plots.fonts import save_png

MOST_ROWS = 60
MOST_ITEMS = 12
MOST_WARNINGS = 40
DPI = 150
PIXELS_PER_INCH = 108


class Gravity(IntEnum):
    """The order of the warnings."""

    FAILED_FIT = 1
    PRIOR = 2
    GRAVE = 3
    USUAL = 4


def literal(text: object) -> str:
    """Escape all punctuation, since even "1." or ":" is markup at the start of a line."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


class Page:
    """Markdown and the images that it shows. Tables and figures are numbered as they come."""

    def __init__(self) -> None:
        self.images: dict[str, bytes] = {}
        self.undrawn: set[str] = set()  # letters that no font has
        self._blocks: list[str] = []
        self._warnings: list[tuple[Gravity, str]] = []
        self._tables = 0

    @property
    def markdown(self) -> str:
        """The page so far, its warnings first."""
        warnings = _bullets(
            (text for _, text in sorted(self._warnings, key=itemgetter(0))), MOST_WARNINGS
        )
        box = (
            [f"::: {{.callout-warning}}\n## Read this first\n\n{warnings}\n:::"] if warnings else []
        )
        return "\n\n".join([*box, *self._blocks]) + "\n"

    def heading(self, text: str, level: int = 1) -> None:
        """Start a section."""
        self._blocks.append(f"{'#' * level} {literal(text)}")

    def text(self, *sentences: str, lead: str = "") -> None:
        """Add a paragraph, with its lead in bold."""
        self._blocks.append(_paragraph(lead, " ".join(sentences)))

    def bullets(self, items: Iterable[str]) -> None:
        """Add a list, cut short if it is long."""
        self._blocks.append(_bullets(items, MOST_ITEMS))

    def notes(self, lines: Iterable[str]) -> None:
        """Add a table's footnotes."""
        if body := "\\\n".join(map(literal, lines)):
            self._blocks.append(f"::: notes\n{body}\n:::")

    def warn(self, text: str, grave: bool | Gravity = False) -> None:
        """Add to the box at the top of the page, where the gravest come first."""
        if not isinstance(grave, Gravity):
            grave = Gravity.GRAVE if grave else Gravity.USUAL
        self._warnings.append((grave, text))

    def table(
        self,
        frame: pd.DataFrame,
        caption: str,
        file: str = "",
        *,
        columns: Mapping[str, str] | None = None,
        digits: Digits = 2,
    ) -> None:
        """Add a table, cut short if it is long.

        Parameters
        ----------
        file : str
            The file of the output folder that holds every row.
        columns : mapping, optional
            The columns to show, with their headings. Those that are absent or empty are left out.
        digits : int, or a mapping from headings
        """
        if frame.empty:
            return
        if columns:
            filled = [
                c for c in columns if c in frame and (frame[c].notna() & frame[c].ne("")).any()
            ]
            frame = frame[filled].rename(columns=columns)
        if len(frame) > MOST_ROWS and file:
            caption += f" These are the first {MOST_ROWS} of {len(frame):,} rows; {file} has all."
            frame = frame.head(MOST_ROWS)
        self._tables += 1
        self._legend(f"Table {self._tables}.", caption)
        self._blocks.append(f"::: rows\n{pipe_table(frame, digits)}\n:::")

    def figure(self, figure: Figure, caption: str) -> None:
        """Add a figure, at a size that keeps its type the same as the others'."""
        number, image = len(self.images) + 1, BytesIO()
        self.undrawn |= save_png(figure, image, DPI)
        self.images[name := f"figure-{number}.png"] = image.getvalue()
        self._legend(f"Figure {number}.", caption)
        width = round(figure.get_figwidth() * PIXELS_PER_INCH)
        self._blocks.append(f'![]({name}){{width={width} fig-alt="Figure {number}"}}')

    def _legend(self, lead: str, caption: str) -> None:
        self._blocks.append(f"::: legend\n{_paragraph(lead, caption)}\n:::")


def _paragraph(lead: str, text: str) -> str:
    return f"**{literal(lead)}** {literal(text)}" if lead else literal(text)


def _bullets(items: Iterable[str], most: int) -> str:
    lines = list(dict.fromkeys(items))
    if len(lines) > most:
        lines[most:] = [f"And {len(lines) - most} more."]
    return "\n".join(f"- {literal(line)}" for line in lines)
