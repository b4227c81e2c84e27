"""From files of digitised curves to a file of patient rows and its overlay plot."""

from pathlib import Path

from itclab.atomic import atomic
from itclab.data.export import write_csv
from itclab.data.files import read_table
from itclab.errors import InputError
from itclab.methods.reconstruct import reconstruct
from itclab.plots.reconstruction import plot_reconstruction
from itclab.plots.style import use_style


def reconstruct_files(
    curve: Path,
    at_risk: Path,
    out: Path,
    events: int | None = None,
    study: str | None = None,
    treatment: str | None = None,
) -> str:
    """Write the rows to `out` and the plot beside it, and return a summary to print."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"--out must name a .csv file, not {out}")
    plot = out.with_suffix(".png")
    points = read_table(curve, ["study", "treatment", "time", "survival"])
    counts = read_table(at_risk, ["study", "treatment", "time", "at_risk", "total_events"])
    for path in filter(Path.exists, (out, plot)):
        if path.is_dir() or path.samefile(curve) or path.samefile(at_risk):
            raise InputError(f"{path} is an input or a folder; choose another --out")
    result = reconstruct(points, counts, events=events, study=study, treatment=treatment)
    use_style()
    with atomic(out) as partial_rows, atomic(plot) as partial_plot:
        write_csv(result.rows, partial_rows)
        plot_reconstruction(result).savefig(partial_plot)
    lines = [
        f"Study {arm.study}, treatment {arm.treatment}: {arm.patients} patients, {arm.events} "
        f"events\n  largest gaps: {arm.survival_gap:.3f} in survival, {arm.at_risk_gap} at risk"
        for arm in result.summary.itertuples()
    ]
    lines += [f"Note: {note}" for note in result.notes]
    return "\n".join([*lines, f"Wrote {out}. Check the fit in {plot}."])
