from __future__ import annotations

import datetime
import enum
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NewType, NotRequired, Optional, TypedDict

import numpy as np
import pydantic
import pytest
from google.protobuf import json_format, struct_pb2
from hypothesis import given
from hypothesis import strategies as st

from headrace import Dataset, Input, Output, Secret, Source, component
from headrace.errors import DefinitionError, InputError, OutputError
from headrace.interface.text_values import from_text
from headrace.interface.values import ValueTypes


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Tree:
    size: int
    colour: Colour = Colour.RED
    children: list[Tree] = field(default_factory=list)

    def __post_init__(self):
        if self.size < 0:
            raise ValueError("size is negative")


class Options(TypedDict):
    rate: float
    steps: NotRequired[int]


class Point(NamedTuple):
    x: int
    y: float


class Job(pydantic.BaseModel, strict=True):
    day: datetime.date
    sizes: list[int]
    loss: float = 0


UserId = NewType("UserId", int)


def taking(annotation, received=None):
    def function(value):
        received.append(value)

    function.__annotations__ = {"value": annotation}
    return component(function)


def returning(annotation, value):
    def function():
        return value

    function.__annotations__ = {"return": annotation}
    return component(function)


@pytest.mark.parametrize(
    ("annotation", "sent", "value"),
    [
        (int, 3.0, 3),
        (float, 3, 3.0),
        (list[int], [1.0, 2], [1, 2]),
        (dict[str, list[float]], {"a": [1]}, {"a": [1.0]}),
        (dict[int, str], {"-4": "a"}, {-4: "a"}),
        (dict, {"a": [1.0, 1.5]}, {"a": [1, 1.5]}),
        (Optional[int], None, None),  # noqa: UP045
        (list[int | None], [1.0, None], [1, None]),
        (list[float | int | str], [1.0, 1.5, "1"], [1, 1.5, "1"]),
        (Literal[1, 2], 2.0, 2),
        (Colour, "blue", Colour.BLUE),
        (
            Tree,
            {"size": 1.0, "children": [{"size": 2.0, "colour": "blue"}]},
            Tree(1, children=[Tree(2, Colour.BLUE)]),
        ),
        (Options, {"rate": 1}, {"rate": 1.0}),
        (list[Point], [[1.0, 2]], [Point(1, 2.0)]),
        (tuple[int, str], [1.0, "a"], (1, "a")),
        (tuple[int, ...], [1.0], (1,)),
        (set[int], [1.0], {1}),
        (Sequence[Mapping[str, Any]], [{"a": 2.0}], [{"a": 2}]),
        (Path, "a/b", Path("a/b")),
        (Annotated[UserId, "note"], 7.0, 7),
        (Job, {"day": "2024-02-01", "sizes": [1.0]}, Job(day=datetime.date(2024, 2, 1), sizes=[1])),
        ("list[Colour]", ["red"], [Colour.RED]),
        (int, 2**53 - 1, 2**53 - 1),
    ],
)
def test_a_value_arrives_as_its_annotation(execute, annotation, sent, value):
    received = []
    execute(taking(annotation, received), {"value": sent})
    assert repr(received) == repr([value])


@pytest.mark.parametrize(
    ("annotation", "sent", "message"),
    [
        (list[int], [1, 2, "a"], 'value[2]: expected int, got "a"'),
        (int, 1.5, "value: expected int, got 1.5"),
        (int, True, "value: expected int, got true"),
        (bool, 1, "value: expected bool, got 1"),
        (str, 1, "value: expected str, got 1"),
        (float, float("nan"), "value: NaN is not a JSON number"),
        (float, 10**400, "too large for a float"),
        (int, float(2**53 + 1), "past 2^53 - 1"),
        (list[int | float], [2**60], "value[0]: 1152921504606846976 is past 2^53 - 1"),
        (list[str], "ab", 'value: expected list[str], got "ab"'),
        (dict[str, float], {"a": None}, 'value["a"]: expected float, got null'),
        (dict[int, int], {"01": 1}, 'a key of value: expected int, got "01"'),
        (Literal["a", "b"], "c", 'expected one of "a", "b", got "c"'),
        (Literal[1], True, "expected one of 1, got true"),
        (Tree, {"size": 1, "children": [{}]}, "value.children[0].size: missing"),
        (Tree, {"size": 1, "color": "red"}, "Tree has no field 'color'"),
        (Tree, {"size": -1}, "value: size is negative"),
        (Options, {"rate": 1, "steps": 0.5}, "value.steps: expected int"),
        (tuple[int, int], [1], "expected tuple[int, int], got [1]"),
        (Job, {"day": "2024-02-01", "sizes": ["x"]}, "value.sizes[0]: Input should be a valid integer"),
        (Path, "gs://bucket/key", "annotate it as Source"),
        (int, None, "value: required, but not given"),
    ],
)
def test_a_wrong_value_is_named_before_the_function_starts(execute, annotation, sent, message):
    received = []
    with pytest.raises(InputError, match=re.escape(message)):
        execute(taking(annotation, received), {"value": sent})
    assert received == []


def test_every_wrong_value_is_named_at_once(execute):
    def function(a: int, b: str, c: bool): ...

    with pytest.raises(InputError, match=r"a: expected int.*; b: expected str.*; c: required"):
        execute(function, {"a": "x", "b": 1})


@pytest.mark.parametrize(
    ("annotation", "value", "sent"),
    [
        (int, np.int64(3), 3),
        (bool, np.bool_(True), True),
        (float, np.float32(0.5), 0.5),
        (list[int], np.arange(2), [0, 1]),
        (dict, {"a": (np.uint8(1), Path("b"), Colour.RED)}, {"a": [1, "b", "red"]}),
        (dict[Colour, int], {Colour.RED: 1}, {"red": 1}),
        (Tree, Tree(1), {"size": 1, "colour": "red", "children": []}),
        (Job, Job(day=datetime.date(2024, 2, 1), sizes=[]), {"day": "2024-02-01", "sizes": [], "loss": 0}),
        (str, "", ""),
        (bool, False, False),
    ],
)
def test_a_result_leaves_as_json(execute, annotation, value, sent):
    assert execute(returning(annotation, value)) == {"parameterValues": {"Output": sent}}


def cyclic():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("annotation", "value", "message"),
    [
        (int, 2**53 + 1, "Output: 9007199254740993 is past 2^53 - 1"),
        (dict, {"id": [np.uint64(2**63)]}, 'Output["id"][0]: 9223372036854775808 is past'),
        (list[float], [1, np.inf], "Output[1]: Infinity is not a JSON number"),
        (Job, Job(day=datetime.date.min, sizes=[], loss=float("nan")), 'Output["loss"]: NaN'),
        (str, None, "Output: expected str, got null"),
        (str, "\ud800", "not valid Unicode"),
        (list[int], ["1"], 'Output[0]: expected int, got "1"'),
        (dict, {1: "a", "1": "b"}, "two of its keys are the same"),
        (dict, {"a": object()}, 'Output["a"]: expected a JSON value'),
        (list, cyclic(), "nested more than 30 levels deep"),
        (None, 3, "has no return annotation that declares one"),
        (Point, (1,), "returned 1 values, not a tuple of x, y"),
    ],
)
def test_a_result_that_would_be_lost_fails_the_task(execute, tmp_path, annotation, value, message):
    with pytest.raises(OutputError, match=re.escape(message)):
        execute(returning(annotation, value))
    assert [path.name for path in tmp_path.iterdir()] == ["executor_error.json"]


def test_fields_are_matched_by_name_not_position(execute):
    class Swapped(NamedTuple):
        y: float
        x: int

    assert execute(returning(Point, Swapped(0.5, 2)))["parameterValues"] == {"x": 2, "y": 0.5}


def test_an_optional_result_that_is_none_is_left_out_with_a_warning(execute, capsys):
    assert execute(returning(int | None, None)) == {}
    assert "Output is None" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (bytes, "bytes is not supported"),
        (list[Callable], "Callable is not supported"),
        (dict[float, int], "keys must be str or int"),
        (int | str, "gives each parameter one type"),
        (Any, "gives each parameter one type"),
        (dict[str, Source], "Source cannot be part of another type"),
        (Input[int], "takes an artifact class"),
        (Output[list[Dataset]], "takes one artifact class"),
        ("Missing", "cannot be resolved"),
    ],
)
def test_an_unsupported_annotation_fails_at_definition(annotation, message):
    with pytest.raises(DefinitionError, match=rf"function\(value\).*{message}"):
        taking(annotation)


def test_other_faults_of_a_definition_are_named():
    def bare(value): ...
    def starred(*values: int): ...
    def wrong_default(size: int = "3"): ...
    def clash(table: Source, table_uri: str): ...
    def secret_default(key: Secret = "hunter2"): ...
    def generator() -> int:
        yield 1

    for function, message in [
        (bare, "needs a type annotation"),
        (starred, "passed by name"),
        (wrong_default, "the default: expected int"),
        (clash, "table_uri, which is in use"),
        (secret_default, "not its value"),
        (generator, "a function that returns"),
    ]:
        with pytest.raises(DefinitionError, match=message):
            component(function)
    with pytest.raises(DefinitionError, match="memory"):
        component(memory="lots")
    with pytest.raises(DefinitionError, match="cache"):
        component(cache="false")


def test_a_stock_function_may_have_parts_that_cannot_be_checked(execute):
    def function(value: dict[str, Callable], name: "String") -> "Integer":  # noqa: F821, UP037
        return len(value) + len(name)

    assert execute(function, {"value": {"a": 1}, "name": "bc"}) == {"parameterValues": {"Output": 3}}


LEAVES = [
    (int, st.integers(-(2**53) + 1, 2**53 - 1)),
    (float, st.floats(allow_nan=False, allow_infinity=False)),
    (str, st.text()),
    (bool, st.booleans()),
    (Colour, st.sampled_from(Colour)),
    (Tree, st.builds(Tree, st.integers(0, 9), st.sampled_from(Colour))),
]
TYPES = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.one_of(
        inner.map(lambda t: (list[t[0]], st.lists(t[1], max_size=3))),
        inner.map(lambda t: (dict[str, t[0]], st.dictionaries(st.text(max_size=3), t[1], max_size=1))),
        inner.map(lambda t: (t[0] | None, st.none() | t[1])),
        inner.map(lambda t: (tuple[t[0], int], st.tuples(t[1], st.integers(0, 9)))),
    ),
    max_leaves=3,
)


@given(TYPES, st.data())
def test_any_typed_value_survives_a_trip_through_protobuf(typed, data):
    annotation, values = typed
    value, value_type = data.draw(values), ValueTypes(strict=True).of(annotation, "value")
    wire = json_format.Parse(json.dumps(value_type.write(value, "value")), struct_pb2.Value())
    back = value_type.read(json_format.MessageToDict(wire), "value")
    assert repr(back).replace("-0.0", "0.0") == repr(value).replace("-0.0", "0.0")


@given(st.text(), st.sampled_from(["BOOLEAN", "NUMBER_INTEGER", "NUMBER_DOUBLE", "LIST", "STRUCT"]))
def test_typed_text_gives_its_kind_or_an_input_error(text, kind):
    expected = {"BOOLEAN": bool, "NUMBER_INTEGER": int, "NUMBER_DOUBLE": float, "LIST": list, "STRUCT": dict}
    try:
        outcome = type(from_text(text, kind, "value"))
    except InputError as error:
        outcome = str(error)[:5]
    assert outcome in (expected[kind], "value")


@pytest.mark.parametrize("text", ["1,000", "1_0", "0x10", "1.5", "١٢", "", "1.000"])
def test_an_integer_is_never_guessed_from_odd_text(text):
    with pytest.raises(InputError, match="expected int"):
        from_text(text, "NUMBER_INTEGER", "size")
