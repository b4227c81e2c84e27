"""From a study's rows to its quantities, tables and provenance."""

import json

import pandas as pd

from itclab.atomic import atomic
from itclab.markdown import with_index_as_columns
from itclab.study.base import Study
from itclab.study.provenance import provenance
from itclab.study.published import read_published
from itclab.study.replication import compare
from itclab.study.results import Results


def summarise(study: Study) -> None:
    """Write quantities.csv, tables/ and provenance.json."""
    rows = pd.read_parquet(study.folder / "replicates.parquet")
    results: Results = study.summarised(rows)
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
