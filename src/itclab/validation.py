"""YAML checked against settings, with errors in the user's terms."""

import difflib
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from itclab.errors import InputError
from itclab.text import decoded

MOST_BYTES = 250_000
MOST_VALUES = 100_000  # once aliases are written out
MOST_QUOTED = 80  # characters of a wrong value


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which YAML would otherwise settle by dropping the first."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key {key.value}")
            seen.add(str(key.value))
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        # Aliases of aliases make a few lines stand for billions of values, or for a cycle.
        pending, count = [node], 1
        while pending:
            if not isinstance(each := pending.pop(), yaml.ScalarNode):
                pairs = isinstance(each, yaml.MappingNode)
                inner = [part for pair in each.value for part in pair] if pairs else each.value
                pending += inner
                if (count := count + len(inner)) > MOST_VALUES:
                    raise yaml.YAMLError(
                        f"it has too many values, counting aliases; the limit is {MOST_VALUES:,}"
                    )
        return super().construct_document(node)


class _TextLoader(_Loader):
    """Leaves values as typed, where YAML would make 01 a number and NO false."""

    yaml_implicit_resolvers: ClassVar = {}  # type: ignore[misc]


_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(~|null|)$"), None)
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"^<<$"), None)


def read_yaml(path: Path, source: str, *, as_text: bool = False) -> Any:
    """Read a YAML file, which errors call `source`. With `as_text`, settings decide the types."""
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"{source} is too large; the limit is {MOST_BYTES:,} bytes")
    text = io.StringIO(decoded(content, source)[0])
    text.name = source  # for the parser's messages
    try:
        return yaml.load(text, _TextLoader if as_text else _Loader)
    except RecursionError:
        raise InputError(f"{source} is nested too deeply") from None
    except yaml.YAMLError as error:
        raise InputError(f"{source}: {' '.join(str(error).split())}") from None


def validate[Model: BaseModel](
    model: type[Model], values: Any, source: str, problems: list[str], at: Sequence[str] = ()
) -> Model | None:
    """Build settings, or add to `problems` a line for each fault and return None.

    Parameters
    ----------
    model : type
        The settings class.
    values
        What the user wrote.
    source : str
        Where they wrote it.
    problems : list of str
        The problems so far, so that all can be reported at once.
    at : sequence of str
        The keys that lead to `values` within the source.
    """
    try:
        return model.model_validate(values)
    except ValidationError as error:
        for fault in error.errors():
            key = ".".join(map(str, [*at, *fault["loc"]]))
            problem = ": ".join(filter(None, [source, key, _explain(model, fault)]))
            if problem not in problems:
                problems.append(problem)
        return None


def unknown(kind: str, name: str, valid: Sequence[str]) -> str:
    """Say that a name is unknown, and give the nearest valid one or else all of them."""
    folded = {each.casefold(): each for each in valid}
    if nearest := difflib.get_close_matches(name.casefold(), folded, 1):
        return f"unknown {kind}; did you mean {folded[nearest[0]]}?"
    plural = "studies" if kind == "study" else f"{kind}s"
    return f"unknown {kind}; the valid {plural} are: {', '.join(valid) or 'none'}"


def _explain(model: type[BaseModel], fault: ErrorDetails) -> str:
    match fault["type"]:
        case "extra_forbidden":
            *parents, key = fault["loc"]
            return unknown("key", str(key), _keys_below(model, parents))
        case "missing":
            return "this key is required"
        case "model_type" | "dict_type":
            return f"should hold keys and values, not {repr(fault['input'])[:MOST_QUOTED]}"
        case "value_error":
            return str(fault["ctx"]["error"])
        case _:
            return (
                f"{fault['msg'].removeprefix('Input ')}, not {repr(fault['input'])[:MOST_QUOTED]}"
            )


def _keys_below(model: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    fields = dict(model.model_fields)
    for part in path:
        if part in fields:  # other parts are list positions or names that the user chose
            inner = _models_in(fields[str(part)].annotation)
            fields = {key: field for each in inner for key, field in each.model_fields.items()}
    return [field.alias or key for key, field in fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
