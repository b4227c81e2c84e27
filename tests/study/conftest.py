import sys

import pytest

from tests.toy.repository import make_repository


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Work inside a repository that holds the toy study."""
    monkeypatch.chdir(make_repository(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for study in ("means", "other"):
        for module in [name for name in sys.modules if name.startswith(f"scripts.{study}")]:
            del sys.modules[module]
        vars(sys.modules.get("scripts", sys)).pop(study, None)
