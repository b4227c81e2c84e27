"""How the tables were read."""

from itclab.analysis.results import Results
from itclab.report.document import Document


def add(page: Document, results: Results) -> None:
    """Add every choice of sheet, encoding, column, unit and coding."""
    reading = results.problem.reading
    if reading.empty:
        return
    page.heading("How the tables were read", 2)
    for warning in results.problem.warnings:
        page.warn(warning)
    page.table(
        reading,
        "What was chosen, mapped, converted or defaulted.",
        "tables/reading.csv",
        columns={"table": "Table", "file": "File", "topic": "Topic", "reading": "Reading"},
    )
