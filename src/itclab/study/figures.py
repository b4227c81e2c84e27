"""Draw and save a study's figures."""

from itclab.atomic import atomic
from itclab.plots.style import use_style
from itclab.study.base import Study
from itclab.study.reader import Reader

PNG_DPI = 220


def draw(study: Study) -> None:
    """Write each figure into figures/, as PNG for the paper and as PDF for a journal."""
    use_style()
    figures = study.script("figures").figures(Reader(study.folder))
    with atomic(study.folder / "figures") as folder:
        folder.mkdir()
        for name, figure in figures.items():
            figure.savefig(folder / f"{name}.png", dpi=PNG_DPI)
            figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
