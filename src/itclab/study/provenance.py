"""What made a study's rows, as each job recorded it, and what made its summaries."""

import json
import os
import platform
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distributions, version
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from itclab.study.base import Study
from itclab.study.fingerprint import digest
from itclab.study.paths import without_paths
from itclab.tools import quarto_version

_KEY = b"itclab.fits"


def fit_record(software: dict[str, Any]) -> str:
    """Describe the code and software with which this process fits."""
    return json.dumps({"code": _code(), **software})


def records_of(schema: pa.Schema) -> list[str]:
    """Give the records that a file of rows carries. Files of version 0.1.0 have none."""
    return (schema.metadata or {}).get(_KEY, b"").decode().splitlines()


def with_records(table: pa.Table, records: Iterable[str]) -> pa.Table:
    """Attach each distinct record to some rows."""
    lines = "\n".join(sorted(set(records)))
    return table.replace_schema_metadata((table.schema.metadata or {}) | {_KEY: lines})


def provenance(study: Study) -> dict[str, Any]:
    """Describe a run: its settings, the size of its arms, and the code and software used."""
    # A YAML study has a cell for each method.
    scenarios = {
        repr(each | {"method": None} if study.in_yaml else each): each["arm"]
        for each in study.labels()
    }
    records = records_of(pq.read_schema(study.folder / "replicates.parquet"))
    return {
        "study": study.name,
        **study.run.model_dump(),
        "fingerprint": study.fingerprint,
        "arms": {
            name: {
                "scenarios": list(scenarios.values()).count(name),
                "replicates": arm.replicates.at(study.run.scale),
                "published_replicates": arm.replicates.published,
                "extension": arm.extension,
            }
            for name, arm in study.config.arms.items()
        },
        "cells": digest(sorted(study.scenarios)),
        **without_paths(study.described()),
        "fits": [json.loads(record) for record in records],
        "code": _code(),
        "python": platform.python_version(),
        "packages": dict(sorted((each.name, each.version) for each in distributions())),
        "quarto": quarto_version(),
    }


@cache
def _code() -> dict[str, str | None]:
    return {"version": version("itclab"), "commit": _commit()}


def _commit() -> str | None:
    """Name the commit, with "-dirty" after it if files differ. None outside a repository."""
    if not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    # Many jobs ask at once, and must not lock the index against the user.
    environment = os.environ | {"GIT_OPTIONAL_LOCKS": "0"}
    run = subprocess.run(command, capture_output=True, text=True, env=environment)
    return run.stdout.strip() or None
