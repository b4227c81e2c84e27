"""Numbers as a design writes them, and settings that take one number or several."""

import math
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter

from itclab.validation import MOST_QUOTED

FUNCTIONS = {"log": math.log, "sqrt": math.sqrt, "exp": math.exp}
_DECIMAL = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_TERM = rf"{_DECIMAL}|-?(?:{'|'.join(FUNCTIONS)})\( *{_DECIMAL}(?: */ *{_DECIMAL})? *\)"
_WRITTEN = re.compile(rf" *({_TERM})(?: */ *({_TERM}))? *")


def read_number(written: Any) -> Any:
    """Work out text such as ``log(0.25)``, ``-sqrt(0.2)`` or ``1/1.3``. It is never run as code."""
    if not isinstance(written, str | bool):
        return written
    text = str(written)
    if len(text) > MOST_QUOTED or not (terms := _WRITTEN.fullmatch(text)):
        examples = "0.5, log(0.25), sqrt(0.2) or 1/1.3"
        raise ValueError(f"should be a number, such as {examples}, not {text[:MOST_QUOTED]}")
    try:
        return _term(terms[1]) / _term(terms[2] or "1")
    except ValueError, ArithmeticError:
        raise ValueError(f"{text} is not a finite number") from None


def _term(text: str) -> float:
    name, bracket, inside = text.removesuffix(")").partition("(")
    if not bracket:
        return float(text)
    value = FUNCTIONS[name.removeprefix("-")](read_number(inside))
    return -value if name.startswith("-") else value


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(read_number)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(read_number)]
NotNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(read_number)]


def by_shape(one: Any = None, *, mapping: Any = None, listed: Any = None) -> BeforeValidator:
    """Check a value as the type that has its shape, so that a fault is reported once."""
    types = {dict: mapping, list | tuple: listed, object: one or mapping}
    config: Any = {"coerce_numbers_to_str": True, "defer_build": True}
    adapters = {shape: TypeAdapter(own, config=config) for shape, own in types.items() if own}

    def check(value: Any) -> Any:
        adapter = next(own for shape, own in adapters.items() if isinstance(value, shape))
        return adapter.validate_python(value)

    return BeforeValidator(check)


def one_or_each(number: Any) -> BeforeValidator:
    """Accept one number for all covariates, or one for each, by name or in order."""
    return by_shape(number, mapping=dict[str, number], listed=list[number])
