"""Studies in YAML whose rows are normal draws of known bias and SE, so nothing is fitted."""

import itertools
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from itclab.simulation.settings import Estimand, Simulate
from itclab.study.config import Sizes
from itclab.study.standard.criteria import Criteria
from itclab.study.standard.summarise import summarise

METHODS = {
    "STC": {"method": "stc", "modifiers": ["x1"]},
    "Bucher": {"method": "bucher"},
    "MAIC": {"method": "maic", "match": {"x1": ["mean"], "x2": ["mean"]}},
}


def trials(levels):
    return Simulate(
        outcome=levels.get("outcome", "binary"),
        covariates={"x1": "normal", "x2": "normal"},
        prognostic=levels.get("prognostic", 0.7),
        treatments={"C": {}, "A": {"effect": -1, "modifiers": {"x1": 0.4}}, "B": {"effect": -1.5}},
        trials={
            "AC": {"data": "ipd", "n": levels.get("size", 200), "allocation": ["A", "C"]},
            "BC": {"data": "agd", "n": 600, "allocation": {"B": 2, "C": 1}, "means": 0.6},
        },
    )


class Invented:
    """A study and its rows. `behave(arm, levels, method)` gives bias, SE and share failed."""

    def __init__(self, arms, behave, replicates=200, published=None, methods=METHODS, **keys):
        self.name = "invented"
        self.written = {"arms": arms, "methods": methods, **keys}
        self.run = SimpleNamespace(scale="quick" if published else "published")
        sizes = Sizes(quick=replicates, published=published or replicates, extended=0)
        self.config = SimpleNamespace(
            arms={name: SimpleNamespace(replicates=sizes) for name in arms},
            methods=methods,
            criteria=Criteria(**keys["criteria"]) if "criteria" in keys else None,
        )
        aim = Estimand(treatment="A", comparator="B", target="BC")
        self.designs = [
            (name, levels, trials(levels), aim, arm.get("methods", list(methods)))
            for name, arm in arms.items()
            for values in itertools.product(*arm["data"].values())
            for levels in [dict(zip(arm["data"], values, strict=True))]
        ]
        rng, parts = np.random.default_rng(0), []
        for arm, levels, _, _, names in self.designs:
            for method in names:
                bias, se, failing = behave(arm, levels, method)
                estimate = rng.normal(0.5 + bias, 0.2, replicates)
                failed = np.arange(replicates) < failing * replicates
                reasons = [
                    f"ESS is {i / 7:.1f}, below 5" if f else None for i, f in enumerate(failed)
                ]
                own = {"replicate": range(replicates), "truth": 0.5, "se": se, "failure": reasons}
                own["estimate"] = np.where(failed, np.nan, estimate)
                parts.append(pd.DataFrame({"arm": arm, **levels, "method": method, **own}))
        self.rows = pd.concat(parts, ignore_index=True)

    def write(self, folder):
        """Write what the workflow's summary stage would."""
        results = summarise(self.rows, self)
        (folder / "tables").mkdir(parents=True)
        for name, table in results.tables.items():
            table.to_csv(folder / "tables" / f"{name}.csv", index=False)
        quantities = [(key, *each) for key, each in results.quantities.items()]
        pd.DataFrame(quantities, columns=["key", "value", "se"]).to_csv(
            folder / "quantities.csv", index=False
        )
        arms = {
            name: {
                "replicates": arm.replicates.at(self.run.scale),
                "published_replicates": arm.replicates.published,
                "extension": False,
            }
            for name, arm in self.config.arms.items()
        }
        designs = [(*d[:2], d[2].model_dump(), d[3].model_dump(), d[4]) for d in self.designs]
        run = {"study": self.name, "scale": self.run.scale, "seed": 1, "code": {"version": "0"}}
        provenance = run | {"arms": arms, "config": self.written, "designs": designs}
        (folder / "provenance.json").write_text(json.dumps(provenance))
        return results


@pytest.fixture(scope="session")
def invented():
    return Invented
