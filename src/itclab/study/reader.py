"""A study's finished results, for its figures and its paper."""

import csv
import difflib
import json
import math
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from itclab.study.keys import quantity_key, sorted_key, split_key

_NUMBER = re.compile(r"-?(inf|\d+(\.\d+)?(e[+-]?\d+)?)")


class Reader:
    """The quantities, tables and provenance in ``results/<scale>/<study>``.

    An absent quantity is a KeyError, so that a mistyped key fails the build. One that the run
    could not estimate is NaN. Factors may be given in any order.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        with (self.folder / "quantities.csv").open(newline="", encoding="utf-8") as file:
            self._rows = {sorted_key(row["key"]): row for row in csv.DictReader(file)}

    def value(self, name: str, /, **factors: Any) -> Any:
        """Give a quantity: a number, text, or NaN if it is empty."""
        return _parse(self._row(name, factors)["value"])

    def se(self, name: str, /, **factors: Any) -> float:
        """Give a quantity's Monte Carlo standard error, or NaN if it has none."""
        return float(self._row(name, factors)["se"] or math.nan)

    def frame(self, name: str) -> pd.DataFrame:
        """Give every row of a quantity: a column for each factor, then ``value`` and ``se``.

        A factor is NaN in the rows whose keys omit it.
        """
        rows = [row for key, row in self._rows.items() if key.partition("[")[0] == name]
        if not rows:
            raise self._absent(name)
        levels = [split_key(row["key"])[1] for row in rows]
        return pd.DataFrame(
            [{factor: _parse(level) for factor, level in row.items()} for row in levels]
        ).assign(
            value=[_parse(row["value"]) for row in rows],
            se=[float(row["se"] or math.nan) for row in rows],
        )

    def table(self, name: str) -> pd.DataFrame:
        """Give ``tables/<name>.csv``. Only empty cells are missing: "None" and "NA" are text."""
        path = self.folder / "tables" / f"{name}.csv"
        return pd.read_csv(path, keep_default_na=False, na_values=[""])

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The content of ``provenance.json``."""
        return json.loads((self.folder / "provenance.json").read_text(encoding="utf-8"))

    def _row(self, name: str, factors: dict[str, Any]) -> dict[str, str]:
        key = quantity_key(name, factors)
        if (row := self._rows.get(sorted_key(key))) is None:
            raise self._absent(key)
        return row

    def _absent(self, key: str) -> KeyError:
        keys = [row["key"] for row in self._rows.values()]
        nearest = "".join(f"; the nearest is {k}" for k in difflib.get_close_matches(key, keys, 1))
        return KeyError(f"quantities.csv has no {key}{nearest}")


def _parse(text: str) -> float | str:
    if text.removeprefix("-").isdecimal():
        return int(text)
    return float(text) if _NUMBER.fullmatch(text) else text or math.nan
