"""Checks the parameters given for a run against what the pipeline declares."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

from headrace import storage
from headrace.errors import InputError, NotFoundError
from headrace.interface.text_values import from_text
from headrace.ir import documents
from headrace.ir.plan import Slot, Stored
from headrace.phrases import suggestion
from headrace.secrets import Secret


class _JsonFloat(str):
    """A number as a JSON file spells it, so that `1.10` stays that text if its parameter is a string."""


def bind(slots: Mapping[str, Slot], given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the values given, converted, or raises one `InputError` that names every problem.

    A value is text, which is read as the declared type, or a list or dict, or None for unset.
    """
    values, problems = {}, []
    for name, value in given.items():
        try:
            if name not in slots:
                hint = suggestion(name, slots) or f". It takes: {', '.join(slots) or 'nothing'}"
                raise InputError(f"the pipeline has no parameter {name}{hint}")
            if value is not None:
                values[name] = _convert(name, slots[name], value)
        except InputError as error:
            problems.append(str(error))
    problems += [
        f"{name} is required: pass --param {name}=VALUE"
        for name, slot in slots.items()
        if not slot.optional and given.get(name) is None
    ]
    if problems:
        raise InputError("\n".join(problems))
    return values


def _convert(name: str, slot: Slot, value: Any) -> Any:
    if isinstance(value, _JsonFloat):
        value = str(value) if slot.kind == "STRING" else repr(float(value))
    elif not isinstance(value, str):
        if slot.kind not in ("LIST", "STRUCT", "ARTIFACTS"):
            raise InputError(f"{name}: expected one value, got a {type(value).__name__}")
        value = json.dumps(value)
    if slot.is_artifact:
        locations = from_text(value, "LIST", name) if slot.kind == "ARTIFACTS" else [value]
        return tuple(Stored(located(str(location), name), slot.schema) for location in locations)
    value = from_text(value, slot.kind, name, item="")
    if slot.secret and value:
        try:
            Secret(value)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    if slot.choices and value not in slot.choices:
        raise InputError(
            f"{name}: expected one of {', '.join(map(json.dumps, slot.choices))}, got {json.dumps(value)}"
        )
    return value


def located(location: str, name: str) -> str:
    """Returns an artifact's URI. A local one must exist, and is made absolute."""
    if re.match(r"(?!file:)[a-z][a-z0-9+.-]*://", location):
        return location
    path = storage.local_path(location) if location else None
    if path is None or not path.exists():
        raise NotFoundError(f"{name}: {location or 'an empty path'} does not exist")
    return str(path.absolute())


def read_file(location: str) -> dict[str, Any]:
    """Reads a JSON or YAML mapping of parameters.

    A single value stays text until its type is known, so `no`, `007` and `1.10` are never guessed at.
    """
    text, name = documents.read_text(location), storage.display(location)
    if text.lstrip().startswith("{"):
        try:
            written = json.loads(text, parse_int=str, parse_float=_JsonFloat)
        except (ValueError, RecursionError):
            pass
        else:
            # JSON is not left to the YAML parser, which misreads its escaped surrogate pairs.
            members: dict[str, Any] = from_text(text, "STRUCT", name)
            return members | {
                key: json.dumps(value) if isinstance(value, bool) else written[key]
                for key, value in members.items()
                if isinstance(value, int | float)
            }
    documents.check_yaml(text, name)
    roots = [root for root in yaml.compose_all(text, Loader=documents.LOADER) if root.value != ""]
    if len(roots) != 1 or not isinstance(roots[0], yaml.MappingNode):
        raise InputError(f"{name}: expected one mapping of parameters, such as `dataset: data/`")
    return dict(_value(roots[0], name, 0))


def _value(node: Any, name: str, depth: int) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, name, depth + 2) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        members = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in members:
                raise InputError(f"{name}, line {key.start_mark.line + 1}: a key is repeated or is not text")
            members[key.value] = _value(item, name, depth + 1)
        return members
    if node.style:
        return node.value
    if node.tag.endswith(":null"):
        return None
    # Inside a list or dict no type is declared, so only what JSON would write is a number or a bool.
    if depth > 1 and re.fullmatch(
        r"(?i)true|false|-?(0|[1-9][0-9]{0,399})(\.[0-9]+)?(e[+-]?[0-9]+)?", node.value
    ):
        return json.loads(node.value.lower())
    return node.value
