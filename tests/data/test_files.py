import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from itclab.data import files
from itclab.data.files import read_table
from itclab.data.limits import LIMITS
from itclab.errors import InputError

COLUMNS = ["study", "treatment", "mean", "n"]
CLEAN = "study,treatment,mean,n\n01,NA,0.5,30\n1e3,None,-1.25,1200\n"
EXPECTED = {"study": ["01", "1e3"], "treatment": ["NA", "None"], "mean": [0.5, -1.25]}
EXPECTED["n"] = [30, 1200]


@pytest.fixture
def read(tmp_path):
    def read(content, columns=COLUMNS, name="arms.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, columns)

    return read


def workbook(**sheets):
    book, file = Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("columns", [COLUMNS, ()])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("0.5", '"0,5"').replace("-1.25", '"-1,25"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,,\n  \n"),
        "Table 2; arms, as published\n\n" + CLEAN,
        "Table 2,,,\n" + CLEAN,
        CLEAN.replace("study,treatment", " Study ,TREATMENT\xa0"),
        CLEAN.replace("-", "−").replace("1200", "+1.2E3"),
    ],
)
def test_the_same_data_saved_another_way(read, text, columns):
    assert read(text, columns).to_dict("list") == EXPECTED


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(read):
    rows = [["Table 2"], [], COLUMNS, *zip(*EXPECTED.values(), strict=True)]
    table = read(workbook(notes=[["study", "source"], ["a", "b"]], arms=rows), name="arms.xlsx")
    assert table.to_dict("list") == EXPECTED
    assert list(table.index) == [4, 5]
    with pytest.raises(InputError, match="sheets old, new fit equally"):
        read(workbook(old=rows, new=rows), name="arms.xlsx")
    with pytest.raises(InputError, match=r"not an \.xlsx workbook"):
        read(CLEAN, name="arms.xlsx")


def test_rows_keep_their_line_numbers(read):
    table = read('Title\n\nstudy,note,n\nA,"two\nlines",1\n\nB,,2\n')
    assert (list(table.index), table.attrs["file"]) == ([4, 7], "arms.csv")


def test_missing_cells_logicals_and_words(read):
    table = read("mean,n\nNA,TRUE\n,false\n2,many\n")
    np.testing.assert_equal(table["mean"].to_numpy(), [np.nan, np.nan, 2])
    assert list(table.n) == [1, 0, "many"]


def test_the_users_name_wins_over_ours(read):
    assert list(read("n,Total\n1,2\n", {"n": "total"}).n) == [2]


def test_another_cell_settles_the_decimal_mark(read):
    assert list(read("study;mean\nA;1,234\nB;0,5\n")["mean"]) == [1.234, 0.5]
    assert list(read("study;mean\nA;1.234\nB;0.5\n")["mean"]) == [1.234, 0.5]
    assert list(read("study,mean\nA,1.234\n")["mean"]) == [1.234]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('study,n\nA,"1,234"\n', r"row 2 \(study A\): n is 1,234, which is ambiguous"),
        ("study;n\nA;1,234\n", "n is 1,234, which is ambiguous"),
        ("study;n\nA;1.234\n", "n is 1.234, which is ambiguous"),
        ("study;mean;n\nA;0,5;1.234\n", "n is 1.234, which is ambiguous"),
        ("study;mean\nA;0.5\nB;0,5\n", "row 3.*mean is 0,5"),
        ("study,n,N \nA,1,2\n", "more than one column called n"),
        ("study,mean,n\nA,0,5,30\nB,1\n", "(?s)row 2.*header has 3 cells and this row 4.*row 3"),
        ('study,n\nA,1\n"B,2\nC,3\n', "row 3: check its quotation marks"),
        ("study,n\n", "needs a header with rows"),
        ("", "needs a header with rows"),
        ("study,n\nMüller,1\n".encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_the_row_limit(read, monkeypatch):
    with pytest.raises(InputError, match="2,100,000 rows, and the limit is 2,000,000"):
        read("n\n" + "1\n" * 2_100_000)
    monkeypatch.setitem(LIMITS, "rows", 2)
    assert len(read("n\n1\n2\n")) == 2
    with pytest.raises(InputError, match="the limit is 2"):
        read("n\n1\n2\n3\n")


labels = st.text('aN01e.,;"=<$@_ ü', min_size=1).filter(lambda label: label == label.strip())
numbers = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(labels, numbers), min_size=1), st.sampled_from(",;\t"), st.booleans())
def test_any_labels_and_numbers_come_back_exactly(tmp_path_factory, rows, separator, commas):
    rows = [*rows, ("settles the mark", 0.5)]
    path = tmp_path_factory.mktemp("table") / "arms.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        typed = [(label, repr(x).replace(".", "," if commas else ".")) for label, x in rows]
        csv.writer(file, delimiter=separator).writerows([("study", "mean"), *typed])
    expected = pd.DataFrame(rows, columns=["study", "mean"])
    assert read_table(path, COLUMNS).to_dict("list") == expected.to_dict("list")


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.text('a1 ."\n,', max_size=3), min_size=2, max_size=2), max_size=3))
def test_the_quick_reader_agrees_with_the_careful_one_or_steps_aside(rows):
    text = "\n".join(["title", "x,y", "b,2", *map(",".join, rows)])
    if (quick := files._regular(text, ",", 2)) is not None:
        careful = files._frame(files._split(text, ",", "file"), 2, "file")
        assert quick.to_dict("split") == careful.to_dict("split")
