import math

import pytest

from itclab.errors import InputError
from itclab.study.published import Published, read_published
from itclab.study.replication import compare
from itclab.study.results import Quantity


def judge(kind, *values):
    published = [
        Published(key=f"q{n}", value="0.50", se=0.01, kind=kind) for n in range(len(values))
    ]
    return compare(published, {f"q{n}": Quantity(value, 0) for n, value in enumerate(values)})


# With half a printed unit, the limits are 0.0474 and 0.0757.
@pytest.mark.parametrize(
    ("kind", "value", "verdict"),
    [
        ("monte_carlo", 0.547, "match"),
        ("monte_carlo", 0.452, "miss"),
        ("monte_carlo", 0.575, "miss"),
        ("monte_carlo", 0.576, "far"),
        ("monte_carlo", math.nan, "empty"),
        ("exact", 0.51, "match"),
        ("exact", 0.511, "miss"),
        ("context", 9, "context"),
    ],
)
def test_verdicts(kind, value, verdict):
    assert judge(kind, value).verdict[0] == verdict


@pytest.mark.parametrize(
    ("kind", "matches", "other", "replicates"),
    [
        ("monte_carlo", 19, 0.56, True),
        ("monte_carlo", 18, 0.56, False),
        ("monte_carlo", 99, 0.6, False),
        ("monte_carlo", 99, math.nan, False),
        ("exact", 99, 0.52, False),
    ],
)
def test_only_one_near_monte_carlo_miss_in_twenty_is_forgiven(kind, matches, other, replicates):
    assert judge(kind, *[0.5] * matches, other).replicates[0] == replicates


def test_a_bad_published_row_is_named(tmp_path):
    (tmp_path / "p.csv").write_text("key,value,se,kind\na,1,0,exact\nb,1,,exact\n")
    with pytest.raises(InputError, match="line 3: a row that is compared needs"):
        read_published(tmp_path / "p.csv")
