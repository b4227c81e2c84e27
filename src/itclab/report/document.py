"""A report as data, in no one format. Its text is always plain, so no label can become markup."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from io import BytesIO
from operator import itemgetter

import matplotlib.figure
import pandas as pd

from itclab.markdown import with_index_as_columns
from itclab.plots.fonts import save_png
from itclab.report.cells import Format, is_numeric, printed

MOST_ROWS = 60
MOST_ITEMS = 12
MOST_WARNINGS = 40
DPI = 150
DECIMALS = 3  # of a column that is given no format


class Gravity(IntEnum):
    """The order of the warnings."""

    FAILED_FIT = 1
    CONFLICT = 2
    PRIOR = 3
    GRAVE = 4
    USUAL = 5


@dataclass(frozen=True)
class Heading:
    """The start of a section (level 1) or of a part of one (level 2)."""

    text: str
    level: int


@dataclass(frozen=True)
class Paragraph:
    """Some sentences, after a `lead` that stands out."""

    text: str
    lead: str


@dataclass(frozen=True)
class Bullets:
    """A list."""

    lines: list[str]


@dataclass(frozen=True)
class Notes:
    """The footnotes of the table before."""

    lines: list[str]


@dataclass(frozen=True)
class Table:
    """A frame whose columns are the headings, with the format of each."""

    number: int
    caption: str
    frame: pd.DataFrame
    formats: list[Format]

    @property
    def numeric(self) -> list[bool]:
        """Whether each column holds numbers."""
        return [any(map(is_numeric, column)) for _, column in self.frame.items()]

    @property
    def rows(self) -> list[list[str]]:
        """The cells as a reader sees them."""
        rows = self.frame.itertuples(index=False, name=None)
        return [list(map(printed, row, self.formats, strict=True)) for row in rows]


@dataclass(frozen=True)
class Figure:
    """A picture. At a width of so many `inches`, its type is the size of the others'."""

    number: int
    caption: str
    png: bytes = field(repr=False)
    inches: float


type Block = Heading | Paragraph | Bullets | Notes | Table | Figure


class Document:
    """A title, warnings and blocks. Tables and figures are numbered as they come."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self.blocks: list[Block] = []
        self.undrawn: set[str] = set()  # letters that no font has
        self._warnings: list[tuple[Gravity, str]] = []

    @property
    def warnings(self) -> list[str]:
        """What must be read first, the gravest at the top."""
        ordered = sorted(self._warnings, key=itemgetter(0))
        return _shortened((text for _, text in ordered), MOST_WARNINGS)

    def every[Kind](self, kind: type[Kind]) -> list[Kind]:
        """Return the blocks of one kind, such as `Table`."""
        return [block for block in self.blocks if isinstance(block, kind)]

    def heading(self, text: str, level: int = 1) -> None:
        """Start a section."""
        self.blocks.append(Heading(text, level))

    def text(self, *sentences: str, lead: str = "") -> None:
        """Add a paragraph of those sentences that are not empty."""
        self.blocks.append(Paragraph(" ".join(filter(None, sentences)), lead))

    def bullets(self, items: Iterable[str]) -> None:
        """Add a list, cut short if it is long."""
        if lines := _shortened(items, MOST_ITEMS):
            self.blocks.append(Bullets(lines))

    def notes(self, items: Iterable[str]) -> None:
        """Add a table's footnotes."""
        if lines := list(items):
            self.blocks.append(Notes(lines))

    def warn(self, text: str, grave: bool | Gravity = False) -> None:
        """Add to the `warnings`."""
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
        digits: int | Mapping[str, Format] = 2,
    ) -> None:
        """Add a table, cut short if it is long.

        Parameters
        ----------
        file : str
            The file of the output folder that holds every row.
        columns : mapping, optional
            The columns to show, with their headings. Those that are absent or empty are left out.
        digits : int, or a mapping from headings
            Decimal places, or for a heading the function that prints its numbers.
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
        frame = with_index_as_columns(frame)
        formats = [digits if isinstance(digits, int) else digits.get(c, DECIMALS) for c in frame]
        self.blocks.append(Table(len(self.every(Table)) + 1, caption, frame, formats))

    def figure(self, figure: matplotlib.figure.Figure, caption: str) -> None:
        """Draw a figure and add it."""
        self.undrawn |= save_png(figure, image := BytesIO(), DPI)
        number = len(self.every(Figure)) + 1
        self.blocks.append(Figure(number, caption, image.getvalue(), figure.get_figwidth()))


def _shortened(items: Iterable[str], most: int) -> list[str]:
    lines = list(dict.fromkeys(items))
    if len(lines) > most:
        lines[most:] = [f"And {len(lines) - most} more."]
    return lines
