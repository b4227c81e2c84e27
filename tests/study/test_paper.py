import json

import pandas as pd
import pytest

from itclab.study.paper import Paper


@pytest.fixture
def paper(tmp_path):
    rows = ["key,value,se", "bias[method=maic;n=6],-0.01234,0.002", "power,,", "best,None,"]
    (tmp_path / "quantities.csv").write_text("\n".join(rows))
    arms = {"main": {"replicates": 2, "published_replicates": 50}}
    (tmp_path / "provenance.json").write_text(json.dumps({"scale": "quick", "arms": arms}))
    return Paper(tmp_path)


def test_numbers_are_written_for_print(paper):
    assert paper.with_se("bias", n=6.0, method="maic") == "−0.012 (MCSE 0.002)"
    assert paper.number("bias", 1, n=6, method="maic") == "0.0"
    assert paper.percent("bias", n=6, method="maic") == "−1.2%"
    assert paper.percent("power") == "not estimable"
    assert paper.number("best") == "None"


def test_an_absent_key_is_an_error_that_offers_the_nearest(paper):
    with pytest.raises(KeyError, match=r"the nearest is bias\[method=maic;n=6\]"):
        paper.number("bias", method="maic", n=12)


def test_a_reduced_run_says_so(paper):
    assert "2 of 50 in the main arm" in paper.scale_note().data
    assert "could not estimate 1 of its 3" in paper.scale_note().data


def test_text_in_a_table_stays_text(paper):
    table = paper.show(pd.DataFrame({"arm": ["<b>A|B</b>"], "n": [1200]})).data
    assert table.splitlines()[-1] == r"| \<b\>A\|B\</b\> | 1,200 |"


@pytest.mark.parametrize(
    ("main", "title", "verdict"),
    [(50, "A reduced extension", "the study replicates"), (2, "A reduced run", "gives no verdict")],
)
def test_a_short_extension_leaves_the_verdict_to_the_other_arms(paper, main, title, verdict):
    arms = {
        "main": {"replicates": main, "published_replicates": 50, "extension": False},
        "more": {"replicates": 3, "published_replicates": 40, "extension": True},
    }
    paper.provenance.update(seed=1, arms=arms)
    (paper.folder / "tables").mkdir()
    (paper.folder / "tables/replication.csv").write_text(
        "key,kind,published,reproduced,tolerance,verdict,replicates\nn,exact,1,1,0,match,True\n"
    )
    note = paper.scale_note().data
    assert title in note
    assert "its protocol: 3 of 40 in the more arm." in note
    assert verdict in paper.replication().data
