import subprocess
import sys
from pathlib import Path

import pytest

from itclab.errors import InputError
from itclab.study.fingerprint import code_digests, import_closure
from tests.toy.repository import append

pytestmark = pytest.mark.usefixtures("toy")


def test_the_closure_is_what_python_imports():
    append("scripts/means/estimators.py", "from . import summarise\nimport itclab.study.store\n")
    script = "import sys, scripts.means.replicate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    ours = {name for name in loaded if name.split(".")[0] in ("itclab", "scripts")}
    assert set(import_closure("scripts.means.replicate")) == ours - {"scripts", "scripts.means"}


def test_modules_that_import_each_other_are_each_found_once():
    Path("scripts/means/a.py").write_text("try:\n    from .b import f\nfinally:\n    pass\n")
    Path("scripts/means/b.py").write_text("def f():\n    import scripts.means.a\n")
    assert list(import_closure("scripts.means.a")) == ["scripts.means.a", "scripts.means.b"]


def test_a_syntax_error_names_its_file():
    append("scripts/means/estimators.py", "def (\n")
    with pytest.raises(InputError, match=r"estimators\.py, line 4"):
        import_closure("scripts.means.replicate")


def test_comments_docstrings_and_layout_are_not_code():
    def code(text):
        Path("module.py").write_text(text)
        return code_digests([Path("module.py")])

    plain = code("def f():\n    return 'a'\n")
    assert code('"""Module."""\ndef f( ):  # why\n    """Say."""\n\n    return "a"\n') == plain
    assert code("def f():\n    return 'b'\n") != plain
