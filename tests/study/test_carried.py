import numpy as np
import pandas as pd
import pytest

from itclab.study.carried import as_rows, as_tables


def test_tables_of_different_shapes_come_back_unchanged():
    tables = {
        "effects": pd.DataFrame({"name": ["NA", 'a,"b"'], "value": [0.1 + 0.2, np.nan]}),
        "checks": pd.DataFrame({"value": [True], "count": [3]}),
    }
    back = as_tables(pd.DataFrame(as_rows(tables)))
    assert list(back) == list(tables)
    for name, table in tables.items():
        pd.testing.assert_frame_equal(back[name], table, check_exact=True)


def test_rows_of_two_replicates_are_refused():
    rows = as_rows({"effects": pd.DataFrame({"value": [1]})})
    with pytest.raises(ValueError, match="twice"):
        as_tables(pd.DataFrame(2 * rows))
