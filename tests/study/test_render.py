from pathlib import Path

import pytest

from itclab.errors import ToolError
from itclab.render import render


def test_a_reference_to_nothing_fails_the_build(toy):
    Path("out/figures").mkdir(parents=True)
    manuscript = Path("manuscripts/gaps.qmd")
    manuscript.write_text("---\ntitle: Gaps\n---\n\n@fig-none, [@nobody], ![](figures/none.png)\n")
    with pytest.raises(ToolError) as caught:
        render(manuscript, Path("out"))
    assert all(name in str(caught.value) for name in ["fig-none", "nobody", "none.png"])
    assert list(Path("out").glob("paper*")) == []
