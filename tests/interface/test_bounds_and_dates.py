import datetime as dt
from dataclasses import dataclass
from typing import Annotated

import annotated_types as at
import numpy as np
import pandas as pd
import pydantic
import pytest

from headrace import Artifact, Source, component
from headrace.errors import DefinitionError, InputError, OutputError
from headrace.testing import run


def echo(annotation):
    def same(value: annotation) -> annotation:
        return value

    return component(same)


@dataclass
class Window:
    start: dt.date
    days: Annotated[int, at.Gt(0)]


@pytest.mark.parametrize(
    ("annotation", "good", "bad", "message"),
    [
        (Annotated[int, at.Gt(0)], 1, 0, "value: expected more than 0, got 0"),
        (Annotated[float, at.Interval(ge=0, lt=1)], 0, 1, "less than 1"),
        (Annotated[float, at.MultipleOf(0.1)], 0.3, 0.35, "a multiple of 0.1"),
        (Annotated[int | None, at.Le(5)], 5, 6, "at most 5"),
        (Annotated[int, at.Le(5)] | None, 5, 6, "at most 5"),
        (Annotated[list[int], at.Len(1, 2)], [1], [], "a length of at least 1"),
        (list[pydantic.PositiveInt], [1], [1, -1], r"value\[1\]: expected more than 0"),
        (Annotated[int, pydantic.Field(ge=1, le=3)], 3, 4, "at most 3"),
        (Annotated[str, pydantic.Field(pattern="^a")], "ab", "ba", r"matches \^a"),
        (pydantic.constr(max_length=2), "ab", "abc", "at most 2"),
        (pydantic.conint(gt=2), 3, 2, "more than 2"),
        (at.LowerCase[str], "a", "A", "str.islower"),
        (
            Annotated[dt.date, at.Ge(dt.date(2026, 1, 1))],
            dt.date(2026, 1, 1),
            "2025-12-31",
            "least 2026-01-01",
        ),
        (
            Annotated[dt.datetime, at.Timezone(...)],
            dt.datetime.now(dt.UTC),
            "2026-01-01T09:00",
            "a time zone",
        ),
        (
            Annotated[dt.datetime, at.Timezone(None)],
            dt.datetime(2026, 1, 1),
            "2026-01-01T09:00Z",
            "without a",
        ),
        (
            Annotated[dt.datetime, at.Timezone("Europe/Berlin")],
            dt.datetime.fromisoformat("2026-07-01T09:00+02:00"),
            "2026-07-01T09:00+01:00",
            "a time in Europe/Berlin",
        ),
        (Annotated[int, at.MultipleOf(2)], 2**53 - 2, 2**53 - 1, "a multiple of 2"),
        (Window, Window(dt.date(2026, 1, 31), 1), {"start": "2026-01-31", "days": 0}, "value.days"),
        (dt.date, dt.date(2026, 1, 31), "31/01/2026", "a date such as 2026-01-31"),
        (dt.date, dt.date(2026, 1, 31), dt.datetime(2026, 1, 31, 9), "a date such as"),
        (dt.datetime, dt.datetime(2026, 1, 31, 9, 0, 0, 7), 20260131, "a datetime such as"),
        (dict[dt.date, int], {dt.date(2026, 1, 31): 1}, {"2026-02-30": 1}, "a key of value"),
    ],
)
def test_a_value_must_fit(annotation, good, bad, message):
    assert run(echo(annotation), value=good).outputs["Output"] == good
    with pytest.raises(InputError, match=message):
        run(echo(annotation), value=bad)


def test_a_time_keeps_its_offset():
    time = run(echo(dt.datetime), value="2026-01-31T09:30:00+05:30").outputs["Output"]
    assert time.utcoffset() == dt.timedelta(hours=5.5)


def test_results_defaults_and_data_are_bounded_too():
    def negative() -> pydantic.PositiveInt:
        return -1

    def wrong_default(n: pydantic.PositiveInt = 0): ...

    with pytest.raises(OutputError, match="more than 0"):
        run(component(negative))
    with pytest.raises(DefinitionError, match="more than 0"):
        component(wrong_default)
    with pytest.raises(InputError, match="a length of at least 1, got a DataFrame"):
        run(echo(Annotated[pd.DataFrame, at.MinLen(1)]), value=pd.DataFrame({"a": []}))
    with pytest.raises(InputError, match="cannot be checked"):
        run(echo(Annotated[str, at.Gt(0)]), value="a")


def test_a_list_of_sources_takes_uris_or_artifacts():
    @component
    def places(files: list[Source]) -> list[str]:
        return files

    for given, received in [
        (["gs://b/a.csv", "b.csv"], ["gs://b/a.csv", "b.csv"]),
        ([Artifact(uri="gs://b/1"), Artifact(uri="gs://b/2")], ["/gcs/b/1", "/gcs/b/2"]),
        ([], []),
    ]:
        assert run(places, files=given).outputs["Output"] == received


def test_numpy_s_nanoseconds_are_times_and_not_numbers():
    def days() -> list[dt.datetime]:
        return np.array(["2026-01-31"], "datetime64[ns]")

    def wait() -> int:
        return np.timedelta64(60 * 10**9, "ns")

    assert run(component(days)).outputs["Output"] == [dt.datetime(2026, 1, 31)]
    with pytest.raises(OutputError, match="expected int"):
        run(component(wait))
