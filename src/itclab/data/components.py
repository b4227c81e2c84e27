"""Treatments as sums of components."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from itclab.errors import refuse
from itclab.settings import Settings


class Components(Settings):
    """How treatment labels split into components.

    Attributes
    ----------
    separator : str, default "+"
        What stands between the components in a label.
    inactive : str, optional
        A component without any effect, such as placebo or standard care.

    References
    ----------
    Rücker G, Petropoulou M, Schwarzer G (2020). Network meta-analysis of multicomponent
    interventions. Biometrical Journal 62, 808–821.

    Examples
    --------
    >>> Components(inactive="Placebo").matrix(["Placebo", "A", "A+B"])
               A    B
    Placebo  0.0  0.0
    A        1.0  0.0
    A+B      1.0  1.0
    """

    separator: Annotated[str, Field(min_length=1)] = "+"
    inactive: str | None = None

    def pieces(self, treatment: str) -> list[str]:
        """Split a label."""
        return [piece.strip() for piece in treatment.split(self.separator)]

    def problems(self, treatment: str) -> Iterator[str]:
        """Say why a label is no sum of components."""
        pieces = self.pieces(treatment)
        if "" in pieces:
            yield f"treatment {treatment} has an empty component"
        elif len(set(pieces)) < len(pieces):
            yield f"treatment {treatment} repeats a component"

    def matrix(self, treatments: Sequence[str]) -> pd.DataFrame:
        """Return a row for each treatment, with a 1 for each active component that it has."""
        pieces = {treatment: self.pieces(treatment) for treatment in treatments}
        names = sorted({piece for split in pieces.values() for piece in split})
        problems = [problem for treatment in treatments for problem in self.problems(treatment)]
        if self.inactive not in (None, *names):
            problems.append(
                f"inactive is {self.inactive}, but the components are {', '.join(names)}"
            )
        refuse(problems)
        active = [name for name in names if name != self.inactive]
        has = np.array([[name in pieces[t] for name in active] for t in treatments], dtype=float)
        return pd.DataFrame(has, index=list(treatments), columns=active)
