import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from itclab.analysis.describe import describe
from itclab.analysis.load import load, prepare
from itclab.cli import app
from itclab.errors import InputError, ToolError

IPD = "study,treatment,outcome,age,male\n" + "".join(
    f"01,{arm},{i % 3 == 0:d},{50 + i},{i % 2}\n" for arm in ("NO", "1") for i in range(25)
)
AGD = """study,treatment,events,n,age_mean,age_sd,male_mean
NA,NO,10,30,60,5,0.5
NA,Len+Dex,12,30,60,5,0.5
"""
SETTINGS = {
    "outcome": "binary",
    "ipd": "ipd.csv",
    "agd": "agd.csv",
    "covariates": "{age: normal, male: bernoulli}",
    "targets": "{2024: {study: NA}}",
    "methods": "[maic, mlnmr]",
}


@pytest.fixture
def analysis(tmp_path):
    def write(patients=IPD, arms=AGD, **changes):
        (tmp_path / "ipd.csv").write_text(patients, encoding="utf-8")
        (tmp_path / "agd.csv").write_text(arms, encoding="utf-8")
        lines = [f"{key}: {value}\n" for key, value in (SETTINGS | changes).items() if value]
        (tmp_path / "a.yaml").write_text("".join(lines))
        return tmp_path / "a.yaml"

    return write


def itclab(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.parametrize("reference", ["1", "NO", "Len+Dex"])
def test_labels_stay_text(analysis, reference):
    problem = load(analysis(reference=reference, targets="{2024: {study: 01}}"))
    assert problem.reference == reference
    assert problem.network.studies == ("01", "NA")
    assert problem.targets["2024"].baseline == "01"


def test_an_accent_is_one_letter_however_it_is_encoded_and_prints_anywhere(analysis):
    path = analysis(IPD.replace("NO", "\u00e9"), AGD.replace("NO", "e\u0301"))
    assert load(path).network.subnetworks == [("1", "Len+Dex", "é")]
    assert CliRunner(charset="ascii").invoke(app, ["check", str(path)]).exit_code == 0


def test_the_reference_defaults_to_the_inactive_treatment_then_the_anchor(analysis):
    assert load(analysis()).reference == "NO"
    assert load(analysis(components="{inactive: 1}", methods="bridge")).reference == "1"


def test_files_frames_and_renamed_columns_agree(analysis):
    path = analysis()
    problem = load(path)
    frames = {
        key: pd.read_csv(file, dtype=str, keep_default_na=False).rename(columns=str.upper)[::-1]
        for key, file in problem.files.items()
    }
    renamed = analysis(
        IPD.replace("age", "Years").replace("treatment", "trt"),
        AGD.replace("age", "years").replace("events", "r"),
        columns="{age: years, treatment: TRT, events: r}",
    )
    for other in prepare(problem.settings, **frames), load(renamed):
        for key in "arms", "balance":
            pd.testing.assert_frame_equal(describe(other)[key], describe(problem)[key])


def test_the_description(analysis):
    arms, balance, _ = describe(load(analysis())).values()
    assert list(zip(arms.n, arms.events, strict=True)) == [(25, 9), (25, 9), (30, 10), (30, 12)]
    age = balance[balance.covariate == "age"].set_index("population")
    centre = (50 * 62 + 60 * 60) / 110
    sd = np.sqrt((50 * (52 + 62**2) + 60 * (25 + 60**2)) / 110 - centre**2)
    assert list(age.standardised_difference) == pytest.approx(
        (np.array([62, 60, 60]) - centre) / sd
    )


def test_missing_covariates_are_dropped_only_on_request(analysis):
    patients = IPD.replace("01,NO,0,51,1", "01,NO,0,,NA")
    with pytest.raises(InputError, match=r"(?s)ipd.csv, row 3 \(study 01.*age.*missing: drop"):
        load(analysis(patients))
    problem = load(analysis(patients, missing="drop"))
    assert problem.dropped.to_numpy().tolist() == [["ipd.csv", 3, "01", "NO", "age, male"]]
    assert len(problem.network.ipd) == 49
    with pytest.raises(InputError, match="would lose the arm"):
        load(analysis(IPD + "01,X,1,,1\n", missing="drop"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arms": AGD.replace("10,30", "31,30")}, r"row 2 \(study NA, treatment NO\): events can"),
        ({"arms": AGD.replace("10,30", "12.5,30")}, "whole number.*but is 12.5"),
        ({"arms": AGD.replace("0.5", "54")}, "looks like a percentage"),
        ({"arms": AGD.replace("NA,NO", "X,NO")}, "study X has only one arm"),
        ({"arms": AGD.replace("NA,NO", "NA,no")}, "(?s)differ only in case.*in pieces"),
        ({"agd": "absent.csv"}, "absent.csv cannot be read"),
        ({"refrence": "NO"}, "did you mean reference"),
        ({"reference": "no"}, "unknown treatment; did you mean NO"),
        ({"link": "log"}, "needs the link logit"),
        ({"targets": "{t: {study: 1}}"}, "targets.t.study is 1: unknown study"),
        ({"targets": "{t: {study: NA, baseline: X}}"}, "baseline is X: unknown study"),
        ({"targets": "{t: {study: NA, age_mean: 3}}"}, "not both"),
        ({"targets": "{t: {age_men: 60}}"}, "(?s)did you mean age_mean.*number for male_mean"),
        ({"arms": AGD.replace("60,5", "80,5")}, "no MAIC weights exist.*age"),
        ({"targets": None, "covariates": None}, "(?s)covariates: .*required.*targets: .*required"),
        ({"interactions": "class"}, "need a class column"),
        ({"times": 12}, "survival outcome only"),
        ({"columns": "{outcome: pasi}"}, "columns.outcome is pasi: unknown column"),
        ({"columns": "{event: r}"}, "did you mean events"),
        ({"columns": "{events: n}"}, "cannot be both events and n"),
        ({"covariates": {f"x{i}": "normal" for i in range(31)}}, "the limit is 30"),
        ({"arms": AGD + "".join(f"S{i},NO,1,2,3,4,1\n" for i in range(500))}, "limit is 500"),
    ],
)
def test_refusals(analysis, changes, message):
    with pytest.raises(InputError, match=message):
        load(analysis(**changes))


def test_times_must_lie_within_the_donors_follow_up():
    ipd = pd.DataFrame({"study": 1, "treatment": [1, 2], "time": [5, 9], "status": 1})
    settings = {"outcome": "survival", "methods": "nma", "targets": {"t": {"study": 1}}}
    assert prepare(settings | {"times": 9, "baseline": "exponential"}, ipd=ipd).settings.times
    with pytest.raises(InputError, match="10 is beyond the follow-up of study 1"):
        prepare(settings | {"times": [3, 10]}, ipd=ipd)


@pytest.mark.parametrize("command", ["check", "analyse"])
def test_a_refusal_lists_the_problems_of_every_file(analysis, tmp_path, command):
    path = analysis(IPD.replace(",51,", ",old,"), AGD + "NA,X\n", link="log")
    result = itclab(command, path, *(["--out", tmp_path / "out"] * (command == "analyse")))
    assert result.exit_code == 2
    for part in ("ipd.csv, row 3", "but is old", "agd.csv, row 4", "a.yaml: link"):
        assert part in result.stderr
    assert not (tmp_path / "out").exists()


def test_check_warns_of_a_network_in_pieces(analysis):
    assert "WARNING" not in itclab("check", analysis()).stdout
    result = itclab("check", analysis(arms=AGD.replace("NA,NO", "NA,[b]"), methods="bridge"))
    assert result.exit_code == 0
    assert "WARNING: the network is in 2 pieces" in result.stdout
    assert "Len+Dex, [b]" in result.stdout


@pytest.mark.parametrize(
    ("stop", "status", "message"),
    [
        (None, 0, "report.html"),
        (KeyboardInterrupt(), 130, "Interrupted."),
        (ToolError("no Quarto"), 1, "Stopped: no Quarto"),
        (OSError(28, "No space left"), 1, "No space left"),
    ],
)
def test_how_analyse_ends(analysis, tmp_path, monkeypatch, stop, status, message):
    def write(results, folder, progress):
        if stop:
            raise stop

    def analyse(problem, progress):
        progress("Fitting [b]")
        return SimpleNamespace(tables={}, effects=pd.DataFrame({"estimate": [0.5]}))

    monkeypatch.setattr("itclab.analysis.run.analyse", analyse)
    monkeypatch.setattr("itclab.analysis.output.write", write)
    result = itclab("analyse", analysis(), "--out", tmp_path / "out")
    assert result.exit_code == status
    assert "Fitting [b]\n" in result.output
    assert message in result.output


def test_help_needs_no_numerical_library():
    code = "import sys, itclab.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
