import re
import subprocess
from html import unescape

import pandas as pd
import pytest

from itclab.resources import REPOSITORY

TUTORIAL = (REPOSITORY / "docs" / "tutorial.md").read_text()
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL, flags=re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The tutorial's folder and what its commands print, after every block has been run."""
    top, printed = tmp_path_factory.mktemp("checkout"), ""
    (top / "config").symlink_to(REPOSITORY / "config")
    # The tests are in the environment already.
    (top / "run").write_text('#!/bin/sh\nexec "$@"\n')
    (top / "run").chmod(0o755)
    for language, code in BLOCKS:
        if language == "yaml":
            (top / re.search("Save this as `(.*?)`", TUTORIAL)[1]).write_text(code)
        elif language != "csv":
            command = {"bash": ["bash", "-ec"], "python": ["./run", "python", "-c"]}[language]
            done = subprocess.run([*command, code], cwd=top, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            printed += done.stdout
    return top / "results" / "tutorial", printed


def test_the_tables_and_messages_are_as_shown(followed):
    folder, printed = followed
    headers = [(folder / name).read_text().splitlines()[0] for name in ("ipd.csv", "agd.csv")]
    assert [code.strip() for language, code in BLOCKS if language == "csv"] == headers
    assert "No problems found." in printed


def test_the_report_has_the_sections_that_are_named(followed):
    report = unescape((followed[0] / "out" / "report.html").read_text()).replace("\u2019", "'")
    sections = re.findall(r"^\| (.*?) \|", TUTORIAL, flags=re.MULTILINE)[1:]
    assert sections
    assert [s for s in sections if not re.search(rf"{re.escape(s)}\s*</h\d>", report)] == []


def test_the_command_and_python_agree_on_who_reaches_drug_c(followed):
    command, python = (
        pd.read_csv(followed[0] / f"{x}/effects.csv") for x in ("out", "from_python")
    )
    pd.testing.assert_frame_equal(command, python)
    found = command.query("treatment == 'Drug A' and comparator == 'Drug C' and se > 0")
    reached = found.groupby("target").method.agg(set).to_dict()
    assert reached == {"cedar": {"maic", "stc", "mlnmr"}, "clinic": {"mlnmr"}}
