"""Planning, storing and rerunning a study that is one YAML file, without Snakemake."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from itclab.analysis.methods import METHODS
from itclab.errors import InputError
from itclab.study import progress
from itclab.study.config import read_run
from itclab.study.in_yaml import checks
from itclab.study.in_yaml.method_code import BAYESIAN
from itclab.study.plan import open_study, read_studies
from itclab.study.reader import Reader
from itclab.study.recovery import forget_rows
from itclab.study.rerun import rerun
from itclab.study.scaffold import new_study
from itclab.study.sizing import size
from itclab.study.store import aggregate, run_job
from itclab.study.summary import summarise
from tests.toy.repository import append, edit, write

YAML = "config/small.yaml"
STUDY = """\
arms:
  main:
    data: {size: [40, 80], shift: 0.5}
    replicates: {quick: 3, published: 5, extended: 1000}
simulate:
  outcome: continuous
  covariates: {x: normal}
  treatments:
    C: {}
    A: {effect: 1, modifiers: {x: 2}}
    B: {effect: 0.25}
  trials:
    AC: {data: ipd, n: $size, allocation: {A: 1, C: 1}}
    BC: {data: agd, n: 50, allocation: {B: 1, C: 1}, means: $shift}
estimand: {treatment: A, comparator: B, target: BC}
methods:
  Weighted: {method: maic}
  Bucher: {method: bucher}
"""


@pytest.fixture(autouse=True)
def small(toy):
    write(YAML, STUDY)


@pytest.fixture
def build(capsys):
    def run(**keys):
        """Give the rows, and how many of them had to be computed."""
        study = open_study("small", **keys)
        checks.check(study)
        for job in study.jobs:
            run_job(study, job)
        aggregate(study)
        computed = sum(map(int, re.findall(r"(\d+) computed", capsys.readouterr().out)))
        return pd.read_parquet(study.folder / "replicates.parquet"), computed

    return run


def add_arm(text):
    edit(YAML, "simulate:\n", f"  other: {{replicates: 2, {text}}}\nsimulate:\n")


def jobs_by_method():
    study, jobs = open_study("small"), {}
    for name, blocks in study.jobs.items():
        (method,) = {study.scenarios[block.scenario].method for block in blocks}
        jobs.setdefault(method, set()).add(name)
    return jobs


def test_rows_keep_the_users_order_and_do_not_depend_on_job_size(build):
    rows, computed = build()
    assert computed == 12
    assert list(rows)[:5] == ["arm", "size", "shift", "method", "truth"]
    assert rows.method.tolist() == (["Weighted"] * 3 + ["Bucher"] * 3) * 2
    assert rows.truth.tolist() == pytest.approx([1 + 2 * 0.5 - 0.25] * 12)
    shutil.rmtree("results")
    assert_frame_equal(build(replicates_per_job=2)[0], rows, atol=1e-9, rtol=0)


def test_scales_share_their_replicates_unless_the_fits_are_forced(build):
    quick, _ = build()
    published, computed = build(scale="published")
    assert computed == 4 * 2
    assert_frame_equal(published.query("replicate <= 3").reset_index(drop=True), quick)
    shutil.rmtree("results/quick")
    assert build()[1] == 0
    forget_rows(open_study("small"))
    assert build()[1] == 12
    assert build(scale="published")[1] == 0


def test_a_new_level_or_arm_computes_only_its_own_rows_and_truths(build, monkeypatch):
    build()
    asked, true_value = [], checks.true_value
    monkeypatch.setattr(checks, "true_value", lambda *a: asked.append(a) or true_value(*a))
    edit(YAML, "[40, 80]", "[20, 40.0, 80]")
    edit(YAML, "{method: bucher}", "{method: bucher, replicates: {quick: 2}}")
    assert (build()[1], len(asked)) == (3 + 2, 1)
    add_arm(
        "data: {size: 40, slope: {none: 0, steep: {x: 4}}}, methods: [Bucher], "
        "simulate: {treatments: {A: {modifiers: $slope}}, trials: {BC: {means: 1}}}"
    )
    rows, computed = build()
    assert (computed, len(asked)) == (4, 3)
    other = rows[rows.arm == "other"]
    assert other.groupby("slope").truth.first().to_dict() == pytest.approx(
        {"none": 0.75, "steep": 4.75}
    )
    assert other["shift"].isna().all()
    assert rows.slope[rows.arm == "main"].isna().all()


def test_null_removes_a_key_and_unlike_levels_become_text():
    add_arm("data: {size: 40, shift: [[1]]}, simulate: {treatments: {A: {modifiers: null}}}")
    *main, other = open_study("small").designs
    assert (other.simulate.treatments["A"].effect, other.simulate.treatments["A"].modifiers) == (
        1,
        0,
    )
    assert (main[0].levels, other.levels) == (
        {"size": 40, "shift": "0.5"},
        {"size": 40, "shift": "(1)"},
    )


def test_a_method_is_run_once_for_analysis_levels_that_it_does_not_use(build):
    edit(YAML, "    replicates:", "    analysis: {moments: [[mean], [mean, sd]]}\n    replicates:")
    edit(YAML, "{method: maic}", "{method: maic, match: {x: $moments}}")
    rows, computed = build()
    assert (len(rows), computed) == (24, 18)
    distinct = rows.groupby(["method", "size", "replicate"]).estimate.nunique()
    assert (set(distinct["Bucher"]), set(distinct["Weighted"])) == ({1}, {2})


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        (YAML, "arms:", "title: T\naims: A\nnotes: [N]\ncriteria: {most_bias: 1}\narms:", set()),
        (YAML, "  Bucher: {method: bucher}\n", "", set()),
        (YAML, "Weighted:", "Renamed:", {"Renamed"}),
        (YAML, "{method: maic}", "{method: maic, match: {x: [mean]}}", {"Weighted"}),
        ("scripts/own/mine.py", "# Mine", "# Ours", set()),
        ("scripts/own/helper.py", "1", "2", {"Mine"}),
        ("scripts/own/run.sh", "echo", "printf", {"Shell"}),
        ("scripts/own/more.sh", "1", "2", {"Shell"}),
        ("version.txt", "1.0", "2.0", {"Shell"}),
        ("stan/mlnmr.stan", "parameters", "parameters ", {"Bayes"}),
    ],
)
def test_an_edit_reruns_only_the_method_that_it_touches(file, old, new, changed):
    write("scripts/own/mine.py", "# Mine\nfrom own import helper\n")
    write("scripts/own/helper.py", "ONE = 1\n")
    write("scripts/own/run.sh", "echo\n. scripts/own/more.sh\n")
    write("scripts/own/more.sh", "one=1\n")
    write("version.txt", "1.0")
    append(
        YAML,
        "  Mine: {function: own.mine.estimate}\n  Bayes: {method: nma}\n"
        "  Shell: {command: [bash, scripts/own/run.sh], programs: {own: cat version.txt}}\n",
    )
    before = jobs_by_method()
    edit(file, old, new)
    assert {name for name, jobs in jobs_by_method().items() if jobs != before.get(name)} == changed


def test_only_bayesian_methods_on_cmdstan_wait_for_the_compiler():
    assert set(BAYESIAN) == {name for name, method in METHODS.items() if method.bayesian}
    append(YAML, "  Stan: {method: nma}\n  Inside: {method: nma, sampler: {engine: embedded}}\n")
    append(YAML, "  Mine: {function: mine.estimate}\n")
    write("mine.py", "import itclab.simulation.estimators\n")
    study = open_study("small", scale="extended")
    assert {s.method for key, s in study.scenarios.items() if study.fit_code(key).compiled} == {
        "Stan"
    }
    assert len(study.jobs) == 1 + 1 + 10 + 10 + 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n: $size", "n: $sise", r"simulate.trials.AC.n: \$sise .*did you mean size\? \(line 13\)"),
        ("means: $shift", "means: 2*$shift", r"data.shift: nothing uses this factor.*\(line 3\)"),
        ("shift", "method", r"cannot be called method.*\(line 3\)"),
        ("[40, 80]", "[40, 40.0]", r"listed twice.*\(line 3\)"),
        ("[40, 80]", "[40, -1]", r"AC.n: .*not -1 \(line 13\), in arm main at size=-1$"),
        ("data: {size", "analysis: {size", r"\$size shapes the data.*\(line 13\)"),
        ("effect: 0.25", "efect: 0.25", r"did you mean effect\? \(line 11\)$"),
        ("{x: 2}", "{z: 2}", r"simulate.treatments.A.modifiers.*\(line 10\)$"),
        ("target: BC", "target: CD", r"estimand.target.*\(line 15\)$"),
        ("{method: bucher}", "{}", r"methods.Bucher: give exactly one.*\(line 18\)$"),
        ("Bucher:", "a;b:", r"results' keys.*\(line 18\)$"),
        ("    repl", "    methods: [Bucher, Wieghted]\n    repl", r"mean Weighted\? \(line 4\)"),
        ("    repl", "    simulate: {intercept: a}\n    repl", r"main.simulate.intercept.*line 4"),
        ("    repl", "    simulate: {intercep: null}\n    repl", r"no such key \(line 4\)"),
        ("simulate:", "simulat:", r"did you mean simulate\? \(line 5\)"),
    ],
)
def test_an_error_has_its_line_and_is_told_once(old, new, message):
    edit(YAML, old, new)
    with pytest.raises(InputError) as caught:
        open_study("small")
    assert sum(bool(re.search(message, each)) for each in caught.value.problems) == 1, caught.value


def test_a_method_that_cannot_run_is_refused_with_its_line():
    edit(YAML, "{method: maic}", "{method: maic, match: {age: [mean]}}")
    with pytest.raises(InputError, match=r"methods.Weighted.*age.*\(line 17\)"):
        checks.check(study := open_study("small"))
    assert not study.checked_file.exists()


def test_a_scripted_study_does_not_depend_on_the_generator():
    assert not [name for name in open_study("means").sources.code if ".simulation" in name]


def test_an_error_in_a_scripted_study_has_its_line():
    edit("config/means.yaml", "tolerance:", "tolerence:")
    with pytest.raises(InputError, match=r"did you mean tolerance\? \(line 9\)"):
        open_study("means")


def test_a_manuscript_of_its_own_replaces_the_shared_one_and_is_checked():
    assert open_study("small").manuscript.parts[-2:] == ("standard", "paper.qmd")
    own = write("manuscripts/small.qmd", "```{python}\npaper = Paper()\npaper.number('bais')\n```")
    assert open_study("small").manuscript == own
    with pytest.raises(InputError, match=r"small\.qmd, line 3"):
        read_studies(read_run({}))


def test_a_pilot_can_be_sized_followed_and_rerun(build):
    rows, _ = build()
    summarise(study := open_study("small"))
    results = Reader(study.folder)
    assert results.provenance["config"]["simulate"]["trials"]["AC"]["n"] == "$size"
    assert (
        results.provenance["arms"]["main"]["scenarios"] == len(results.provenance["designs"]) == 2
    )
    assert progress.stored(study) == (12, 12)
    wish = f"bias={results.frame('bias').se.max() / 10}"
    assert "Arm main: 300 replicates" in size("small", [wish])
    assert rerun("small", rows.iloc[-1])[1].estimate.item() == pytest.approx(rows.estimate.iloc[-1])
    edit(YAML, "n: 50", "n: 60")
    with pytest.raises(InputError, match="has changed"):
        size("small", [wish])


def test_a_new_study_is_one_sound_file_that_is_planned_without_numpy():
    assert new_study("draft") == [Path("config/draft.yaml")]
    checks.check(open_study("draft"))
    script = (
        "import sys; from itclab.study import config, plan;"
        "study = plan.read_studies(config.read_run({}))['draft']; study.jobs; study.checked_file;"
        "print({'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
