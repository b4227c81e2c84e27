"""From a study's rows to its quantities, tables and provenance."""

import json
import platform
import shutil
import subprocess
from importlib.metadata import distributions, version
from typing import Any

import pandas as pd

from itclab.atomic import atomic
from itclab.markdown import with_index_as_columns
from itclab.study.plan import Study
from itclab.study.published import read_published
from itclab.study.replication import compare
from itclab.study.results import Results


def summarise(study: Study) -> None:
    """Write quantities.csv, tables/ and provenance.json."""
    rows = pd.read_parquet(study.folder / "replicates.parquet")
    results: Results = study.script("summarise").summarise(rows, study.design, study.summary)
    if "replication" in results.tables:
        raise ValueError("the table name replication is kept for the published values")
    for file in study.published:
        results.tables["replication"] = compare(read_published(file), results.quantities)
    with atomic(study.folder / "tables") as folder:
        folder.mkdir()
        for name, table in results.tables.items():
            with_index_as_columns(table).to_csv(folder / f"{name}.csv", index=False)
    quantities = [(key, *quantity) for key, quantity in results.quantities.items()]
    with atomic(study.folder / "quantities.csv") as path:
        pd.DataFrame(quantities, columns=["key", "value", "se"]).to_csv(path, index=False)
    with atomic(study.folder / "provenance.json") as path:
        path.write_text(json.dumps(provenance(study), indent=2) + "\n", encoding="utf-8")


def provenance(study: Study) -> dict[str, Any]:
    """Describe a run: its settings, the size of its arms, and the code and packages used."""
    checked = {"design": study.design, "summary": study.summary}
    return {
        "study": study.name,
        **study.run.model_dump(),
        "fingerprint": study.fingerprint,
        "arms": {
            name: {
                "scenarios": sum(cell.arm == name for cell in study.cells),
                "replicates": arm.replicates.at(study.run.scale),
                "published_replicates": arm.replicates.published,
                "extension": arm.extension,
            }
            for name, arm in study.config.arms.items()
        },
        "config": study.config.model_dump(mode="json")
        | {key: settings.model_dump(mode="json") for key, settings in checked.items()},
        "code": {"version": version("itclab"), "commit": _commit()},
        "python": platform.python_version(),
        "packages": dict(sorted((each.name, each.version) for each in distributions())),
    }


def _commit() -> str | None:
    """Name the commit, with "-dirty" after it if files differ. None outside a repository."""
    if not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
