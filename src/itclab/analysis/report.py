"""An analysis as one self-contained page."""

import re
from pathlib import Path

import matplotlib as mpl
import yaml

from itclab.analysis.page import Page, literal
from itclab.analysis.results import Results
from itclab.analysis.sections import (
    bridge,
    data,
    effects,
    extrapolation,
    fits,
    heterogeneity,
    methods,
    modifiers,
    priors,
    provenance,
    reading,
    survival,
    unanchored,
    weighting,
)
from itclab.plots.fonts import no_font
from itclab.plots.style import use_style
from itclab.render import render_page
from itclab.resources import REPOSITORY

MANUSCRIPT = REPOSITORY / "manuscripts" / "analysis.qmd"
SECTIONS = (
    methods,
    effects,
    heterogeneity,
    priors,
    unanchored,
    data,
    reading,
    extrapolation,
    modifiers,
    weighting,
    fits,
    survival,
    bridge,
    provenance,
)


def compose(results: Results) -> Page:
    """Write the text and draw the figures of every section that applies."""
    page = Page()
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
    >>> write_report(analyse(load("analysis.yaml")), "report.html")
    """
    page = compose(results)
    # Quarto runs a title's shortcodes even if they are escaped; an invisible joiner breaks them.
    name = re.sub(r"(?<=\{)(?=<)|(?<=>)(?=\})", "\N{WORD JOINER}", results.problem.settings.title)
    title = {"title": literal(name), "subtitle": literal(data.outline(results))}
    texts = {"body.md": page.markdown, "title.yml": yaml.safe_dump(title)}
    files = {name: text.encode() for name, text in texts.items()} | page.images
    render_page(MANUSCRIPT, files, Path(path))
