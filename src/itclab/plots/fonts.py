"""Labels in scripts that the figures' own font lacks, such as Chinese."""

import logging
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

USUAL = "DejaVu Sans"

# A fallback font seldom has every weight, and Matplotlib would say so for each label.
logging.getLogger("matplotlib.font_manager").addFilter(
    lambda record: "font weight" not in str(record.msg)
)


def save_png(figure: Figure, file: Path | BinaryIO, dpi: int | None = None) -> set[str]:
    """Save a figure with whichever installed fonts it needs. Return the letters that none has."""
    texts = figure.findobj(Text)
    families, missing = _cover(frozenset("".join(text.get_text() for text in texts)))
    for text in texts if families else []:
        text.set_fontfamily([USUAL, *families])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        figure.savefig(file, format="png", dpi=dpi)
    return set(missing)


def undrawable(text: str) -> frozenset[str]:
    """Return the letters that no installed font has."""
    return _cover(frozenset(text))[1]


def no_font(letters: Collection[str]) -> str:
    """Say what the figures lack, and what to do."""
    return (
        f"No installed font has some letters of the labels ({' '.join(sorted(letters)[:5])}), so "
        "figures show boxes for them. The tables are right. Install a font that has them, such "
        "as one of the Noto family, and run again."
    )


@cache
def _cover(letters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """Return the further families that these letters need, and the letters that are left."""
    missing = _lacking(FT2Font(font_manager.findfont(USUAL)), filter(str.isprintable, letters))
    families = []
    for file, font in _installed() if missing else []:
        if (left := _lacking(font, missing)) != missing:
            font_manager.fontManager.addfont(file)
            families.append(font.family_name)
            if not (missing := left):
                break
    return families, missing


def _lacking(font: FT2Font, letters: Iterable[str]) -> frozenset[str]:
    return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))


def _installed() -> Iterator[tuple[str, FT2Font]]:
    """Yield the system's fonts, regular ones first. Matplotlib's own list may be out of date."""
    for file in sorted(font_manager.findSystemFonts(), key=lambda f: ("Regular" not in f, f)):
        with suppress(OSError, RuntimeError):  # that it is damaged
            # The last resort has a box for every letter.
            if (font := FT2Font(file)).scalable and "Resort" not in font.family_name:
                yield file, font
