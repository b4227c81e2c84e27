"""The networks of the reference data, analysed from a YAML file and held to their answers."""

import pandas as pd
import yaml

from itclab import analyse, load

VAGUE = {"autoscale": False, "intercept_at": "centre", "intercept": 100, "treatment": 100}
ROUNDING = 0.005
CRITERIA = {"residual_deviance", "pd", "dic"}


def analysed(reference_data, name, folder, **settings):
    """Write a YAML that names the data set's own table, and run it."""
    tables = {
        key: str(file)
        for key in ("agd", "contrasts")
        if (file := reference_data / name / f"{key}.csv").exists()
    }
    (file := folder / "analysis.yaml").write_text(yaml.safe_dump(tables | settings))
    return analyse(load(file))


def expected(reference_data, name, model):
    """Return one model's published answers."""
    rows = pd.read_csv(
        reference_data / name / "expected.csv", keep_default_na=False, na_values={"sd": ""}
    )
    assert model in set(rows.model)
    return list(rows[rows.model == model].itertuples())


def assert_matches(answer, mean, sd=None):
    """Agree within 0.15 SD and the rounding, or within 1.5 on a deviance."""
    if answer.quantity in CRITERIA:
        assert abs(mean - answer.mean) <= 1.5, (answer, mean)
    else:
        room = 0.15 * answer.sd + ROUNDING
        assert abs(mean - answer.mean) <= room and abs(sd - answer.sd) <= room, (answer, mean, sd)


def assert_model(results, answers, target=lambda at: ""):
    """Hold an analysis's nma to the answers on effects, tau and fit. Return the other answers."""
    effects = results.effects.query("method == 'nma' and measure == 'link'")
    effects = effects.set_index(["target", "treatment", "comparator"]).sort_index()
    parameters = results.tables["parameters"].query("method == 'nma'").set_index("parameter")
    fit = results.tables["dic"].query("method == 'nma'").iloc[0]
    criteria = {"residual_deviance": fit.mean_deviance, "pd": fit.penalty, "dic": fit.dic}
    others = []
    for answer in answers:
        if answer.quantity == "effect":
            row = effects.loc[[(target(answer.at), answer.treatment, answer.comparator)]].iloc[0]
            assert_matches(answer, row.estimate, row.se)
        elif answer.quantity == "tau":
            assert_matches(answer, parameters.estimate["tau"], parameters.se["tau"])
        elif answer.quantity in CRITERIA:
            assert_matches(answer, criteria[answer.quantity])
        else:
            others.append(answer)
    return others
