"""The report of an analysis, section by section."""

from pathlib import Path

import matplotlib as mpl

from itclab.analysis.results import Results
from itclab.plots.fonts import no_font
from itclab.plots.style import use_style
from itclab.report.document import Document
from itclab.report.html import as_html
from itclab.report.sections import (
    absolute,
    bridge,
    classes,
    data,
    effects,
    extrapolation,
    fits,
    gaps,
    heterogeneity,
    inconsistency,
    levels,
    methods,
    modifiers,
    priors,
    provenance,
    quoted,
    reading,
    regression,
    survival,
    trials,
    unanchored,
    weighting,
)

SECTIONS = (
    methods,
    effects,
    levels,
    absolute,
    quoted,
    regression,
    classes,
    heterogeneity,
    trials,
    inconsistency,
    priors,
    unanchored,
    data,
    reading,
    gaps,
    extrapolation,
    modifiers,
    weighting,
    fits,
    survival,
    bridge,
    provenance,
)


def compose(results: Results) -> Document:
    """Write the text and draw the figures of every section that applies."""
    page = Document(results.problem.settings.title, data.outline(results))
    with mpl.rc_context():
        use_style()
        for section in SECTIONS:
            section.add(page, results)
    if page.undrawn:
        page.warn(no_font(page.undrawn))
    return page


def write_report(results: Results, path: str | Path) -> None:
    """Write the report as HTML, which needs no other file and no network.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> results = analyse(prepare({"outcome": "binary", "methods": ["bucher"]}, agd=agd))
    >>> with TemporaryDirectory() as folder:
    ...     write_report(results, path := Path(folder, "report.html"))
    ...     "Drug C" in path.read_text(encoding="utf-8")
    True
    """
    Path(path).write_bytes(as_html(compose(results)).encode())
