"""Estimators that are a user's function or command. The examples are those of the docs."""

import re
import shutil
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from itclab.analysis.results import NUMBERS
from itclab.errors import ToolError
from itclab.resources import REPOSITORY
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.estimators import estimate, problems
from itclab.simulation.routes import command
from tests.simulation.estimator_designs import A_B, drawn, usual

DOCS = (REPOSITORY / "docs/estimators.md").read_text("utf-8")
REPLICATES, SEEDS = drawn(usual(), 3), [7, 8, 2**40]


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    sys.modules.pop("mine", None)


def example(language):
    return re.search(rf"```{language}\n(.*?)```", DOCS, re.DOTALL)[1]


def run(**keys):
    estimator = Estimator(**keys)
    assert not list(problems(estimator, usual(), A_B))
    return estimate(estimator, REPLICATES, A_B, SEEDS)


def python(code, **options):
    start = "import sys, os, csv, json; os.chdir(sys.argv[-1]); out = open('estimates.csv', 'w')\n"
    return run(command=[sys.executable, "-S", "-c", f"{start}{code}\nout.close()"], **options)


def assert_bucher(rows):
    found, expected = (
        [[r[k] for k in NUMBERS] for r in own] for own in (rows, run(method="bucher"))
    )
    np.testing.assert_allclose(found, expected, atol=1e-10, equal_nan=False)


@pytest.mark.parametrize("folder", [".", "scripts"])
def test_the_documented_function_gives_buchers_rows(repository, folder):
    (repository / folder).mkdir(exist_ok=True)
    (repository / folder / "mine.py").write_text(example("python"))
    assert_bucher(run(function="mine.estimate"))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="Rscript is not on the path")
def test_the_documented_r_script_gives_buchers_rows(repository):
    (repository / "estimate.R").write_text(example("r"))
    assert_bucher(run(command=["Rscript", "estimate.R"]))


def test_a_function_gets_its_seed_and_options_and_may_decline(repository):
    (repository / "mine.py").write_text(
        "from itclab import FitError\n"
        "def estimate(network, target, seed, shift):\n"
        "    if seed == 8: raise FitError('no luck')\n"
        "    if seed > 8: return {'estimate': float('inf'), 'se': 1}\n"
        "    return {'estimate': seed + shift, 'lower': 6, 'upper': 10, 'where': target.study}\n"
    )
    first, *others = run(function="mine.estimate", shift=1)
    assert (first["estimate"], first["where"], first["failure"]) == (8, "BC", None)
    assert first["se"] == pytest.approx(2 / 1.959964)
    assert [row["failure"] for row in others] == ["no luck", "no finite estimate was given"]


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        ("1 / 0", ZeroDivisionError, "division"),
        ("1.5", ToolError, "must return one row"),
        ("{'estimate': 1}", ToolError, "must give estimate, with se or lower and upper"),
        ("{'estimate': [1, 2], 'se': 1}", ToolError, "should be one number"),
        ("{'estimate': 1, 'se': 1, 'truth': 0}", ToolError, "which the study has already"),
    ],
)
def test_a_broken_function_fails_the_job(repository, result, error, message):
    (repository / "mine.py").write_text(f"def estimate(network, target): return {result}")
    with pytest.raises(error, match=message):
        run(function="mine.estimate")


@pytest.mark.parametrize(
    ("keys", "start"),
    [
        ({"function": "absent.estimate"}, "function: there is no absent.py"),
        ({"function": "mine.other"}, "function: mine has no function other"),
        ({"function": "mine.estimate", "trim": 1}, "function: mine.estimate(network, target, trim"),
        ({"command": ["no-such-estimator"]}, "command: the program no-such-estimator was not"),
        ({"command": [sys.executable, "absent.py"]}, "command: there is no file absent.py"),
    ],
)
def test_what_cannot_be_run_is_found_first(repository, keys, start):
    (repository / "mine.py").write_text("def estimate(network, target): pass")
    (fault,) = problems(Estimator(**keys), usual(), A_B)
    assert fault.startswith(start)


def test_a_command_gets_every_table_and_may_skip_or_decline(monkeypatch):
    monkeypatch.setattr(command, "MOST_REPLICATES", 2)
    rows = python(
        "print('replicate,estimate,se,failure', file=out)\n"
        "for row in reversed(list(csv.DictReader(open('replicates.csv')))):\n"
        "    ipd = csv.DictReader(open('ipd.csv'))\n"
        "    own = [r for r in ipd if r['replicate'] == row['replicate']]\n"
        "    total, se = sum(float(r['x1']) for r in own), json.load(open('options.json'))['se']\n"
        "    why = '' if row['seed'] == '7' else row['target']\n"
        "    if row['seed'] != '8': print(row['replicate'], total, se, why, sep=',', file=out)",
        se=2,
    )
    assert rows[0]["estimate"] == pytest.approx(REPLICATES[0].patients["AC"]["x"][:, 0].sum())
    assert rows[0]["se"] == 2
    assert [row["failure"] for row in rows] == [None, command.NO_ROW, "BC"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("sys.exit('it broke')", "exit status 1\nIts stderr:\nit broke"),
        ("out.close(); os.remove('estimates.csv')", "wrote no estimates.csv"),
        ("print('oh', file=sys.stderr)", "(?s)no CSV table.*Its stderr:\noh"),
        ("out.write('estimate,se\\n1,1')", "no column replicate"),
        ("out.write('replicate,estimate,se\\n0,1,1')", "replicate 0, which it was not given"),
        ("out.write('replicate,estimate,se\\n1,1,1\\n1,2,1')", "more than one row for replicate 1"),
        ("out.write('replicate,estimate,se\\n1,big,1')", "'big' for estimate"),
        ("out.write('replicate,estimate\\n1,1')", "must give estimate, with se"),
    ],
)
def test_a_broken_command_fails_the_job(code, message):
    with pytest.raises(ToolError, match=message):
        python(code)


@pytest.mark.parametrize(
    "keys",
    [{}, {"method": "stc", "function": "a.b"}, {"command": "Rscript a.R"}, {"function": "f"}],
)
def test_an_estimator_is_of_one_kind(keys):
    with pytest.raises(ValidationError):
        Estimator(**keys)
