"""The values that an engine carries unchanged: JSON in which every number is a double."""

import enum
import json
import math
import os
import sys
from collections.abc import Mapping, Set
from typing import Any

from headrace.secrets import Secret, mask, redact

# 2^53 + 1 is rounded to 2^53, so 2^53 itself cannot be trusted either.
MAX_INTEGER = 2**53 - 1
# Protobuf stops at 100 nested messages, and one level of JSON takes three.
MAX_DEPTH = 30


class Mismatch(Exception):
    """A value does not fit. The text starts with its place, such as `sizes[2]`."""


def expected(what: str, value: Any, where: str) -> Mismatch:
    try:
        shown = json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        shown = f"a {type(value).__name__}"
    shown = redact(shown)
    return Mismatch(f"{where}: expected {what}, got {shown if len(shown) <= 80 else shown[:77] + '...'}")


def key_of(where: str, key: Any) -> str:
    return f"{where}[{json.dumps(key, ensure_ascii=False, default=str)}]"


def from_array(value: Any) -> Any:
    """Turns scalars and arrays of NumPy, and of libraries like it, into Python's own."""
    # In nanoseconds, NumPy would give times and durations as plain integers.
    if type(value).__module__ == "numpy" and str(getattr(value, "dtype", "")).endswith("64[ns]"):
        value = value.astype(str(value.dtype).replace("[ns]", "[us]"))
    return value.tolist() if hasattr(value, "dtype") and hasattr(value, "tolist") else value


def exact_integer(value: int, where: str) -> int:
    if abs(value) > MAX_INTEGER:
        raise Mismatch(
            f"{where}: {value if value.bit_length() < 200 else 'the integer'} is past 2^53 - 1. Pipeline "
            "engines round such integers, so pass it as a string."
        )
    return int(value)


def finite(value: float, where: str) -> float:
    if not math.isfinite(value):
        raise Mismatch(f"{where}: {json.dumps(value)} is not a JSON number, so no engine can carry it")
    return float(value)


def sendable(text: str, where: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise Mismatch(f"{where}: the text is not valid Unicode") from None
    if mask(text) != text:
        raise Mismatch(f"{where}: it holds the value of a secret, which the engine would store and show")
    return text


def whole_numbers(value: Any) -> Any:
    """Turns 3.0 into 3 at every depth, as Kubeflow does, so that all engines agree on untyped values."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= MAX_INTEGER:
        return int(value)
    if isinstance(value, list):
        return [whole_numbers(item) for item in value]
    if isinstance(value, dict):
        return {key: whole_numbers(item) for key, item in value.items()}
    return value


def sorted_keys(value: Any) -> Any:
    """Sorts each dict by its keys, as Kubeflow does. Protobuf alone gives another order in each process."""
    if type(value) is list:
        return [sorted_keys(item) for item in value]
    if type(value) is dict:
        return {key: sorted_keys(value[key]) for key in sorted(value, key=str)}
    return value


def one_level(value: Any) -> Any:
    """Returns the JSON form of a rich value, leaving what it contains as it is."""
    if isinstance(value, enum.Enum):
        return one_level(value.value)
    if isinstance(value, Secret):
        return value.reference
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, type):
        return value
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if hasattr(value, "__dataclass_fields__"):
        import dataclasses

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    if isinstance(value, Set):
        return sorted(value, key=repr)
    value = from_array(value)
    if isinstance(value, getattr(sys.modules.get("datetime"), "date", ())):
        return value.isoformat()  # type: ignore[union-attr]
    return list(value) if isinstance(value, tuple) else value


def to_json(value: Any, where: str, depth: int = 0) -> Any:
    """Returns `value` as JSON that an engine carries unchanged, or raises `Mismatch`."""
    if depth > MAX_DEPTH:
        raise Mismatch(f"{where.partition('[')[0]}: nested more than {MAX_DEPTH} levels deep")
    value = one_level(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return sendable(value, where)
    if isinstance(value, int):
        return exact_integer(value, where)
    if isinstance(value, float):
        return finite(value, where)
    if isinstance(value, list):
        return [to_json(item, f"{where}[{index}]", depth + 1) for index, item in enumerate(value)]
    if isinstance(value, Mapping):
        members = {key_text(k, where): to_json(v, key_of(where, k), depth + 1) for k, v in value.items()}
        if len(members) < len(value):
            raise Mismatch(f"{where}: two of its keys are the same once they are text")
        return members
    raise expected("a JSON value", value, where)


def key_text(key: Any, where: str) -> str:
    key = one_level(key)
    if isinstance(key, bool) or not isinstance(key, str | int):
        raise expected("keys that are str or int", key, where)
    return sendable(str(key), where)
