"""The largest inputs that are accepted."""

from collections.abc import Iterator

LIMITS = {"megabytes": 1000, "rows": 2_000_000, "studies": 500, "treatments": 200, "covariates": 30}


def excess(source: str, **counts: int) -> Iterator[str]:
    """Say which of these counts are past their limits."""
    for what, count in counts.items():
        if count > LIMITS[what]:
            yield f"{source} has {count:,} {what}, and the limit is {LIMITS[what]:,}"
