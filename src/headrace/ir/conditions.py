"""Parses and evaluates the part of CEL that kfp's compiler writes for `dsl.If`."""

import json
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from headrace.errors import InputError

Expression = Callable[[Mapping[str, Any]], Any]

MAX_NESTING = 50
_TOKEN = re.compile(
    r"""\s*(?:
    (?P<input>inputs\.parameter_values\['[^']*'\]|inputs\.parameters\['[^']*'\]\.(?:string|int|double)_value)
    |(?P<text>'[^']*'|"(?:[^"\\]|\\.)*")
    |(?P<number>-?[0-9]{1,30}(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)
    |(?P<word>true|false|int|double)\b
    |(?P<sign>&&|\|\||[=!<>]=|[!<>()])
    )""",
    re.VERBOSE,
)
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Condition:
    """Raises `InputError` at once for anything outside that part."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self._tokens: list[tuple[str, str]] = []
        position = 0
        while position < len(self.text):
            if not (match := _TOKEN.match(self.text, position)) or not match.lastgroup:
                raise self._unsupported(self.text[position:].strip()[:30])
            self._tokens.append((match.lastgroup, match[match.lastgroup]))
            position = match.end()
        # Older releases of kfp put any text between single quotes as it is, so that is how it is read here.
        self.raw_texts = [text for kind, text in self._tokens if kind == "text" and text.startswith("'")]
        self._tokens.reverse()
        self._expression = self._joined("||", 0)
        if self._tokens:
            raise self._unsupported(self._tokens[-1][1])

    def holds(self, values: Mapping[str, Any]) -> bool:
        """A comparison that makes no sense is an error, never a branch that is quietly skipped."""
        try:
            return _truth(self._expression(values))
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"the condition {self.text} cannot be decided: {error}") from None

    def _unsupported(self, near: str) -> InputError:
        return InputError(f"the condition {self.text[:300]} is not supported at {near or 'its end'!r}")

    def _take(self, sign: str) -> bool:
        if found := bool(self._tokens) and self._tokens[-1] == ("sign", sign):
            self._tokens.pop()
        return found

    def _joined(self, sign: str, depth: int) -> Expression:
        parts: list[Expression] = []
        while not parts or self._take(sign):
            parts.append(self._joined("&&", depth) if sign == "||" else self._comparison(depth))
        combine = any if sign == "||" else all
        return parts[0] if len(parts) == 1 else lambda values: combine(_truth(p(values)) for p in parts)

    def _comparison(self, depth: int) -> Expression:
        left = self._operand(depth)
        compare = next((function for sign, function in _COMPARISONS.items() if self._take(sign)), None)
        if compare is None:
            return left
        right = self._operand(depth)
        return lambda values: compare(*_comparable(left(values), right(values)))

    def _operand(self, depth: int) -> Expression:
        if depth > MAX_NESTING:
            raise InputError(f"a condition is nested more than {MAX_NESTING} levels deep")
        if self._take("!"):
            negated = self._operand(depth + 1)
            return lambda values: not _truth(negated(values))
        if self._take("("):
            inner = self._joined("||", depth + 1)
            if not self._take(")"):
                raise self._unsupported(self._tokens[-1][1] if self._tokens else "")
            return inner
        kind, token = self._tokens.pop() if self._tokens else ("sign", "")
        if kind == "input":
            return lambda values: _input(values, token.split("'")[1])
        if token in ("int", "double"):
            cast, argument = int if token == "int" else float, self._operand(depth + 1)
            return lambda values: cast(argument(values))
        try:
            constant = token[1:-1] if token.startswith("'") else json.loads(token)
        except ValueError:
            raise self._unsupported(token) from None
        return lambda _: constant


def _input(values: Mapping[str, Any], name: str) -> Any:
    if values.get(name) is None:
        raise ValueError(f"{name.removeprefix('pipelinechannel--')} has no value")
    return values[name]


def _truth(value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{value!r} is not true or false")
    return value


def _comparable(left: Any, right: Any) -> tuple[Any, Any]:
    if type(left) is not type(right) and {type(left), type(right)} != {int, float}:
        raise TypeError(f"{left!r} and {right!r} are of different types")
    return left, right
