import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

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
        (CLEAN.encode("utf-16-le"), "not text in UTF-8"),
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("label", ["Müller", "±±±µ½¼", "A\N{EN DASH}B"])
def test_excels_encodings(read, encoding, label):
    assert list(read(f"study,n\n{label},1\n".encode(encoding)).study) == [label]


def test_a_sas_transport_file_keeps_its_zeros_accents_and_last_row():
    path = Path(__file__).parents[1] / "cases/formats/adtte.xpt"
    table = read_table(path, {"treatment": "TRT", "time": "AVAL", "censored": "CNSR"})
    assert table.to_dict("list") == {
        "treatment": ["Placébo", "Placébo", "A", "A", "A"],
        "time": [1.5, 2, 3, 4.25, 5],
        "censored": [0, 1, 0, 2, 0],
    }


def test_statas_value_labels_name_treatments_but_leave_outcomes_as_numbers(tmp_path):
    labels = {"arm": {1: "Placebo", 2: "A"}, "outcome": {0: "No", 1: "Yes"}}
    rows = pd.DataFrame({"arm": [1, 2], "outcome": [1, 0]})
    rows.to_stata(tmp_path / "a.dta", value_labels=labels)
    table = read_table(tmp_path / "a.dta", {"treatment": "arm", "outcome": "outcome"})
    assert table.to_dict("list") == {"treatment": ["Placebo", "A"], "outcome": [1, 0]}


@pytest.mark.parametrize("suffix", ["sas7bdat", "xpt", "dta", "parquet"])
def test_a_damaged_data_set_is_refused(read, suffix):
    with pytest.raises(InputError, match="damaged"):
        read(CLEAN, name=f"arms.{suffix}")


@pytest.mark.parametrize(
    "text",
    ["0, 1\n2.5, 5e-1\n", "0;1\n2,5;0,5\n", "X,Y\n0,1\n2.5,0.5\n", "x\tCurve1\n0\t1\n2.5\t.5"],
)
def test_a_digitisers_export(read, text):
    table = read(text, ["study", "treatment", "time", "survival"])
    assert table.to_dict("list") == {"time": [0, 2.5], "survival": [1, 0.5]}
    assert ("header", "its two columns were read as time and survival") in table.attrs["reading"]


def test_the_limits_on_columns_and_on_what_a_workbook_unpacks_to(read, monkeypatch):
    with pytest.raises(InputError, match="5,001 columns"):
        read("n," * 5000 + "mean\n1\n")
    monkeypatch.setitem(LIMITS, "megabytes_unpacked", 1)
    book = workbook(arms=[COLUMNS, *([f"{i}{'x' * 30_000}"] for i in range(100))])
    assert len(book) < 50_000
    with pytest.raises(InputError, match="3 megabytes unpacked"):
        read(book, name="arms.xlsx")
