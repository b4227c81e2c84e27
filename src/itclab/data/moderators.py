"""Features of whole trials, such as their latitude, that may change the effects."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from itclab.data.arms import pooled_moments
from itclab.data.labels import look_alikes
from itclab.data.tables import as_labels, as_numbers, described
from itclab.errors import InputError

if TYPE_CHECKING:
    from itclab.data.network import Network


def moderator_table(
    tables: Mapping[str, pd.DataFrame],
    names: Sequence[str],
    distinct: Sequence[str],
    problems: list[str],
) -> pd.DataFrame:
    """Return each study's value of each moderator: numbers, or else text.

    A value may stand on one of a study's rows or on all, in any table.
    """
    labelled = {key: table for key, table in tables.items() if "study" in table}
    studies = sorted({study for table in labelled.values() for study in as_labels(table.study)})
    columns = {}
    for name in names:
        given = {key: table for key, table in labelled.items() if name in table}
        if not given:
            problems.append(f"moderators has {name}, but no table has that column")
            continue
        cells = pd.concat(
            pd.DataFrame({"study": as_labels(table.study), "value": as_labels(table[name])})
            for table in given.values()
        )
        cells = cells[cells.value != ""].drop_duplicates()
        numbers = as_numbers(cells.value)
        # A stray word among numbers is a slip, and must not turn each number into a category.
        if np.isfinite(numbers).sum() > len(cells) / 2:
            for key, table in given.items():
                wrong = ~np.isfinite(as_numbers(table[name])) & as_labels(table[name]).ne("")
                rule, file = f"{name} must be a number", table.attrs.get("file", key)
                problems += described(file, table, np.flatnonzero(wrong), rule, table[name])
            cells = cells.assign(value=numbers).drop_duplicates()
        else:
            problems += look_alikes(set(cells.value), f"level of {name}", distinct)
        values = cells.groupby("study").value
        problems += [
            f"study {study} has more than one {name} ({', '.join(as_labels(own))}), but a "
            "moderator describes a whole study"
            for study, own in values
            if own.nunique() > 1
        ]
        if lacking := sorted(set(studies) - set(cells.study) - {""}):
            problems.append(
                f"the moderator {name} is missing for study {', '.join(lacking[:8])}"
                + f" and {len(lacking) - 8} more" * (len(lacking) > 8)
                + "; give its value, or leave out the study"
            )
        columns[name] = values.first()
    return pd.DataFrame(columns, pd.Index(studies, name="study"))


def with_trial_means(network: Network, names: Sequence[str]) -> Network:
    """Make a moderator of each trial's mean of the covariates that are among these names."""
    if not (own := [name for name in names if name in network.kinds]):
        return network
    if several := [name for name in own if name not in network.covariates]:
        raise InputError(f"moderators has {', '.join(several)}: a category has no mean in a trial")
    if unknown := sorted(set(network.studies) - set(network.described_studies)):
        raise InputError(f"moderators has {own[0]}, whose mean is unknown in {', '.join(unknown)}")
    means = [pooled_moments(network.arms_of(study))[0] for study in network.studies]
    table = pd.DataFrame(means, network.studies, network.covariates)
    other = copy(network)
    other.moderators = network.moderators.assign(**table[own])
    return other
