"""What `import itclab` gives is documented, cheap to import, and prints usefully."""

import inspect
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel

import itclab
from itclab.resources import REPOSITORY

PUBLIC = {name: getattr(itclab, name) for name in itclab.__all__}
ERRORS = [n for n, x in PUBLIC.items() if inspect.isclass(x) and issubclass(x, Exception)]
SETTINGS = [n for n, x in PUBLIC.items() if inspect.isclass(x) and issubclass(x, BaseModel)]
CALLABLES = [name for name in PUBLIC if name not in ERRORS + SETTINGS]
API_PAGE = REPOSITORY / "docs/api.md"


def section(thing, title):
    """The text under one heading of a NumPy-style docstring."""
    parts = re.split(r"\n\n(\w+)\n-{4,}\n", inspect.cleandoc(thing.__doc__))
    return dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "")


def described(thing, title):
    """The names in a section that have a description beneath them."""
    entries = re.findall(r"^(\w[\w, ]*?)(?: :.*)?\n +\S", section(thing, title), re.MULTILINE)
    return {name for entry in entries for name in entry.split(", ")}


@pytest.mark.parametrize("name", CALLABLES)
def test_every_parameter_is_described(name):
    assert described(PUBLIC[name], "Parameters") == set(inspect.signature(PUBLIC[name]).parameters)


@pytest.mark.parametrize("name", CALLABLES)
def test_every_function_says_what_it_returns_and_has_an_example_that_runs(name):
    thing = PUBLIC[name]
    example = section(thing, "Examples")
    assert re.search(r"^[>.]{3} .*\n(?!>>>|\.\.\.) *\S", example, re.MULTILINE), (
        "no output is checked"
    )
    assert "+SKIP" not in example
    if inspect.isfunction(thing) and inspect.signature(thing).return_annotation is not None:
        assert section(thing, "Returns")


@pytest.mark.parametrize("name", SETTINGS)
def test_every_setting_is_described(name):
    assert described(PUBLIC[name], "Attributes") == set(PUBLIC[name].model_fields)


@pytest.mark.parametrize("name", ERRORS)
def test_every_attribute_of_an_error_is_described(name):
    assert PUBLIC[name].__doc__
    assert described(PUBLIC[name], "Attributes") == set(vars(PUBLIC[name]("a fault")))


def test_importing_the_package_imports_neither_numpy_nor_pandas():
    code = "import sys, itclab; print(sorted({'numpy', 'pandas'} & set(sys.modules)))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"


def test_the_api_page_lists_every_name():
    listed = set(re.findall(r"`(\w+)", API_PAGE.read_text(encoding="utf-8")))
    assert not set(PUBLIC) - listed


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")  # as for any whole arm left out
def test_the_api_pages_examples_run(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", API_PAGE.read_text(encoding="utf-8"), re.S):
        exec(block, names)
    assert (names["effects"].estimate > 0).tolist() == [True] * 3
    assert set(names["comparison"].index) == {"class", "independent"}
    assert set(names["results"].effects.method) == {"bucher", "maic", "stc", "nma", "mlnmr"}


@pytest.fixture(scope="module")
def marked_up():
    """A fit whose labels are HTML, and whose first patient has an age like no other."""
    rng = np.random.default_rng(1)
    ipd = pd.DataFrame({"study": "<b>S</b>", "treatment": ["<script>", "P&Q"] * 50})
    ipd = ipd.assign(outcome=rng.integers(2, size=100), age=[77.125, *rng.normal(60, 8, 99)])
    network = itclab.Network("binary", ipd=ipd, covariates={"age": "normal"})
    return itclab.fit_mlnmr(network, sampler=itclab.Sampler(draws=200), seed=1)


def test_a_notebook_shows_labels_as_typed_and_no_patient(marked_up):
    for thing in (marked_up, marked_up.network):
        html = thing._repr_html_()
        assert "&lt;script&gt;, P&amp;Q" in html and "&lt;b&gt;S" in html
        assert "<script>" not in html and "<b>" not in html
        assert "77.1" not in html + repr(thing)
    assert "77.1" not in repr(marked_up.network.population("<b>S</b>"))
    assert repr(itclab.Population.from_rows(pd.DataFrame({"age": [77.125]}))).endswith("(rows=1)")


def test_a_fit_prints_its_model_and_any_failed_check(marked_up):
    assert "logit link, fixed effects, independent interactions with age" in repr(marked_up)
    diverged = replace(marked_up.diagnostics, sampler="nuts", divergences=7)
    printed = repr(replace(marked_up, diagnostics=diverged))
    assert "failed (NUTS" in printed and "7 transitions diverged" in printed


def test_a_large_network_prints_briefly_and_says_if_it_is_disconnected():
    arms = pd.DataFrame({"study": np.repeat([f"S{i}" for i in range(20)], 2), "n": 50})
    arms = arms.assign(treatment=[f"T{i}" for i in range(40)], events=10)
    printed = repr(itclab.Network("binary", agd=arms))
    assert "and 32 more" in printed and "20 sub-networks" in printed
    assert len(printed) < 300


def test_ranks_print_why_a_treatment_is_left_out():
    problem = itclab.load(REPOSITORY / "config/analyses/binary/analysis.yaml")
    fit = itclab.fit_mlnmr(problem.network, itclab.Model(treatment_effects="fixed"), seed=1)
    printed = repr(itclab.ranks(fit, problem.targets["clinic"].population, "higher"))
    assert printed.startswith("Ranks of conditional effects")
    assert "Drug C is not ranked: against Placebo" in printed
