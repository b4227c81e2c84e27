"""A `Document` as one HTML page, which needs no other file and no network."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from itclab.report.document import Document, Heading


def as_html(document: Document) -> str:
    """Return the page. Every text is escaped, so a label cannot become markup."""
    templates = Environment(
        loader=PackageLoader("itclab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    # A heading's place is its anchor, since two headings may have the same words.
    headings = {i: block for i, block in enumerate(document.blocks) if isinstance(block, Heading)}
    return templates.get_template("page.html").render(document=document, headings=headings)
