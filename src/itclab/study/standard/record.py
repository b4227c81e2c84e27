"""A finished study in YAML, arranged as its figures and its paper need it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from itclab.outcomes import OUTCOMES
from itclab.simulation.settings import Estimand, Simulate
from itclab.study.keys import quantity_key, split_key
from itclab.study.reader import Reader
from itclab.study.standard.criteria import Criteria
from itclab.study.standard.keys import JUDGEMENTS, MEASURES

# Among many arms, one with more scenarios than this is shown alone.
_MOST_POOLED_SCENARIOS = 24
_FEW_ARMS = 3
_MOST_PANELS = 5
NOMINAL = 0.95


class Design(NamedTuple):
    """A scenario as provenance.json has it, with its levels as a key spells them."""

    arm: str
    levels: dict[str, str]
    simulate: Simulate
    estimand: Estimand
    methods: list[str]


@dataclass(frozen=True)
class Part:
    """Arms that are shown together.

    `cells` has a row for each scenario and method, and `levels` those rows' arm and factors.
    """

    arms: list[str]
    cells: pd.DataFrame
    levels: pd.DataFrame
    suffix: str
    one_scale: bool

    @property
    def factors(self) -> list[str]:
        """Those that vary, with the arm if there are several."""
        return [name for name in self.levels if self.levels[name].nunique(dropna=False) > 1]

    @property
    def panels(self) -> str | None:
        """For several arms, a factor with a few levels that most of them have."""
        shared = [
            name
            for name in self.factors
            if name != "arm"
            and self.levels[name].notna().mean() > 0.5
            and self.levels[name].nunique(dropna=False) <= _MOST_PANELS
        ]
        if len(self.arms) == 1 or not shared:
            return None
        return "outcome" if "outcome" in shared else shared[0]


class Record:
    """The design and results of a study in YAML."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.config: dict[str, Any] = reader.provenance["config"]
        self.arms = {n: arm for n, arm in reader.provenance["arms"].items() if arm["replicates"]}
        criteria = self.config.get("criteria")
        self.criteria = None if criteria is None else Criteria(**criteria)
        self.designs = [
            Design(
                arm, split_key(quantity_key("_", levels))[1], Simulate(**s), Estimand(**e), names
            )
            for arm, levels, s, e, names in reader.provenance["designs"]
            if arm in self.arms
        ]
        used = {method for design in self.designs for method in design.methods}
        self.methods = [name for name in self.config["methods"] if name in used]

    @property
    def reduced(self) -> bool:
        """Whether an arm, other than an extension, has fewer replicates than when published."""
        arms = self.reader.provenance["arms"].values()
        return any(a["replicates"] < a["published_replicates"] and not a["extension"] for a in arms)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each scenario and method, with each measure and, as ``NAME_se``, its error."""
        rows = []
        for scenario, design in enumerate(self.designs):
            for method in [name for name in self.methods if name in design.methods]:
                row = {"scenario": scenario, "arm": design.arm, "method": method}
                key = {"arm": design.arm, **design.levels, "method": method}
                for name in [*MEASURES, *(JUDGEMENTS if self.criteria else ())]:
                    row[name] = self.reader.value(name, **key)
                    row[f"{name}_se"] = self.reader.se(name, **key)
                row["nominal"] = self.nominal(method)
                rows.append(row)
        cells = pd.DataFrame(rows).astype({"replicates": int, "failures": int})
        cells["method"] = pd.Categorical(cells.method, self.methods)
        narrowest = cells.groupby("scenario").median_width.transform("min")
        return cells.assign(
            answers=cells.replicates - cells.failures,
            declined=cells.failures / cells.replicates,
            relative_width=cells.median_width / narrowest,
        )

    def nominal(self, method: str) -> float:
        """Give the level of a method's intervals."""
        level = self.config["methods"][method].get("level")
        return level if isinstance(level, float) else NOMINAL

    @cached_property
    def parts(self) -> list[Part]:
        """Each large arm alone, and many small ones together."""
        sizes = pd.Series([design.arm for design in self.designs]).value_counts(sort=False)
        small = list(sizes.index[sizes <= _MOST_POOLED_SCENARIOS])
        pooled = small if len(small) > _FEW_ARMS else []
        groups = [
            pooled if arm in pooled else [arm] for arm in sizes.index if arm not in pooled[1:]
        ]
        parts = []
        for number, arms in enumerate(groups, 1):
            cells = self.cells[self.cells.arm.isin(arms)]
            designs = [self.designs[scenario] for scenario in cells.scenario]
            levels = pd.DataFrame([{"arm": d.arm, **d.levels} for d in designs], cells.index)
            scales = {scale_of(design) for design in designs}
            suffix = f"_{number}" if number > 1 else ""
            parts.append(Part(arms, cells, levels, suffix, len(scales) == 1))
        return parts

    def describe(self, scenario: int) -> str:
        """Name a scenario by its arm, if there are several, and the levels that vary there."""
        design = self.designs[scenario]
        others = [each.levels for each in self.designs if each.arm == design.arm]
        levels = [
            level if factor == "outcome" else f"{factor} {level}"
            for factor, level in design.levels.items()
            if any(each[factor] != level for each in others)
        ]
        return ", ".join([design.arm, *levels] if len(self.arms) > 1 or not levels else levels)


def scale_of(design: Design) -> str:
    """Name the scale of a scenario's effects, such as "log odds ratio"."""
    kind = OUTCOMES[design.simulate.outcome]
    own, link = kind.measures["link"], kind.link(design.simulate.link)
    title, ratio = (own.title, own.ratio) if own.title else (link.title, link.ratio)
    return f"log {title.lower()}" if ratio else title.lower()
