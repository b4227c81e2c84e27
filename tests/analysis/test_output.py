import json
import os
import signal
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from itclab.analysis import output, run
from itclab.analysis.load import prepare
from itclab.cli import app
from itclab.errors import InputError, ToolError

ARMS = pd.DataFrame({"study": "S", "treatment": ["PBO", "=A"], "events": [10, 20], "n": 50})


def analysed(method):
    return run.analyse(prepare({"outcome": "binary", "methods": [method]}, agd=ARMS))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(autouse=True)
def plain_report(monkeypatch):
    def write_report(results, path):
        path.write_text(results.problem.settings.methods[0])

    monkeypatch.setattr(output, "write_report", write_report)


@pytest.fixture
def folder(tmp_path):
    """Earlier results, among a user's own files."""
    output.write(analysed("bridge"), tmp_path)
    for name in ("notes.txt", "tables/mine.csv"):
        (tmp_path / name).write_text("mine")
    return tmp_path


def test_the_folder_holds_the_effects_tables_and_draws(tmp_path):
    output.write(results := analysed("nma"), out := tmp_path / "new" / "folder")
    tables = {f"tables/{name}.csv" for name in results.tables}
    assert (
        set(contents(out))
        == {"report.html", "effects.csv", "files.json", "draws/nma.parquet"} | tables
    )
    effects = pd.read_csv(out / "effects.csv")
    assert set(effects.treatment) == {"PBO", "'=A"}
    assert list(effects.estimate) == pytest.approx(list(results.effects.estimate))
    assert len(pd.read_parquet(out / "draws/nma.parquet")) == len(results.fits["nma"].draws)


def test_a_new_run_replaces_the_earlier_one_and_nothing_else(folder):
    assert "tables/bridge_edges.csv" in contents(folder)
    output.write(analysed("bucher"), folder)
    after = contents(folder)
    assert after["report.html"] == b"bucher"
    assert "tables/bridge_edges.csv" not in after
    assert after["notes.txt"] == after["tables/mine.csv"] == b"mine"


@pytest.mark.parametrize("stop", [KeyboardInterrupt, ToolError])
def test_a_report_that_stops_changes_nothing(folder, monkeypatch, stop):
    def write_report(results, path):
        path.write_text("half")
        raise stop

    before = contents(folder)
    monkeypatch.setattr(output, "write_report", write_report)
    with pytest.raises(stop):
        output.write(analysed("bucher"), folder)
    assert contents(folder) == before


def before_moving_the_report(monkeypatch, folder, action):
    replace, pending = Path.replace, [action]

    def move(source, destination):
        if destination == folder / "report.html" and pending:
            pending.pop()()
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", move)


def test_a_disk_that_fails_halfway_changes_nothing(folder, monkeypatch):
    def fail():
        raise OSError("No space left on device")

    before = contents(folder)
    before_moving_the_report(monkeypatch, folder, fail)
    with pytest.raises(OSError, match="No space"):
        output.write(analysed("bucher"), folder)
    assert contents(folder) == before


def test_an_interrupt_waits_until_the_files_are_in_place(folder, monkeypatch):
    before_moving_the_report(monkeypatch, folder, lambda: os.kill(os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            output.write(analysed("bucher"), folder)
    finally:
        signal.signal(signal.SIGINT, handler)
    after = contents(folder)
    assert after["report.html"] == b"bucher"
    assert set(json.loads(after["files.json"])["files"]) <= set(after)


def test_a_users_table_is_never_overwritten(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/bridge_edges.csv").write_text("mine")
    with pytest.raises(InputError, match=r"bridge_edges\.csv is not from an earlier analysis"):
        output.write(analysed("bridge"), tmp_path)
    assert contents(tmp_path) == {"tables/bridge_edges.csv": b"mine"}


@pytest.mark.parametrize(
    ("mine", "out"),
    [
        ("out", "out"),
        ("out", "out/below"),
        *((name, ".") for name in ("report.html", "effects.csv", "tables", "draws", "files.json")),
    ],
)
def test_an_unusable_folder_is_refused_before_fitting(tmp_path, monkeypatch, mine, out):
    ARMS.to_csv(tmp_path / "agd.csv", index=False)
    (analysis := tmp_path / "a.yaml").write_text("{outcome: binary, agd: agd.csv, methods: nma}")
    (tmp_path / mine).write_text('{"files": ["agd.csv"]}')
    before = contents(tmp_path)
    monkeypatch.setattr(run, "analyse", lambda *_: pytest.fail("it began to fit"))
    result = CliRunner().invoke(app, ["analyse", str(analysis), "--out", str(tmp_path / out)])
    assert result.exit_code == 2
    assert str(tmp_path / mine) in result.stderr
    assert contents(tmp_path) == before
