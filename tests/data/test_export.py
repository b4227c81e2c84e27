import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itclab.data.export import write_csv


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "table.csv"

    def written(table):
        write_csv(table, path)
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.reader(file))

    return written


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("label", ["=1+1", "+A", "-A", "@A", "\tA"])
def test_labels_and_headers_cannot_be_formulas(cells, label, dtype):
    table = pd.DataFrame({label: pd.Series([label, "A+B"], dtype=dtype)})
    assert cells(table) == [[f"'{label}"], [f"'{label}"], ["A+B"]]
    assert table[label][0] == label


def test_numbers_stay_numbers_and_gaps_stay_empty(cells):
    table = pd.DataFrame({"x": [-0.1, np.nan], "mixed": [-2.5, "-A"], "note": [None, "é"]})
    assert cells(table)[1:] == [["-0.1", "-2.5", ""], ["", "'-A", "é"]]


def test_a_table_without_rows_keeps_its_header(cells):
    assert cells(pd.DataFrame(columns=["a", "b"])) == [["a", "b"]]


@given(st.text("=+-@'\", \n\taé", min_size=1))
def test_text_changes_by_a_leading_apostrophe_at_most(cells, text):
    [_, [cell]] = cells(pd.DataFrame({"label": [text]}))
    assert cell == "'" * (text[0] in "=+-@\t") + text
