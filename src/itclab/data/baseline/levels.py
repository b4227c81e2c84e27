"""The levels of categorical covariates: as our patients have them, and as papers head them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import pandas as pd

from itclab.data.cells import folded
from itclab.data.covariates.base import Covariate
from itclab.data.labels import look_alikes
from itclab.data.limits import excess
from itclab.data.tables import as_labels, as_shares

LEFT_OUT = "other"  # the level that papers leave unnamed, where no patients name it


def with_levels(
    kinds: Mapping[str, Covariate],
    ipd: pd.DataFrame | None,
    papers: Sequence[pd.DataFrame],
    distinct: Collection[str],
    problems: list[str],
) -> dict[str, Covariate]:
    """Give each categorical covariate its levels, unless it has them.

    The commonest is the reference. Numbers keep their order and words go from the commonest down,
    so that no spelling can change a result.
    """
    found = dict(kinds)
    for name, kind in kinds.items():
        if not kind.labelled or kind.summaries:
            continue
        if ipd is not None and name in ipd:
            counts = as_labels(ipd[name]).value_counts().drop("", errors="ignore")
        else:
            counts = _published_shares(name, kinds, papers)
        if too_many := list(excess(f"covariate {name}", levels=len(counts))):
            problems += too_many
            counts = counts.head(1)
        problems += look_alikes(counts.index, f"level of {name}", distinct)
        commonest = counts.sort_index().sort_values(ascending=False, kind="stable").index
        numbers = pd.to_numeric(commonest, errors="coerce")
        ordered = commonest if numbers.isna().any() else commonest[numbers.argsort()]
        found[name] = kind.with_levels(list(ordered) or [LEFT_OUT], next(iter(commonest), LEFT_OUT))
    columns = pd.Index([column for name, kind in found.items() for column in kind.columns(name)])
    problems += [
        f"{column} is both a covariate and a level of one; rename it"
        for column in columns[columns.duplicated()]
    ]
    return found


def share_headers(
    name: str, covariates: Iterable[str], headers: Iterable[str]
) -> Iterator[tuple[str, str]]:
    """Yield each header that gives a share of this covariate, with the level that it names."""
    # A header that fits a longer name too is that covariate's.
    longer = tuple(f"{folded(other)}_" for other in covariates if len(other) > len(name))
    for header in map(str, headers):
        if folded(header).startswith(f"{folded(name)}_") and not folded(header).startswith(longer):
            yield header, header.strip()[len(name) + 1 :]


def known_level(kind: Covariate, level: str) -> str | None:
    """Return the level as the patients spell it, if any has it."""
    return next((own for own in kind.summaries if folded(own) == folded(level)), None)


def no_such_level(name: str, kind: Covariate, level: str) -> str:
    """Say that a paper or target has patients of a level that we lack."""
    return (
        f"none of our patients has {name} {level}, so nothing can be adjusted to it; theirs are "
        f"{', '.join(kind.summaries)}. Check the spelling, or merge levels on both sides"
    )


def _published_shares(
    name: str, covariates: Iterable[str], papers: Sequence[pd.DataFrame]
) -> pd.Series:
    shares = [
        pd.DataFrame(
            {
                folded(level): as_shares(table[header])
                for header, level in share_headers(name, covariates, table)
            }
        )
        for table in papers
    ]
    rows = pd.concat([pd.DataFrame(), *shares]).dropna(how="all")
    means = rows.mean().dropna()
    if rows.notna().all(axis=None) and (left := 1 - rows.sum(axis=1)).max() > 0.02:
        means[LEFT_OUT] = means.get(LEFT_OUT, 0) + left.mean()
    return means.set_axis(means.index.astype(str))
