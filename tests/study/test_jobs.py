from hypothesis import given, settings
from hypothesis import strategies as st

from itclab.study.jobs import pack


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.text("abc", min_size=1), st.integers(1, 40)), st.integers(1, 60))
def test_each_replicate_is_in_one_job_and_no_job_is_too_large(replicates, size):
    jobs = [
        [(block.scenario, number) for block in blocks for number in block.numbers]
        for blocks in pack(replicates, size).values()
    ]
    wanted = [(name, n + 1) for name, count in replicates.items() for n in range(count)]
    assert [replicate for job in jobs for replicate in job] == wanted
    assert all(1 <= len(job) <= size for job in jobs)


def test_a_large_scenario_is_split():
    assert list(pack({"a": 5}, 2)) == ["a/1-2", "a/3-4", "a/5-5"]


def test_small_scenarios_share_jobs():
    assert [len(job) for job in pack({str(n): 1 for n in range(576)}, 300).values()] == [300, 276]
