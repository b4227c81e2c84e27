from types import SimpleNamespace

import pandas as pd
import pytest
from scipy import stats

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError, InputError
from itclab.methods.anchored import maic
from itclab.settings import Settings
from itclab.study.scenario import Scenario
from itclab.study.simulate import simulate


class Data(Settings):
    size: int = 1


class Analysis(Settings):
    method: str = "a"


def draw(replicate):
    return [{"x": replicate.data, "seed": replicate.seed("fit")}]


def run(numbers=(1, 2, 3), study="toy", seed=1, size=1, method="a", stream=None, **functions):
    functions = functions or {"analyse": draw}
    script = SimpleNamespace(generate=lambda design, factors, rng: rng.random(), **functions)
    scenario = Scenario(Data(size=size), Analysis(method=method), stream)
    return simulate(script, study, seed, Settings(), scenario, numbers)


def column(rows, name):
    return [row[name] for row in rows]


@pytest.mark.parametrize("change", [{"seed": 2}, {"study": "b"}, {"size": 2}, {"stream": "new"}])
def test_data_depend_on_the_seed_study_data_factors_and_stream(change):
    assert set(column(run(**change), "x")).isdisjoint(column(run(), "x"))


def test_an_analysis_factor_changes_the_samplers_seed_but_not_the_data():
    assert column(run(method="b"), "x") == column(run(), "x")
    assert set(column(run(method="b"), "seed")).isdisjoint(column(run(), "seed"))


def test_the_streams_of_successive_replicates_look_independent():
    x = column(run(range(1, 3001)), "x")
    assert stats.kstest(x, "uniform").pvalue > 0.001
    assert stats.pearsonr(x[1:], x[:-1]).pvalue > 0.001


def fails_on_two(replicate):
    if replicate.number == 2:
        raise FitError("no overlap")
    return draw(replicate)


def test_a_failed_fit_is_a_row_with_its_reason():
    first, _, third = run()
    assert run(analyse=fails_on_two) == [first, {"replicate": 2, "failure": "no overlap"}, third]


def test_a_failure_in_a_batch_spares_the_other_members():
    rows = run(analyse_batch=lambda batch: list(map(fails_on_two, batch)))
    assert rows == run(analyse=fails_on_two)


def test_maic_without_weights_is_a_failure_even_in_every_replicate():
    ipd = pd.DataFrame({"study": "S", "treatment": list("AB") * 10, "outcome": [0, 0, 1, 1] * 5})
    network = Network("binary", ipd=ipd.assign(age=range(50, 70)), covariates={"age": "normal"})
    rows = run(analyse=lambda replicate: maic(network, Population({"age_mean": 80})))
    assert ["no MAIC weights exist" in reason for reason in column(rows, "failure")] == [True] * 3


@pytest.mark.parametrize("numbers", [[1, 2, 3], [2], [1]])
def test_a_refusal_of_some_replicates_data_is_a_failure_however_jobs_are_packed(numbers):
    def analyse(replicate):
        if replicate.number < 3:
            raise InputError("/tmp/fit/ipd.csv has no events")
        return draw(replicate)

    expected = ["ipd.csv has no events" if number < 3 else None for number in numbers]
    assert column(run(numbers, analyse=analyse), "failure") == expected


def test_a_refusal_of_every_replicate_is_a_wrong_setting():
    def analyse(replicate):
        fails_on_two(replicate)  # a fit that fails first says nothing of the settings
        raise InputError("there is no link logt")

    with pytest.raises(InputError, match="logt"):
        run(analyse=analyse)


def test_batches_are_bounded_and_give_the_same_rows():
    sizes = []

    def analyse_batch(batch):
        sizes.append(len(batch))
        return list(map(draw, batch))

    assert run(range(1, 1101), analyse_batch=analyse_batch) == run(range(1, 1101))
    assert sizes == [1000, 100]


def test_a_bug_is_raised_and_names_its_replicate():
    with pytest.raises(ZeroDivisionError, match="In replicate 2 of toy, seed 1"):
        run(analyse=lambda replicate: [{"x": 1 / (replicate.number - 2)}])


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"analyse": lambda replicate: []}, "one or more rows"),
        ({"analyse": lambda replicate: {"x": 1}}, "one or more rows"),
        ({"analyse": lambda replicate: [{"size": 2}]}, "the workflow adds: size"),
        ({"analyse_batch": lambda batch: [[{"x": 1}]]}, "shorter"),
    ],
)
def test_no_replicate_or_column_is_lost_silently(functions, message):
    with pytest.raises(ValueError, match=message):
        run(**functions)
