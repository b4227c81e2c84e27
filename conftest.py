"""The names that the examples in the library's docstrings may use.

They come from the binary example analysis: patients' rows for ASPEN and BIRCH (``ipd``),
published arms for CEDAR and ELM (``agd``), their ``network``, a target population
(``clinic``) and an ML-NMR ``fit`` with class interactions. ``survival_fit`` is the like for
the survival example, whose studies are FIR and HAZEL.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parent
LIBRARY = ROOT / "src" / "itclab"
EXAMPLE = ROOT / "config" / "analyses" / "binary"


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """Import only test files and the library's modules that have examples."""
    if collection_path.suffix != ".py" or collection_path.name.startswith("test_"):
        return None
    in_library = collection_path.is_relative_to(LIBRARY) and "template" not in (
        collection_path.relative_to(LIBRARY).parts
    )
    return None if in_library and b">>>" in collection_path.read_bytes() else True


@pytest.fixture(scope="session")
def example_names() -> dict[str, Any]:
    """Build the names once, and only if an example runs."""
    import matplotlib
    import numpy as np
    import pandas as pd

    import itclab

    matplotlib.use("agg")
    problem = itclab.load(EXAMPLE / "analysis.yaml")
    survival = itclab.load(EXAMPLE.with_name("survival") / "analysis.yaml")
    model, sampler = itclab.Model(interactions="class"), itclab.Sampler(draws=500)
    return {name: getattr(itclab, name) for name in itclab.__all__} | {
        "itclab": itclab,
        "np": np,
        "pd": pd,
        "ipd": pd.read_csv(EXAMPLE / "ipd.csv"),
        "agd": pd.read_csv(EXAMPLE / "agd.csv"),
        "network": problem.network,
        "clinic": problem.targets["clinic"].population,
        "fit": itclab.fit_mlnmr(problem.network, model, sampler, seed=1),
        "survival_fit": itclab.fit_mlnmr(survival.network, model, sampler, seed=1),
    }


@pytest.fixture(autouse=True)
def _prepare_example(request: pytest.FixtureRequest) -> Iterator[None]:
    """Give a docstring's example its names, and the repository as its working directory."""
    if not isinstance(request.node, pytest.DoctestItem):
        yield
        return
    import matplotlib

    request.getfixturevalue("doctest_namespace").update(request.getfixturevalue("example_names"))
    request.getfixturevalue("monkeypatch").chdir(ROOT)
    with matplotlib.rc_context():  # an example's style must not reach the tests after it
        yield
