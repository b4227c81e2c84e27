"""The ``itclab`` command. Each subcommand imports what it needs, so that help is immediate."""

import io
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from itclab.errors import FitError, InputError, ToolError

app = typer.Typer(
    help="Population-adjusted indirect treatment comparisons.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

AnalysisFile = Annotated[Path, typer.Argument(help="The analysis's YAML file.")]


@contextmanager
def short_messages() -> Iterator[None]:
    """Turn the expected ways of stopping into a message and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a label's letters
    from itclab.signals import Stopped, tidy_stops

    try:
        with tidy_stops():
            yield
    except InputError as error:
        count = len(error.problems)
        print(f"Found {count} problem{'s' * (count != 1)}:", file=sys.stderr)
        print(*(f"- {problem}" for problem in error.problems), sep="\n", file=sys.stderr)
        raise typer.Exit(2) from None
    except BrokenPipeError:
        raise  # typer ends quietly when, say, `head` has read enough
    except (FitError, ToolError, OSError) as error:
        print(f"Stopped: {error}", file=sys.stderr)
        raise typer.Exit(1) from None
    except KeyboardInterrupt as stop:
        print("Interrupted.", file=sys.stderr)
        raise typer.Exit(128 + stop.number if isinstance(stop, Stopped) else 130) from None


@app.command()
def check(analysis: AnalysisFile) -> None:
    """Check an analysis and describe its network, without fitting."""
    with short_messages():
        from itclab.analysis.load import load
        from itclab.analysis.terminal import overview

        print(overview(load(analysis)))


@app.command()
def analyse(
    analysis: AnalysisFile,
    out: Annotated[Path, typer.Option(help="The folder for the report and the tables.")],
) -> None:
    """Run an analysis's methods and write its report."""
    with short_messages():
        from itclab.analysis import output, run
        from itclab.analysis.load import load
        from itclab.analysis.methods import METHODS
        from itclab.analysis.terminal import cautions, findings, show_progress
        from itclab.mlnmr.engines.choice import engine_named
        from itclab.plots.fonts import no_font, undrawable
        from itclab.resources import stan_folder
        from itclab.tools import require_cmdstan

        output.remove_leftovers(out)
        problem = load(analysis)
        output.check_folder(out, problem.files.values())
        if any(METHODS[name].bayesian for name in problem.settings.methods):
            stan_folder()  # which refuses a Stan program from another version
            if engine_named(problem.settings.sampler.engine).name == "cmdstan":
                require_cmdstan()
        for caution in cautions(problem):
            print(caution, file=sys.stderr)
        network = problem.network
        labels = [*network.studies, *network.treatments, *network.covariates, *problem.targets]
        if undrawn := undrawable("".join(labels)):
            print(no_font(undrawn), file=sys.stderr)
        with show_progress() as progress:
            output.write(results := run.analyse(problem, progress), out, progress)
        if results.effects.estimate.isna().all():
            reasons = "".join(f"\n- {reason}" for reason in results.reasons)
            raise FitError(f"no method gave an estimate.{reasons}\nSee {out / 'report.html'}")
        for finding in findings(results):
            print(finding, file=sys.stderr)
        print(f"The report is {out / 'report.html'}")


@app.command()
def reconstruct(
    curve: Annotated[Path, typer.Argument(help="Digitised points: time, survival.")],
    at_risk: Annotated[Path, typer.Argument(help="Numbers at risk: time, at_risk.")],
    out: Annotated[Path, typer.Option(help="The .csv file for the rows. A .png goes beside it.")],
    events: Annotated[int | None, typer.Option(help="A single arm's total of events.")] = None,
    study: Annotated[str | None, typer.Option(help="If there is no study column.")] = None,
    treatment: Annotated[str | None, typer.Option(help="If there is no treatment column.")] = None,
) -> None:
    """Reconstruct patient rows from a digitised Kaplan-Meier curve."""
    with short_messages():
        from itclab.analysis.reconstruction import reconstruct_files

        print(reconstruct_files(curve, at_risk, out, events, study, treatment))


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")],
    empty: Annotated[bool, typer.Option("--empty", help="Leave out our own studies.")] = False,
) -> None:
    """Write a study repository, with the papers and the example analyses."""
    with short_messages():
        from itclab.init import commands, init

        init(folder, empty)
        # Windows' command prompt does not understand single quotes.
        quoted = f'"{folder}"' if os.name == "nt" else shlex.quote(str(folder))
        print(f"Wrote a study repository. Next:\n\ncd {quoted}\n{commands(empty)}", end="")


@app.command()
def new_study(
    name: Annotated[str, typer.Argument(help="Such as weak_overlap.")],
    scripts: Annotated[
        bool, typer.Option("--scripts", help="Give it Python scripts and a manuscript to edit.")
    ] = False,
) -> None:
    """Start a simulation study: one YAML file, ready to run."""
    with short_messages():
        from itclab.study import scaffold

        print(*(f"Wrote {path}" for path in scaffold.new_study(name, scripts)), sep="\n")
        print(f"Build its paper with `snakemake {name}`. docs/new-study.md has the next steps.")


@app.command()
def size(
    study: Annotated[str, typer.Argument(help="A study whose pilot has been run.")],
    mcse: Annotated[
        list[str], typer.Option(help="A wanted error, as in bias=0.005. May be repeated.")
    ],
    scale: Annotated[str, typer.Option(help="The scale at which the pilot ran.")] = "quick",
) -> None:
    """Say how many replicates a Monte Carlo error needs, and their CPU time."""
    with short_messages():
        from itclab.study import sizing

        print(sizing.size(study, mcse, scale))


if __name__ == "__main__":
    app()
