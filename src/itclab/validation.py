"""YAML checked against settings, with errors in the user's terms."""

import difflib
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from itclab.errors import InputError
from itclab.text import decoded

MOST_BYTES = 250_000
MOST_VALUES = 100_000  # once aliases are written out
MOST_QUOTED = 80  # characters of a wrong value

type KeyPath = tuple[str | int, ...]


class Fault(NamedTuple):
    """What is wrong, and the keys that lead to it."""

    keys: KeyPath
    text: str


class Document:
    """A YAML file's `values`, and the line of each. Errors call the file `source`."""

    def __init__(self, source: str, values: Any, root: yaml.Node | None) -> None:
        self.source, self.values, self._root = source, values, root

    def problem(self, keys: KeyPath, text: str) -> str:
        """Word a fault, with the line of the last of its keys that the file has."""
        lines = self._lines(keys)
        return _problem(self.source, keys, text) + (f" (line {lines[-1]})" if lines else "")

    def depth(self, keys: KeyPath) -> int:
        """Count how many of these keys, each within the last, the file has."""
        return len(self._lines(keys))

    def _lines(self, keys: KeyPath) -> list[int]:
        node, lines = self._root, []
        for key in keys:
            inner = {}
            if isinstance(node, yaml.MappingNode):
                inner = {str(name.value): (name, value) for name, value in node.value}
            elif isinstance(node, yaml.SequenceNode):
                inner = {str(position): (item, item) for position, item in enumerate(node.value)}
            if str(key) not in inner:
                break
            start, node = inner[str(key)]
            lines.append(start.start_mark.line + 1)
        return lines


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
    return read_document(path, source, as_text=as_text).values


def read_document(path: Path, source: str, *, as_text: bool = False) -> Document:
    """Read a YAML file as `read_yaml` does, and keep its lines."""
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"{source} is too large; the limit is {MOST_BYTES:,} bytes")
    text = io.StringIO(decoded(content, source)[0])
    text.name = source  # for the parser's messages
    try:
        loader = (_TextLoader if as_text else _Loader)(text)
        root = loader.get_single_node()
        return Document(source, root and loader.construct_document(root), root)
    except RecursionError:
        raise InputError(f"{source} is nested too deeply") from None
    except yaml.YAMLError as error:
        raise InputError(f"{source}: {' '.join(str(error).split())}") from None


def validate[Model: BaseModel](
    model: type[Model],
    values: Any,
    source: str | Document,
    problems: list[str],
    at: Sequence[str] = (),
) -> Model | None:
    """Build settings, or add to `problems` a line for each fault and return None.

    Parameters
    ----------
    model : type
        The settings class.
    values
        What the user wrote.
    source : str or Document
        Where they wrote it. A document adds the line.
    problems : list of str
        The problems so far, so that all can be reported at once.
    at : sequence of str
        The keys that lead to `values` within the source.
    """
    faults: list[Fault] = []
    settings = checked(model, values, faults, at)
    for fault in faults:
        problem = _problem(source, *fault) if isinstance(source, str) else source.problem(*fault)
        if problem not in problems:
            problems.append(problem)
    return settings


def checked[Model: BaseModel](
    model: type[Model], values: Any, faults: list[Fault], at: Sequence[str] = ()
) -> Model | None:
    """Build settings as `validate` does, but leave the faults for the caller to word."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults += [Fault((*at, *each["loc"]), _explain(model, each)) for each in error.errors()]
        return None


def leading_keys(at: KeyPath, text: str) -> Fault:
    """Move any keys with which a text starts, as in ``trials.AC.n: ...``, to the fault's keys."""
    if found := re.fullmatch(r"([^\s:]+): (.+)", text, re.DOTALL):
        return Fault((*at, *found[1].split(".")), found[2])
    return Fault(at, text)


def _problem(source: str, keys: KeyPath, text: str) -> str:
    return ": ".join(filter(None, [source, ".".join(map(str, keys)), text]))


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
