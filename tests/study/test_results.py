import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from itclab.study.keys import quantity_key, sorted_key, split_key
from itclab.study.results import Results

names = st.from_regex(r"[a-z_]{1,5}", fullmatch=True)


@settings(derandomize=True, deadline=None)
@given(names, st.dictionaries(names, st.text("ab=+ .0", min_size=1), max_size=4))
def test_a_key_splits_into_its_parts_and_sorts_to_one_spelling(name, levels):
    key = quantity_key(name, levels)
    assert split_key(key) == (name, levels)
    assert sorted_key(quantity_key(name, dict(reversed(levels.items())))) == sorted_key(key)


def test_levels_are_written_as_they_are_published():
    levels = {"a": 1.0, "b": -0.0, "c": np.True_, "d": 0.1 + 0.2}
    assert quantity_key("bias", levels) == "bias[a=1;b=0;c=true;d=0.3]"


def test_a_quantity_cannot_be_added_twice_in_any_order():
    results = Results()
    results.add("bias", 1, a=1, b=2)
    with pytest.raises(ValueError, match="added twice"):
        results.add("bias", 1, b=2, a=1.0)


def test_the_bootstrap_gives_the_error_of_a_stratified_mean():
    group = np.repeat([0, 1], 200)
    rows = pd.DataFrame({"group": group, "x": np.random.default_rng(1).normal(10 * group)})
    results = Results()
    results.add_bootstrapped(lambda out, rows: out.add("mean", rows.x.mean()), rows, ["group"], 400)
    expected = math.sqrt(rows.groupby("group").x.var().mean() / 400)
    assert results.quantities["mean"].se == pytest.approx(expected, rel=0.15)
