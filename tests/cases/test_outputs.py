"""What an analysis leaves on the disk: no patient, no path, no scraps, and every user's file."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml
from matplotlib import font_manager
from typer.testing import CliRunner

from itclab.analysis import output
from itclab.analysis.load import load, prepare
from itclab.analysis.run import analyse
from itclab.cli import app
from itclab.data.integration import FINEST_POINTS
from itclab.errors import InputError
from itclab.mlnmr.engines.base import Engine
from itclab.report.compose import compose
from itclab.report.document import Figure
from itclab.resources import REPOSITORY
from itclab.signals import Stopped, tidy_stops
from tests.analysis.test_output import analysed, contents
from tests.analysis.test_report import simple, text_of, trials, warnings_of

CASES, EXAMPLES = Path(__file__).parent, REPOSITORY / "config" / "analyses"
SECRET = "ward_seven"


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def example(name, folder, **changes):
    shutil.copytree(EXAMPLES / name, folder, dirs_exist_ok=True)
    file = folder / "analysis.yaml"
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_bytes()) | changes))
    return file


def planted(folder, **changes):
    """The survival example, where no two patients share a time or an age, and one has no age."""
    rng, ipd = np.random.default_rng(0), pd.read_csv(EXAMPLES / "survival/ipd.csv")
    ipd[["time", "age"]] += rng.uniform(0.01, 0.4, (len(ipd), 2))
    ipd.loc[5, "age"] = np.nan
    ipd["id"] = [f"PT-{i}" for i in range(len(ipd))]
    old = {"age_mean": 120, "age_sd": 5, "severe_mean": 0.5, "baseline": "FIR"}
    settings = {"ipd": str(folder / "ipd.csv"), "missing": "drop", "sampler": {"draws": 200}}
    settings |= {"targets": {"hazel": {"study": "HAZEL"}, "old": old}, "times": []}
    settings |= {"time_unit": "months"}
    file = example("survival", folder, **settings | changes)
    ipd.to_csv(folder / "ipd.csv", index=False)
    return file, ipd


def test_the_output_gives_away_no_patient_and_no_path(tmp_path):
    file, ipd = planted(folder := tmp_path / SECRET)
    out = folder / "out"
    assert command("analyse", file, "--out", out).exit_code == 0
    files = contents(out)
    assert not [name for name, content in files.items() if SECRET.encode() in content]
    assert not [name for name, content in files.items() if b"PT-1" in content]
    values = ipd[["time", "age"]].stack().dropna().to_numpy()
    kept = ipd.dropna()
    ends = [*kept.groupby("treatment").time.max(), kept.age.min(), kept.age.max()]
    for name in (name for name in files if name.endswith(".csv")):
        table = pd.read_csv(out / name)
        numbers = table.select_dtypes("number").to_numpy(float).ravel()
        assert not np.isclose(numbers[:, None], values, rtol=1e-9).any(), name
        assert not [end for end in ends if f"{end:g}".encode() in files[name]], name
    page = re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", files["report.html"].decode())
    assert not set(re.findall(r"[\d.]+\d", page)) & {f"{x:{f}}" for x in ends for f in ("g", ".1f")}
    assert "1 patient of FIR" in page
    assert "RMST in months" in page
    assert "whose values run from about" in page

    weights = pd.read_csv(out / "tables/maic_weights.csv")
    assert (weights.patients.sum(), len(weights) < 40) == (len(kept), True)
    assert pd.read_csv(out / "tables/dropped.csv").patients.tolist() == [1]
    curves = pd.read_csv(out / "tables/observed_survival.csv").query("study == 'FIR'")
    for treatment, rows in curves.groupby("treatment"):
        arm = kept[kept.treatment == treatment].sort_values("time")
        steps = 1 - arm.status / np.arange(len(arm), 0, -1)
        assert np.ptp(np.diff(rows.time)) < 1e-9
        assert rows.at_risk.tolist() == [(arm.time >= t).sum() for t in rows.time]
        assert list(rows.survival) == pytest.approx(
            [steps[arm.time <= t].prod() for t in rows.time]
        )


def test_patients_are_exported_on_request(tmp_path):
    file, ipd = planted(tmp_path, methods=["maic"], export={"patients": True})
    problem, kept = load(file), ipd.dropna()
    tables = analyse(problem).tables
    assert np.isclose(kept.time.to_numpy()[:, None], tables["observed_survival"].time).any(1).all()
    assert tables["dropped"].row.tolist() == [7]
    weights = tables["maic_weights"].merge(kept, on="id")
    assert len(weights) == len(kept)
    target = problem.targets["hazel"].population.summaries["age_mean"]
    assert np.average(weights.age, weights=weights.weight) == pytest.approx(target)


@pytest.fixture
def start(tmp_path):
    """Start the command with temporary files of its own, and wait until it is at a stage."""
    (temporary := tmp_path / "tmp").mkdir()
    started = []

    def run(stage):
        slow = {"method": "nuts", "draws": 20_000, "engine": stage}
        settings = (
            {"methods": ["bucher"]}
            if stage == "report"
            else {"methods": ["mlnmr"], "sampler": slow}
        )
        file = example("survival", tmp_path / f"in{len(started)}", **settings)
        process = psutil.Popen(
            [sys.executable, "-m", "itclab.cli", "analyse", file, "--out", tmp_path / "out"],
            env=os.environ | {"TMPDIR": str(temporary)},
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        while not (children := running(process, "algorithm=hmc")):
            if any(tmp_path.glob("out/.partial-*/*/effects.csv")):
                break
            assert process.poll() is None
            time.sleep(0.02)
        started.extend(children)
        assert stage == "report" or any(temporary.rglob("data.json"))
        return process, children

    yield run
    for process in filter(alive, started):
        process.kill()


def running(process, argument):
    try:
        children = process.children(recursive=True)
        return children if any(argument in child.cmdline() for child in children) else []
    except psutil.NoSuchProcess:
        return []


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot send these signals")
@pytest.mark.parametrize(
    ("name", "stage"), [("SIGTERM", "cmdstan"), ("SIGINT", "cmdstan"), ("SIGHUP", "report")]
)
def test_a_signal_leaves_nothing(start, tmp_path, name, stage):
    process, children = start(stage)
    process.send_signal(stop := signal.Signals[name])
    assert process.wait() == 128 + stop
    assert not list(filter(alive, children))
    assert not [*tmp_path.glob("tmp/*"), *tmp_path.glob("out/*")]


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot suspend a process by a signal")
def test_the_next_run_removes_a_killed_runs_scraps_but_not_a_live_ones(
    start, tmp_path, monkeypatch
):
    def scraps():
        return {*tmp_path.glob("tmp/itclab-*"), *tmp_path.glob("out/.partial-*")}

    def next_run():
        assert command("analyse", tmp_path / "none.yaml", "--out", tmp_path / "out").exit_code == 2

    process, children = start("report")
    process.suspend()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    next_run()
    assert len(scraps()) == 1
    assert any(tmp_path.glob("out/.partial-*/**/effects.csv"))
    for each in filter(alive, [*process.children(recursive=True), *children, process]):
        each.kill()
    process.wait()
    next_run()
    assert not scraps()


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot send this signal")
def test_a_signal_stops_the_embedded_sampler():
    sampler = {"method": "nuts", "engine": "embedded", "draws": 200, "warmup": 100_000}
    settings = {"outcome": "binary", "methods": ["nma"], "sampler": sampler}
    problem = prepare(settings, agd=trials({"A": 30, "P": 20}))

    def terminate_once_sampling(usual):
        while signal.getsignal(signal.SIGINT) == usual:  # the sampler installs its own
            time.sleep(0.005)
        os.kill(os.getpid(), signal.SIGTERM)

    with pytest.raises(Stopped) as stop, tidy_stops():
        usual = signal.getsignal(signal.SIGINT)
        Thread(target=terminate_once_sampling, args=[usual], daemon=True).start()
        analyse(problem)
    assert stop.value.number == signal.SIGTERM


@pytest.fixture
def plain_report(monkeypatch):
    monkeypatch.setattr(output, "write_report", lambda results, path: path.write_text("report"))


@pytest.fixture
def released(tmp_path, plain_report):
    """An output folder of commit 7e9995f, with all but the head of its report cut."""
    return shutil.copytree(CASES / "released/output", tmp_path / "out", copy_function=shutil.copy)


def test_a_released_folder_is_replaced_and_its_patients_go(released):
    assert json.loads((released / "files.json").read_bytes())["format"] == 1
    shutil.copytree(CASES / "released/output", released / ".partial-k1ll3d_0")
    output.write(results := analysed("bucher"), released)
    tables = {f"tables/{name}.csv" for name in results.tables}
    assert set(contents(released)) == {"report.html", "effects.csv", "files.json"} | tables


def test_an_edit_to_a_released_folder_is_kept(released):
    os.utime(released / "effects.csv", (time.time() + 3600,) * 2)
    with pytest.raises(InputError, match=r"effects\.csv has been changed"):
        output.write(analysed("bucher"), released)


@pytest.mark.parametrize("name", ["effects.csv", "tables/bridge_edges.csv"])
def test_an_edited_result_is_kept(tmp_path, plain_report, name):
    output.write(analysed("bridge"), tmp_path)
    (tmp_path / name).write_text("my notes")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="has been changed"):
        output.write(analysed("bucher"), tmp_path)
    assert contents(tmp_path) == before


def test_a_result_that_is_now_an_input_is_kept(tmp_path, plain_report):
    output.write(simple(trials({"A": 30, "P": 20})), tmp_path)
    (file := tmp_path / "a.yaml").write_text(
        "{outcome: binary, agd: tables/arms.csv, methods: nma}"
    )
    result = command("analyse", file, "--out", tmp_path)
    assert result.exit_code == 2
    assert "arms.csv is an input" in result.stderr


@pytest.fixture
def reconstruct(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("curve.csv").write_text("time,survival\n0,1\n2,0.8\n8,0.8\n")
    Path("risk.csv").write_text("time,at_risk\n0,10\n4,8\n")
    files = "curve.csv", "risk.csv", "--out", "os.csv"
    return lambda study: command("reconstruct", *files, "--study", study, "--treatment", "A")


def test_reconstruct_keeps_a_users_figure_and_replaces_its_own_output(reconstruct, tmp_path):
    Path("os.png").write_text("mine")
    assert [reconstruct(study).exit_code for study in ("S", "T")] == [0, 0]
    files = contents(tmp_path)
    assert set(files) == {"curve.csv", "risk.csv", "os.csv", "os.png", "os.reconstructed.png"}
    assert files["os.png"] == b"mine"
    assert set(pd.read_csv("os.csv").study) == {"T"}


@pytest.mark.parametrize("earlier", [False, True])
def test_reconstruct_keeps_a_users_rows(reconstruct, tmp_path, earlier):
    assert not earlier or reconstruct("S").exit_code == 0
    with Path("os.csv").open("a") as rows:
        rows.write("S,A,9,1\n")
    before = contents(tmp_path)
    assert reconstruct("S").exit_code == 2
    assert contents(tmp_path) == before


def test_an_analysis_without_an_estimate_says_why_and_fails(tmp_path, plain_report):
    file = shutil.copytree(CASES / "inputs/no_estimate", tmp_path / "in") / "analysis.yaml"
    file.write_text(file.read_text() + "status_2: left_censored\n")
    result = command("analyse", file, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "The report is" not in result.output
    assert all(f"{method}: study FIR: Cox" in result.stderr for method in ("bucher", "maic", "stc"))


def test_the_checks_announce_themselves_and_spare_the_finest_rule(tmp_path, monkeypatch):
    sizes, steps, densities = [], [], Engine.density

    def counting(engine, draws):
        if engine.data["n_x"] > FINEST_POINTS:
            sizes.append(len(draws))
        return densities(engine, draws)

    monkeypatch.setattr(Engine, "density", counting)
    file = example("survival", tmp_path, methods=["mlnmr"], sampler={"draws": 600})
    assert analyse(load(file), steps.append).tables["integration"].verdict.item() == "accurate"
    assert max(sizes) < 200
    for check in ("hazards", "fit of mlnmr", "curves", "integration", "age's", "severe's"):
        assert any(check in step for step in steps), check


@pytest.mark.parametrize("installed", [False, True])
def test_letters_beyond_the_usual_font_are_drawn_or_mentioned_once(monkeypatch, installed):
    # Matplotlib ships a font with these letters, so the test needs none on the machine.
    label, font = ("\N{SCRIPT SMALL G}", "STIXGeneral") if installed else ("安慰剂", None)
    fonts = [font_manager.findfont(font)] if font else []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: fonts)
    results = simple(trials({"A": 30, label: 20}))
    with warnings.catch_warnings(action="error"):
        page = compose(results)
    assert " ".join(page.warnings).count("No installed font") == (not installed)
    if installed:
        other = compose(simple(trials({"A": 30, "\N{SCRIPT CAPITAL H}": 20})))
        assert page.every(Figure)[-1].png != other.every(Figure)[-1].png


def test_the_bayesian_report_counts_trials_without_events_and_leads_with_its_prior():
    agd = trials({"A": 30, "P": 20}, {"A": 22, "P": 24}, {"A": 0, "P": 0}, {"B": 9, "C": 7})
    settings = {"outcome": "binary", "methods": ["nma"]}
    lines = warnings_of(text_of(analyse(prepare(settings, agd=agd)))).split("\n- ")[1:]
    assert lines[0].startswith("The prior on the heterogeneity")
    assert any(line.startswith("NMA: 1 trial is left out") for line in lines)
