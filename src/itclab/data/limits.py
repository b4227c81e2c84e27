"""The largest inputs that are accepted."""

from collections.abc import Iterator

LIMITS = {
    "megabytes": 1000,
    "megabytes_unpacked": 500,
    "rows": 2_000_000,
    "columns": 5000,
    "cells": 200_000_000,
    "characters_in_a_line": 1_000_000,
    "sheets": 200,
    "studies": 500,
    "treatments": 200,
    "covariates": 30,
    "moderators": 30,
    "levels": 30,
    "targets": 100,
    "times": 100,
    "cuts": 100,
}


def excess(source: str, **counts: int) -> Iterator[str]:
    """Say which of these counts are past their limits."""
    for what, count in counts.items():
        if count > (limit := LIMITS[what]):
            yield f"{source} has {count:,} {what.replace('_', ' ')}, and the limit is {limit:,}"


def table_excess(source: str, rows: int, columns: int) -> list[str]:
    """Say how a table of this shape is too large."""
    return list(excess(source, rows=rows, columns=columns, cells=rows * columns))
