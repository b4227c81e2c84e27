"""One replicate, alone and in this process, for debugging."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from itclab.errors import InputError
from itclab.study.base import Study
from itclab.study.plan import ScriptedStudy, open_study
from itclab.study.replicate import Replicate
from itclab.study.simulate import analyse, generate


def load_replicate(name: str, row: Mapping[str, Any], seed: int | None = None) -> Replicate:
    """Generate one replicate's data, as the workflow does. Run it in the repository's root.

    Parameters
    ----------
    name : str
        The study.
    row : mapping or Series
        A row of replicates.parquet; or ``replicate``, with as many of ``arm`` and the factors
        as single out a scenario, and ``method`` in a study without scripts. Other entries are
        not read.
    seed : int, optional
        That of the run, if it was not the one in config/config.yaml.
    """
    study = open_study(name) if seed is None else open_study(name, seed=seed)
    number = row.get("replicate")
    if isinstance(number, str) or number is None or not number >= 1 or number % 1:
        raise InputError(f"{name}: `replicate` must be a whole number from 1, not {number!r}")
    script, scenario = study.script("replicate"), _scenario(study, row)
    if not isinstance(study, ScriptedStudy):
        return script.draw(name, study.run.seed, scenario, int(number))
    return generate(script, name, study.run.seed, study.design, scenario, int(number))


def rerun(
    name: str, row: Mapping[str, Any], seed: int | None = None
) -> tuple[Replicate, pd.DataFrame]:
    """Give a replicate, with its ``data``, and its rows. Even a script's `FitError` is raised.

    The arguments are those of `load_replicate`. Nothing is stored.
    """
    replicate, study = load_replicate(name, row, seed), open_study(name)
    with study.run.using_engine():
        if study.in_yaml:
            rows = study.script("replicate").analyse(_scenario(study, row), [replicate])
        else:
            (rows,) = analyse(study.script("replicate"), [replicate])
    return replicate, pd.DataFrame(rows)


def _scenario(study: Study, row: Mapping[str, Any]) -> Any:
    cells = [(c.scenario, own) for c, own in zip(study.cells, study.labels(), strict=True)]
    for factor in filter(row.__contains__, cells[0][1]):
        wanted = row[factor].tolist() if hasattr(row[factor], "tolist") else row[factor]
        wanted = None if pd.isna(wanted) is True else wanted
        offered = _levels(cells, factor)
        if not (cells := [cell for cell in cells if cell[1][factor] == wanted]):
            raise InputError(f"{study.name}: {factor} can be {', '.join(offered)}, not {wanted!r}")
    if len(dict(cells)) > 1:
        open_ = [factor for factor in cells[0][1] if len(_levels(cells, factor)) > 1]
        raise InputError(f"{study.name}: several scenarios match; also give {', '.join(open_)}")
    return study.scenarios[cells[0][0]]


def _levels(cells: list[tuple[str, dict[str, Any]]], factor: str) -> list[str]:
    return list(dict.fromkeys(repr(levels[factor]) for _, levels in cells))
