"""Typed data comes back equal, through the executor and the files that other readers open."""

import datetime as dt
import decimal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import anndata
import ml_dtypes
import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import pandas as frames

from headrace import Input, Output, component
from headrace.errors import DefinitionError, InputError, OutputError
from headrace.testing import run


@component
def same_frame(table: pd.DataFrame) -> pd.DataFrame:
    return table


@component
def same_table(table: pa.Table) -> pa.Table:
    return table


@component
def same_array(array: npt.NDArray[np.float32]) -> np.ndarray:
    return array


@component
def same_cells(cells: Input[anndata.AnnData]) -> anndata.AnnData:
    return cells


def returning(value, annotation=pd.DataFrame):
    def make() -> annotation:
        return value

    return run(component(make))


TIMES = pd.date_range("2026-03-28", periods=3, tz="Europe/Berlin")
COLUMNS = {
    "floats": [0.1, np.nan, np.inf],
    "half": np.float16([1, 2, 3]),
    "unsigned": np.uint64([0, 1, 2**64 - 1]),
    "nullable": pd.array([2**60 + 1, None, 3], "Int64"),
    "flags": pd.array([True, None, False], "boolean"),
    "text with None": ["a", None, "é"],
    "text with NaN": ["a", np.nan, ""],
    "string": pd.array(["a", None, "c"], "string[python]"),
    "arrow string": pd.array(["a", None, "c"], "string[pyarrow]"),
    "arrow": pd.array(["a", None, "c"], pd.ArrowDtype(pa.string())),
    "ordered": pd.Categorical(["lo", None, "hi"], ["lo", "unused", "hi"], ordered=True),
    "numbered": pd.Categorical([3, None, 2**60 + 1], [2**60 + 1, 5, 3]),
    "true or false": pd.Categorical([True, False, True]),
    "cut": pd.cut([1, 99, 7.5], [0, 2.5, 5, 10]),
    "days as categories": pd.Categorical(TIMES),
    "all missing": pd.Categorical([None] * 3, ["a", "b"]),
    "zoned": TIMES.insert(1, pd.NaT)[:3],
    "seconds": TIMES.as_unit("s"),
    "nanoseconds": pd.to_datetime([1, 2, None]),
    "offset": TIMES.tz_convert(dt.timezone(dt.timedelta(hours=5, minutes=30))),
    "durations": pd.to_timedelta([1, None, 3], "s"),
    "months": pd.period_range("2026-01", periods=3, freq="M"),
    "dates": [dt.date(2026, 1, 31), None, dt.date(1, 1, 1)],
    "decimals": [decimal.Decimal("1.10"), None, decimal.Decimal("2.25")],
    "bytes": [b"\0", None, b""],
    "lists": [[1, 2], None, []],
    "dicts": [{"a": [1], "b": "x"}, None, {"a": [], "b": None}],
    "vectors": list(np.eye(3, dtype="float32")),
    "objects": np.array([2**60 + 1, None, 3], object),
    "nothing": [None] * 3,
}
PLAIN = pd.DataFrame({"a": [1, 2, 3], "b": ["x", "y", "x"]})
FRAMES = {
    **{name: pd.DataFrame({name: column}) for name, column in COLUMNS.items()},
    **{
        f"index of {n}": PLAIN.set_axis(pd.Index(COLUMNS[n]))
        for n in ("ordered", "cut", "seconds", "months", "days as categories")
    },
    "daily index": PLAIN.set_axis(TIMES),
    "two levels": PLAIN.set_index(["b", TIMES]),
    "repeated index": PLAIN.set_axis([7, 7, 1]).assign(c=COLUMNS["lists"]),
    "index named as a column": PLAIN.set_index("a", drop=False),
    "filtered": PLAIN[PLAIN.b == "x"],
    "numbered columns": pd.DataFrame(np.eye(2)),
    "mixed labels": PLAIN.set_axis([0, "b"], axis=1),
    "true and false labels": pd.crosstab(PLAIN.b, PLAIN.a > 1),
    "a level of true and false": PLAIN.pivot_table(["a"], "b", PLAIN.a.rename("big") > 1),
    "aggregated": PLAIN.groupby("b").agg({"a": ["min", "max"]}),
    "no rows": pd.DataFrame(COLUMNS).iloc[:0],
    "no columns": PLAIN[[]],
    "empty": pd.DataFrame(),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_data_frame_comes_back_equal(name, caplog):
    frame = FRAMES[name]
    result = run(same_frame, table=frame)
    pd.testing.assert_frame_equal(result.outputs["Output"], frame, check_exact=True, check_column_type=False)
    artifact = result.artifacts["Output"]
    assert artifact.schema_title == "system.Dataset"
    assert artifact.metadata == {"format": "parquet", "rows": len(frame), "columns": frame.shape[1]}
    assert pd.read_parquet(artifact.path).shape == frame.shape
    assert "will not reach" not in caplog.text


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    frames.data_frames(
        [
            frames.column("n", dtype="int64"),
            frames.column("x", dtype="float32"),
            frames.column("t", dtype="datetime64[ns]"),
            frames.column("s", st.none() | st.text(), dtype=object),
            frames.column("c", st.integers(0, 3), dtype="int64"),
        ],
        index=frames.indexes(dtype="int64", max_size=8),
    )
)
def test_any_plain_frame_comes_back_equal(frame):
    frame = frame.astype({"c": "category"})
    pd.testing.assert_frame_equal(returning(frame).outputs["Output"], frame, check_exact=True)


def test_other_readers_see_a_categorical_s_values():
    path = returning(FRAMES["numbered"]).artifacts["Output"].path
    assert pq.read_table(path)["numbered"].to_pylist() == [3, None, 2**60 + 1]


def test_a_new_process_reads_intervals():
    path = returning(FRAMES["cut"]).artifacts["Output"].path
    code = f"from headrace.interface.codecs.data_frame import load; print(load({path!r}).cut[0])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(0.0, 2.5]\n"


def test_a_stored_frame_of_version_1_opens_whole():
    frame = run(same_frame, table=Path(__file__).with_name("samples") / "frame-v1.parquet").outputs["Output"]
    pd.testing.assert_frame_equal(frame, pd.DataFrame({n: COLUMNS[n] for n in ("numbered", "cut", "lists")}))


def test_a_large_set_of_categories_keeps_its_order():
    names = [f"name-{n:012}" for n in range(80_000, 0, -1)]
    frame = pd.DataFrame({"c": pd.Categorical(names[::-7], names, ordered=True)})
    pd.testing.assert_frame_equal(returning(frame).outputs["Output"], frame)


def test_a_file_that_another_program_edited_is_read_as_it_is(tmp_path):
    table = pq.read_table(returning(FRAMES["numbered"]).artifacts["Output"].path)
    pq.write_table(table.set_column(0, "numbered", pa.array([7, 8, 9])), tmp_path / "edited")
    assert run(same_frame, table=tmp_path / "edited").outputs["Output"]["numbered"].tolist() == [7, 8, 9]


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    PLAIN.to_parquet(tmp_path / "parts", partition_cols=["b"])
    assert sorted(run(same_frame, table=tmp_path / "parts").outputs["Output"].a) == [1, 2, 3]


def test_a_folder_keeps_every_column_and_the_order_of_its_parts(tmp_path):
    for n in range(11):
        pq.write_table(
            pa.table({"n": [n]} | ({"late": ["x"]} if n == 10 else {})), tmp_path / f"part.{n}.parquet"
        )
    (tmp_path / "_SUCCESS").touch()
    table = run(same_table, table=tmp_path).outputs["Output"]
    assert table.to_pydict() == {"n": list(range(11)), "late": [None] * 10 + ["x"]}
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        run(same_table, table=tmp_path)


@pytest.mark.parametrize("keys", [["007", "010"], [2, 10], ["a/b", "é ="], [1, None]])
def test_a_folder_s_partitions_keep_their_values(keys, tmp_path):
    pq.write_to_dataset(pa.table({"n": [0, 1], "key": keys}), tmp_path, partition_cols=["key"])
    table = run(same_table, table=tmp_path).outputs["Output"]
    assert table.sort_by("n")["key"].to_pylist() == keys
    assert len(run(same_frame, table=tmp_path).outputs["Output"]) == 2


@pytest.mark.parametrize(
    "series", [PLAIN.b, PLAIN.b.value_counts(), pd.Series(COLUMNS["cut"], TIMES), PLAIN.a.rename(0)]
)
def test_a_series_comes_back_equal(series):
    pd.testing.assert_series_equal(returning(series, pd.Series).outputs["Output"], series, check_exact=True)


def test_a_table_of_two_columns_is_no_series():
    def total(y: pd.Series): ...

    with pytest.raises(InputError, match="one column, and it has 2"):
        run(component(total), y=returning(PLAIN).artifacts["Output"])


def test_a_list_in_uns_that_becomes_text_is_named(capsys):
    returning(anndata.AnnData(np.eye(2), uns={"fine": ["a"], "fit": {"grid": [1, "auto"]}}), anndata.AnnData)
    assert "every item of uns['fit']['grid'] becomes text" in capsys.readouterr().err


LATE_TIME = [dt.date(2026, 1, 1)] * 200 + [dt.datetime(2026, 1, 1, 5)]


@pytest.mark.parametrize(
    ("frame", "change"),
    [
        (pd.DataFrame({"d": [{"a": 1}] * 200 + [{"b": 2}]}), "{'a': 1} becomes {'a': 1, 'b': None}"),
        (pd.DataFrame({"t": [(1, 2)]}), "(1, 2) becomes [1, 2]"),
        (PLAIN.set_axis(pd.period_range("2026", periods=2, freq="Y"), axis=1), "columns"),
    ],
)
def test_what_parquet_changes_is_named(frame, change, capsys):
    returning(frame)
    said = capsys.readouterr().err
    assert "will not reach the next task exactly" in said
    assert change in said


@pytest.mark.parametrize(
    ("value", "annotation", "message"),
    [
        (pd.DataFrame({"mixed": [1, "a"]}), pd.DataFrame, "column mixed"),
        (PLAIN.set_axis(["a", "a"], axis=1), pd.DataFrame, "Duplicate column"),
        (pd.DataFrame({"day": LATE_TIME}), pd.DataFrame, "one type, and in the column 'day'"),
        (pd.DataFrame({"a": 1}, pd.Index(LATE_TIME, object)), pd.DataFrame, "one type, and in the index"),
        (pd.DataFrame({"s": ["a"] * 200 + [b"b"]}), pd.DataFrame, "'a' becomes b'a'"),
        (pd.get_dummies(PLAIN, sparse=True), pd.DataFrame, "sparse column 'b_x'"),
        (np.ones(2, ml_dtypes.bfloat16), np.ndarray, "cannot hold bfloat16"),
        (PLAIN.a, pd.DataFrame, "expected pandas.DataFrame, got Series"),
        (None, pd.DataFrame, "got NoneType"),
        (np.array([{}]), np.ndarray, "pickle"),
        (np.ma.array([1], mask=[True]), np.ndarray, "mask"),
        (anndata.AnnData(np.eye(2), uns={"a": object()}), anndata.AnnData, "h5ad.*'a'"),
    ],
)
def test_what_cannot_be_stored_is_refused(value, annotation, message):
    with pytest.raises(OutputError, match=message):
        returning(value, annotation)


def test_an_arrow_table_keeps_its_exact_types():
    table = pa.table(
        {
            "seconds": pa.array([1, None], pa.timestamp("s", "Asia/Tokyo")),
            "day": pa.array([dt.date(2026, 1, 1), None], pa.date64()),
            "codes": pa.DictionaryArray.from_arrays(pa.array([2, None], pa.int8()), [9, 8, 7]),
            "nested": pa.array([[1], None], pa.list_(pa.timestamp("s"))),
        },
        metadata={"mine": "kept"},
    ).append_column("day", [[1, 2]])
    for whole in (table, pa.concat_tables([table, table]), table.schema.empty_table()):
        assert run(same_table, table=whole).outputs["Output"].equals(whole, check_metadata=True)


@pytest.mark.parametrize(
    "array", [np.eye(3, 2, order="F"), np.array(5), np.array(["é", ""]), np.zeros(2, "i2,f4")]
)
def test_an_array_comes_back_equal(array):
    result = run(same_array, array=array)
    np.testing.assert_array_equal(result.outputs["Output"], array, strict=True)
    np.testing.assert_array_equal(np.load(result.artifacts["Output"].path), array)
    assert result.artifacts["Output"].metadata.get("rows") == (len(array) if array.ndim else None)


def test_cells_come_back_equal():
    obs = pd.DataFrame({"text": ["a", "a", "b"], "level": COLUMNS["ordered"]}, index=["x", "y", "z"])
    cells = anndata.AnnData(scipy.sparse.eye(3, 4, format="csr"), obs, obsm={"X_umap": np.eye(3, 2)})
    result = run(same_cells, cells=cells[:2])
    back = result.outputs["Output"]
    pd.testing.assert_frame_equal(back.obs, cells[:2].copy().obs)
    assert (cells.X[:2] != back.X).nnz == 0
    assert result.artifacts["Output"].metadata == {"format": "h5ad", "rows": 2, "columns": 4}


@pytest.mark.parametrize(
    ("target", "name"), [(same_frame, "table"), (same_array, "array"), (same_cells, "cells")]
)
@pytest.mark.parametrize("content", ["a,b\n1,2\n", ""])
def test_a_file_of_another_format_is_named(target, name, content, tmp_path):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=r"t\.csv cannot be read as .*Source"):
        run(target, **{name: tmp_path / "t.csv"})


class Split(NamedTuple):
    joined: pd.DataFrame
    sizes: np.ndarray
    count: int


def test_lists_optionals_and_named_fields():
    @component
    def join(parts: list[pd.DataFrame], extra: pd.DataFrame | None = None) -> Split:
        assert extra is None
        return Split(pd.concat([PLAIN[:0], *parts]), np.array([len(p) for p in parts]), len(parts))

    outputs = run(join, parts=[PLAIN, returning(PLAIN[:1]).artifacts["Output"]]).outputs
    assert (len(outputs["joined"]), outputs["sizes"].tolist(), outputs["count"]) == (4, [3, 1], 2)
    assert run(join, parts=[]).outputs["count"] == 0


def test_typed_data_is_returned_and_not_filled_in():
    def fill(table: Output[pd.DataFrame]): ...

    with pytest.raises(DefinitionError, match="return it instead"):
        component(fill)
