"""From files of digitised curves to a file of patient rows and its overlay plot."""

import os
from pathlib import Path

from itclab.analysis.stamp import is_stamped, stamped, vouches_for
from itclab.atomic import move_all_or_none
from itclab.data.export import write_csv
from itclab.data.files import read_table
from itclab.errors import InputError
from itclab.methods.reconstruct import reconstruct
from itclab.plots.fonts import no_font, save_png
from itclab.plots.reconstruction import plot_reconstruction
from itclab.plots.style import use_style
from itclab.scratch import remove_abandoned, scratch


def reconstruct_files(
    curve: Path,
    at_risk: Path,
    out: Path,
    events: int | None = None,
    study: str | None = None,
    treatment: str | None = None,
) -> str:
    """Write the rows to `out` and the plot beside it, and return a summary to print.

    Only what an earlier reconstruction wrote is replaced, and only if it is unchanged.
    """
    remove_abandoned(out.parent)
    if out.suffix.lower() != ".csv":
        raise InputError(f"--out must name a .csv file, not {out}")
    points = read_table(curve, ["study", "treatment", "time", "survival"])
    counts = read_table(at_risk, ["study", "treatment", "time", "at_risk", "total_events"])
    if out.exists() and (out.is_dir() or out.samefile(curve) or out.samefile(at_risk)):
        raise InputError(f"{out} is an input or a folder; choose another --out")
    result = reconstruct(points, counts, events=events, study=study, treatment=treatment)
    use_style()
    out.parent.mkdir(parents=True, exist_ok=True)
    with scratch(out.parent) as staged:
        write_csv(result.rows, rows := staged / "rows.csv")
        undrawn = save_png(plot_reconstruction(result), image := staged / "plot.png")
        image.write_bytes(stamped(image.read_bytes(), rows.read_bytes()))
        plot = _place_for_plot(out, rows.read_bytes())
        old = [(path, staged / f"old{path.suffix}") for path in (out, plot) if path.exists()]
        move_all_or_none([*old, (image, plot), (rows, out)])
    lines = [
        f"Study {arm.study}, treatment {arm.treatment}: {arm.patients} patients, {arm.events} "
        f"events\n  largest gaps: {arm.survival_gap:.3f} in survival, {arm.at_risk_gap} at risk"
        for arm in result.summary.itertuples()
    ]
    lines += [f"Note: {note}" for note in result.notes]
    lines += [f"Note: {no_font(undrawn)}"] if undrawn else []
    return "\n".join([*lines, f"Wrote {out}. Check the fit in {plot}."])


def _place_for_plot(out: Path, rows: bytes) -> Path:
    """Return a name for the plot, and refuse to replace a file of the user's."""
    # The figure that was digitised often has the first of these names.
    names = [out.with_suffix(suffix) for suffix in (".png", ".reconstructed.png")]
    ours = [path for path in names if is_stamped(path)]
    if os.path.lexists(out):
        there = out.read_bytes() if out.is_file() else b""
        if there != rows and not any(vouches_for(plot, there) for plot in ours):
            raise InputError(
                f"{out} is not from an earlier reconstruction, or has been changed since; move it "
                "or choose another --out"
            )
    if not (free := ours + [path for path in names if not os.path.lexists(path)]):
        raise InputError(f"{names[0]} and {names[1]} are both taken; choose another --out")
    return free[0]
