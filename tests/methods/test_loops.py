"""Which comparisons can be split, and the design-by-treatment test."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itclab import Network, design_by_treatment
from itclab.methods.loops import splittable

DESIGNS = ["AB", "AB", "AB", "AC", "AC", "BC", "ABC", "ABC", "BCD", "AD"]
MEANS = pd.DataFrame(
    [(f"S{i}", name) for i, design in enumerate(DESIGNS) for name in design],
    columns=["study", "treatment"],
).assign(mean=np.sin(np.arange(23) ** 2), se=0.2 + np.arange(23) % 4 / 20, n=100)


def network_of(designs):
    rows = [(f"S{i}", name, 10, 50) for i, design in enumerate(designs) for name in design]
    return Network("binary", agd=pd.DataFrame(rows, columns=["study", "treatment", "events", "n"]))


@pytest.mark.parametrize(
    ("designs", "pairs"),
    [
        (["AB", "AB", "AC"], []),
        (["ABC", "ABC", "AB"], []),
        (["ABC", "AB", "AC"], ["CB"]),
        (["AB", "AC", "BC", "CD"], ["BA", "CA", "CB"]),
    ],
)
def test_a_multi_arm_trial_is_no_loop(designs, pairs):
    assert splittable(network_of(designs)) == list(map(tuple, pairs))


@given(st.lists(st.sets(st.sampled_from("ABCDE"), min_size=2, max_size=3), min_size=1, max_size=6))
def test_a_comparison_is_split_if_a_walk_through_other_trials_joins_it(designs):
    wanted = set()
    for a, b in {pair for design in designs for pair in combinations(sorted(design), 2)}:
        reached = {a}
        for _ in designs:
            reached = reached.union(*(d for d in designs if d & reached and not {a, b} <= d))
        wanted |= {(b, a)} if b in reached else set()
    assert set(splittable(network_of(designs))) == wanted


def test_one_loop_has_buchers_statistic():
    pairs = {"study": list("123"), "treatment": list("BCC"), "comparator": list("AAB")}
    table = pd.DataFrame(pairs | {"estimate": [0.2, 0.5, 1.3], "se": [0.1, 0.2, 0.3]})
    tests = design_by_treatment(Network("continuous", contrasts=table))
    assert tests.df.tolist() == [1, 1]
    np.testing.assert_allclose(tests.q, (1.3 - 0.3) ** 2 / (0.01 + 0.04 + 0.09))


def test_repeating_one_design_tests_nothing():
    assert design_by_treatment(network_of(["AB", "AB", "AC"])).empty


def test_a_network_with_multi_arm_trials_has_netmetas_statistics():
    """From `decomp.design(netmeta(pairwise(...)))` of netmeta, on these arms' means."""
    tests = design_by_treatment(Network("continuous", agd=MEANS)).set_index("model")
    np.testing.assert_allclose(tests.q, [57.616092, 19.637726], rtol=1e-6)
    np.testing.assert_allclose(tests.tau, [0, 0.4810518], rtol=1e-6)
    assert tests.df.tolist() == [5, 5]
