"""What a manuscript calls, so that it holds no typed result."""

import math
import os
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import Markdown

from itclab.markdown import Digits, decimal, escape, pipe_table
from itclab.study.reader import Reader
from itclab.study.replication_section import replication_section

NOT_ESTIMABLE = "not estimable"
_MOST_ARMS_NAMED = 8


class Paper(Reader):
    """A study's results as text, read from the folder that ``$RESULTS`` names."""

    def __init__(self, folder: str | Path | None = None) -> None:
        super().__init__(os.environ["RESULTS"] if folder is None else folder)

    def number(self, name: str, /, digits: int = 3, **factors: Any) -> str:
        """Give a quantity to so many decimal places, or "not estimable"; text stays as it is."""
        return _text(self.value(name, **factors), digits)

    def with_se(self, name: str, /, digits: int = 3, **factors: Any) -> str:
        """Give a quantity and, if it has one, its Monte Carlo error: "0.512 (MCSE 0.016)"."""
        text, se = self.number(name, digits, **factors), self.se(name, **factors)
        if text == NOT_ESTIMABLE or math.isnan(se):
            return text
        return f"{text} (MCSE {decimal(se, digits)})"

    def percent(self, name: str, /, digits: int = 1, **factors: Any) -> str:
        """Give a proportion as a percentage: "51.2%"."""
        text = _text(100.0 * self.value(name, **factors), digits)
        return text if text == NOT_ESTIMABLE else f"{text}%"

    def show(self, frame: pd.DataFrame, digits: Digits = 3) -> Markdown:
        """Display a frame as a table, with its text escaped and a dash in each empty cell.

        Parameters
        ----------
        frame : DataFrame
            Its column names are the headings. Integer columns get no decimal places.
        digits : int or mapping of str to int
            Decimal places, for all columns or by column (3 for those not named).
        """
        return Markdown(pipe_table(frame, digits))

    def scale_note(self, count_empty: bool = True) -> Markdown:
        """Display a warning if the run is smaller than published or left quantities empty.

        A study that withholds some quantities at any scale turns `count_empty` off, and says why.
        """
        short, short_extensions = (
            self._short_arms(extension=False),
            self._short_arms(extension=True),
        )
        empty = sum(not row["value"] for row in self._rows.values())
        sentences = []
        if short:
            sentences.append(
                f"This paper was built at the `{self.provenance['scale']}` scale, with fewer "
                f"replicates a scenario than the published design: {short}. Its "
                "estimates are noisy and support no conclusion; `--config scale=published` "
                "builds the full study."
            )
        if short_extensions:
            sentences.append(
                f"At the `{self.provenance['scale']}` scale the extension has fewer replicates a "
                f"scenario than its protocol: {short_extensions}. The extension's estimates are "
                "noisy and support no conclusion; `--config scale=published` runs it in full. "
                "The replication does not rest on it."
            )
        if empty and count_empty:
            sentences.append(
                f"This run could not estimate {empty:,} of its {len(self._rows):,} quantities, "
                f"which appear as “{NOT_ESTIMABLE}” or as a dash."
            )
        if not sentences:
            return Markdown("<!-- A complete run. -->")
        title = "A reduced extension" if short_extensions else "Empty quantities"
        title = "A reduced run" if short else title
        return Markdown(f'::: {{.callout-warning title="{title}"}}\n{" ".join(sentences)}\n:::')

    def replication(self, most_misses: int | None = None) -> Markdown:
        """Display the verdict on replication, and published against reproduced values.

        Of more than `most_misses` values that do not match, only those furthest out are listed.
        """
        # As text, so that published values keep the digits that were printed.
        path = self.folder / "tables" / "replication.csv"
        comparison = pd.read_csv(path, dtype=str, keep_default_na=False)
        return Markdown(replication_section(comparison, self.provenance, most_misses))

    def _short_arms(self, extension: bool) -> str:
        sizes = {
            name: f"{arm['replicates']:,} of {arm['published_replicates']:,}"
            for name, arm in self.provenance["arms"].items()
            if arm["replicates"] < arm["published_replicates"]
            and arm.get("extension", False) == extension
        }
        if len(sizes) > _MOST_ARMS_NAMED:
            return ", ".join(
                f"{size} in {count} arm{'s' * (count > 1)}"
                for size, count in Counter(sizes.values()).items()
            )
        return ", ".join(f"{size} in the {escape(name)} arm" for name, size in sizes.items())


def _text(value: float | str, digits: int) -> str:
    if isinstance(value, str):
        return value
    return NOT_ESTIMABLE if math.isnan(value) else decimal(value, digits)
