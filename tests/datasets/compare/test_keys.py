"""Duplicate keys, and rows that splits share."""

import datetime
import json
from decimal import Decimal
from itertools import combinations
from unittest import mock

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace import storage
from headrace.datasets import record_manifest, verify
from headrace.datasets.compare import keys
from headrace.datasets.rows import batches
from headrace.datasets.rows.values import spelled_column
from tests.datasets.making import (
    SPLITS,
    arrow,
    errors,
    lines,
    only,
    parquet,
    png,
    tar,
    tfrecord,
    write,
    zipped,
)

key_lists = st.lists(
    st.tuples(st.integers(0, 9), st.sampled_from(["a", " a ", "b"])), min_size=1, max_size=25
)


@settings(max_examples=30)
@given(st.fixed_dictionaries({"test": key_lists, "train": key_lists, "validation": key_lists}))
def test_counts_are_those_of_sets_however_little_fits_in_memory(splits):
    files = {
        f"{name}.jsonl": "".join(json.dumps({"n": n, "t": t}) + "\n" for n, t in rows)
        for name, rows in splits.items()
    }
    distinct = {name: {(n, t.strip()) for n, t in rows} for name, rows in splits.items()}
    expected = {name: len(rows) - len(distinct[name]) for name, rows in splits.items()}
    expected |= {f"{a}, {b}": len(distinct[a] & distinct[b]) for a, b in combinations(sorted(splits), 2)}
    with storage.scratch() as folder:
        roomy = verify(write(folder, files), key_columns=["n", "t"], leakage_columns=["t", "n"])
        with mock.patch.multiple(keys, _RECORDS_AT_ONCE=16, _PARTS=4):
            tight = verify(folder, key_columns=["n", "t"], leakage_columns=["t", "n"])
    assert {found.split: found.actual for found in roomy.errors} == {k: v for k, v in expected.items() if v}
    assert tight == roomy


def test_a_finding_names_the_first_example(tmp_path):
    result = verify(write(tmp_path, {"train.csv": "id\n1\n2\n3\n2\n1\n2\n"}), key_columns=["id"])
    finding = only(result, "duplicate_keys")
    assert (finding.actual, finding.cause.partition("such as ")[2]) == (
        3,
        "train.csv row 4 and train.csv row 2",
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test.parquet", parquet({"id": [3, 7]})),
        ("test.arrow", arrow({"id": ["3", "7"]})),
        ("test.json", b'[{"id": 3}, {"id": 7}]'),
        ("test.tsv", b'x\tid\n0\t"3"\n0\t7\n'),
    ],
    ids=["parquet", "arrow", "json", "tsv"],
)
def test_a_key_is_the_same_in_every_format(tmp_path, name, content):
    result = verify(
        write(tmp_path, {"train.csv": SPLITS["train.csv"], name: content}), leakage_columns=["id"]
    )
    assert only(result, "split_leakage").actual == 1


def test_columns_do_not_run_together(tmp_path):
    assert verify(write(tmp_path, {"train.csv": "a,b\n1,23\n12,3\n"}), key_columns=["a", "b"]).passed


def test_a_check_that_cannot_be_made_does_not_pass(recorded, tmp_path):
    result = verify(recorded, key_columns=["ID"])
    assert errors(result) == {("check_not_made", "train.csv"), ("check_not_made", "test.csv")}
    assert "no column named ID; its columns are id, text" in result.errors[0].cause
    assert not verify(recorded, key_columns=["id"], include=["extra"]).passed
    assert not verify(write(tmp_path / "json", {"a.jsonl": '{"x": 1}\n'}), key_columns=["id"]).passed


MOMENT = datetime.datetime(2026, 1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ([3], [3.0], True),
        (["3.50"], [Decimal("3.5")], True),
        (pa.array([0.1], pa.float32()), ["0.1"], True),
        ([1e20], [str(10**20)], True),
        ([True], ["TRUE"], True),
        ([MOMENT], ["2026-01-02T04:04:05+01:00"], True),
        ([MOMENT.date()], pa.array([datetime.datetime(2026, 1, 2)], pa.timestamp("ns")), True),
        (pa.array([[0.1, 2]], pa.list_(pa.float32())), ["[0.1,2.0]"], True),
        ([b"a"], pa.array([" a"]).dictionary_encode(), True),
        ([{"bytes": png(), "path": "a.png"}], [{"bytes": png(), "path": "b.png"}], True),
        ([{"bytes": png(), "path": "a.png"}], [png()], True),
        ([{"bytes": png(), "path": "a.png"}], [{"bytes": png(1), "path": "a.png"}], False),
        (["007"], ["7"], False),
        (pa.array([1], pa.timestamp("ns")), ["1970-01-01T00:00:00.000000001Z"], True),
        (pa.array([1], pa.timestamp("ns")), pa.array([2], pa.timestamp("ns")), False),
        ([2**62], [2**62 + 1], False),
        ([None, float("nan"), 1.0], [None, "", "2"], False),
    ],
)
def test_values_compare_whatever_their_type(tmp_path, one, other, same):
    write(tmp_path, {"train.parquet": parquet({"v": one}), "test.parquet": parquet({"v": other})})
    assert errors(verify(tmp_path, leakage_columns=["v"])) == (
        {("split_leakage", "test, train")} if same else set()
    )


@settings(max_examples=150)
@given(
    st.one_of(
        st.lists(kind | st.none(), min_size=1, max_size=5)
        for kind in (
            st.floats(),
            st.floats(width=32),
            st.integers(-(2**63), 2**63 - 1),
            st.datetimes(),
            st.text("01.e-+[] \xa0\r\n", max_size=6),
        )
    )
)
def test_the_quick_spelling_is_the_plain_one(values):
    assert spelled_column(pa.array(values), lambda _: None) == spelled_column(values, lambda _: None)


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["a", "b", ",", '"', " ", "\n", "\n", "\r\n"]), max_size=20).map("".join))
def test_arrows_reader_of_csv_gives_the_exact_ones_rows(tmp_path, body):
    write(tmp_path, {"train.csv": "x,y\n" + body})
    quick = verify(tmp_path, key_columns=["x"])
    with mock.patch.object(batches, "_delimited_by_arrow", batches._delimited):
        assert verify(tmp_path, key_columns=["x"]) == quick


def test_offending_rows_are_written_with_their_values(tmp_path):
    write(
        tmp_path, {"train.csv": "id,t\n1,a\n2,b\n3,a\n2,c\n4,a\n", "test.jsonl": lines({"id": 9, "t": "a"})}
    )
    assert verify(tmp_path, key_columns=["id"], leakage_columns=["t"]).offending_rows == [
        *(("duplicate_keys", 1, "train", "train.csv", row, {"id": "2"}) for row in (2, 4)),
        ("split_leakage", 2, "test", "test.jsonl", 1, {"t": "a"}),
        *(("split_leakage", 2, "train", "train.csv", row, {"t": "a"}) for row in (1, 3, 5)),
    ]


def test_partition_keys_are_columns(tmp_path):
    write(
        tmp_path,
        {
            f"split={split}/day={day}/p.parquet": parquet({"id": [1, 2]})
            for split, day in [("train", 1), ("train", 2), ("test", 3)]
        },
    )
    assert verify(tmp_path, key_columns=["id", "day"], leakage_columns=["day"]).findings == ()
    write(tmp_path, {"split=test/day=2/p.parquet": parquet({"id": [2]})})
    assert only(verify(tmp_path, leakage_columns=["id", "day"]), "split_leakage").actual == 1
    assert only(verify(tmp_path, leakage_columns=["day"]), "split_leakage").actual == 1


@pytest.mark.parametrize(
    "test",
    [
        {"test/x/b.png": png(1)},
        {"test/b.png": png(1), "test/metadata.csv": "file_name\nb.png\n"},
        {"test.parquet": parquet({"image": [{"bytes": png(1), "path": None}]})},
        {"test.tar": tar({"0.image": png(1)})},
        {"test.zip": zipped({"b.png": png(1), "b.json": "{}"})},
    ],
    ids=["folder", "metadata", "embedded", "tar", "zip"],
)
@pytest.mark.parametrize("mode", ["all_checks", "basic_checks"])
def test_images_are_compared_by_their_bytes(tmp_path, test, mode):
    write(tmp_path, {"train/a.png": png(1), "train/b.png": png(2), **test})
    result = verify(tmp_path, mode=mode, leakage_columns=["image"], splits=["test=test*"])
    assert only(result, "split_leakage").actual == 1


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["train.csv", "holdout.csv"], ["test=holdout*"]),
        (["a.csv", "b.csv"], ["test=b.csv"]),
        (["train/a.csv", "train/b.csv", "train/c.tsv", "train/d.jsonl", "test.csv"], ["train=train/"]),
    ],
)
def test_data_left_unread_fails_until_its_split_is_stated(tmp_path, names, splits):
    shared = {"csv": "t\nshared\n", "tsv": "t\nother\n", "jsonl": lines({"t": "shared"})}
    write(
        tmp_path,
        {
            name: "t\nx\n"
            if name.startswith("train/") and name.endswith("csv")
            else shared[name.rpartition(".")[2]]
            for name in names
        },
    )
    for _ in range(2):
        assert {found.kind for found in verify(tmp_path, leakage_columns=["t"]).errors} == {"check_not_made"}
        stated = verify(tmp_path, leakage_columns=["t"], splits=splits)
        assert errors(stated) == {("split_leakage", "test, train")}
        record_manifest(tmp_path, tmp_path / "manifest.json", overwrite=True)


@pytest.mark.parametrize(
    "files",
    [
        {"test.tfrecord": tfrecord(b"x")},
        {"test.csv": "t\nb\n", "README.md": "---\nconfigs:\n- config_name: default\n  skiprows: 1\n---\n"},
    ],
    ids=["tfrecord", "skiprows"],
)
def test_rows_whose_columns_are_not_read_do_not_pass(tmp_path, files):
    result = verify(write(tmp_path, {"train.csv": "t\na\n", **files}), leakage_columns=["t"])
    assert ("check_not_made", next(iter(files))) in errors(result)


def test_nothing_to_compare_is_no_pass(tmp_path):
    write(tmp_path, {"train.csv": "t,u\na,\n", "test.csv": "t,u\nb,\n"})
    assert verify(tmp_path, leakage_columns=["t"]).passed
    for options in ({"leakage_columns": ["u"]}, {"exclude": ["test.csv"]}, {"splits": ["dev=typo*"]}):
        result = verify(tmp_path, **{"leakage_columns": ["t"], **options})
        assert {found.kind for found in result.errors} == {"check_not_made"}


@pytest.mark.parametrize("name", ["b.xlsx", "b.feather", "b.Csv", "b.csv.lz4", "part-00000"])
def test_a_table_in_a_format_that_is_not_read_fails_until_it_is_left_out(tmp_path, name):
    write(tmp_path, {"train/a.csv": "id\n1\n", "test/a.csv": "id\n2\n", f"test/{name}": "id\n1\n"})
    assert errors(verify(tmp_path, leakage_columns=["id"])) == {("check_not_made", f"test/{name}")}
    assert verify(tmp_path, leakage_columns=["id"], exclude=[name]).passed


@pytest.mark.parametrize(
    ("text", "value"),
    [("+5", 5), ("e\u0301", "\u00e9"), ("\u00e9", "e\u0301"), ("12:00:10", datetime.time(12, 0, 10))],
)
def test_other_spellings_of_a_value_are_the_same_value(tmp_path, text, value):
    write(tmp_path, {"train.csv": f"id\n{text}\n", "test.parquet": parquet({"id": [value]})})
    assert only(verify(tmp_path, leakage_columns=["id"]), "split_leakage").actual == 1


@pytest.mark.parametrize(("word", "passes"), [("NULL", True), ("\\N", True), ("NA", False)])
def test_a_databases_nulls_are_no_leak(tmp_path, word, passes):
    write(tmp_path, {"train.csv": f"id\n{word}\n1\n", "test.csv": f"id\n{word}\n2\n"})
    assert verify(tmp_path, leakage_columns=["id"]).passed == passes


@pytest.mark.parametrize("columns", [{"text": {"0": "a", "1": "b"}}, {"text": ["a", "b"], "n": 2}])
def test_a_json_object_of_whole_columns_is_not_one_row(tmp_path, columns):
    write(tmp_path, {"train.json": columns, "test.json": {"text": ["a"]}})
    assert errors(verify(tmp_path, leakage_columns=["text"])) == {
        ("check_not_made", f"{split}.json") for split in ("train", "test")
    }


@pytest.mark.parametrize("name", ["test.en", "test.jsonlines", "test.dat", "more.psv", "test/a.xyz"])
def test_a_split_with_an_unknown_extension_is_not_left_out(tmp_path, name):
    write(tmp_path, {"train.txt": "a\n", "dev.txt": "b\n", name: "a\n", "train.py": "", "model.bin": "x"})
    assert errors(verify(tmp_path, leakage_columns=["text"])) == {("check_not_made", name)}


@pytest.mark.parametrize(
    ("saved", "other", "kind"),
    [
        (pa.array([0.1], pa.float32()), 0.10000000149011612, "split_leakage"),
        ([MOMENT], "2026-01-02 03:04:05 UTC", "split_leakage"),
        (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), {"a": 1}, "split_leakage"),
        (["a\r\nb"], "a\nb", "split_leakage"),
        ([MOMENT], 1767323045000, "check_not_made"),
        ([True], "t", "check_not_made"),
    ],
)
def test_other_programs_spellings_match_or_are_refused(tmp_path, saved, other, kind):
    write(tmp_path, {"train.parquet": parquet({"v": saved}), "test.jsonl": lines({"v": other})})
    assert [found.kind for found in verify(tmp_path, leakage_columns=["v"]).errors] == [kind]


@pytest.mark.parametrize(("one", "other"), [("eval.csv", "test.csv"), ("train/a.csv", "train/val.csv")])
def test_files_with_different_keywords_are_not_merged_in_silence(tmp_path, one, other):
    write(tmp_path, {one: "k\n1\n", other: "k\n1\n", "dev/a.csv": "k\n2\n"})
    for check in ({"leakage_columns": ["k"]}, {"duplicate_files": True}):
        assert "one split or two" in only(verify(tmp_path, **check), "check_not_made").cause
        assert only(verify(tmp_path, splits=[f"other={other}"], **check), "split_leakage")
        assert verify(tmp_path, splits=[f"both={one}", f"both={other}"], **check).passed


def test_a_quote_that_joins_the_lines_of_a_tsv_file_hides_no_leak(tmp_path):
    write(tmp_path, {"train.tsv": 't\tn\n"open\t1\nleak\t0\n5"\t1\n', "test.tsv": "t\tn\nleak\t0\n"})
    assert "quoting: 3" in only(verify(tmp_path, leakage_columns=["t"]), "check_not_made").cause
    write(tmp_path, {"README.md": "---\nconfigs:\n- config_name: default\n  quoting: 3\n---\n"})
    assert errors(verify(tmp_path, leakage_columns=["t"])) == {("split_leakage", "test, train")}


def test_an_earlier_result_does_not_excuse_a_quote_that_joins_lines(tmp_path):
    files = {"train.tsv": 't\tn\n"open\t1\nleak\t0\n5"\t1\n', "test.tsv": "t\tn\nleak\t0\n"}
    write(tmp_path, files | {"datapackage.json": {"resources": [{"path": path} for path in files]}})
    result = verify(tmp_path, leakage_columns=["t"], since=verify(tmp_path))
    assert errors(result) == {("check_not_made", "train.tsv")}


@pytest.mark.parametrize(
    ("row", "error"),
    [("1,7,leak", ("check_not_made", "train.csv")), ("7,leak,", ("split_leakage", "test, train"))],
    ids=["R's row names", "a delimiter at the end"],
)
def test_a_field_that_the_header_does_not_name_hides_no_leak(tmp_path, row, error):
    write(tmp_path, {"train.csv": f"id,t\n{row}\n", "test.csv": "id,t\n8,leak\n"})
    assert errors(verify(tmp_path, leakage_columns=["t"])) == {error}


@pytest.mark.parametrize(("member", "passes"), [("c.jsonl", False), ("c.xlsx", False), ("stats.json", True)])
def test_a_table_in_an_archive_is_not_left_out(tmp_path, member, passes):
    archive = zipped({"a.csv": "t\nx\n", "b.csv": "t\ny\n", member: '{"t": "z"}'})
    write(tmp_path, {"train.zip": archive, "test.csv": "t\nz\n"})
    result = verify(tmp_path, leakage_columns=["t"])
    assert errors(result) == (set() if passes else {("check_not_made", "train.zip")})


def test_an_archive_in_no_split_is_listed_as_not_checked(tmp_path):
    write(tmp_path, SPLITS | {"more.zip": zipped(SPLITS)})
    assert "The columns of 1 file (more.zip)" in str(verify(tmp_path, leakage_columns=["id"]).not_checked)


def test_the_compared_columns_show_the_delimiter(tmp_path):
    write(tmp_path, {"train.csv": "k;v\n1;2,5\n", "test.csv": "k;v\n1;3\n"})
    for _ in range(2):
        assert errors(verify(tmp_path, leakage_columns=["k"])) == {("split_leakage", "test, train")}
        record_manifest(tmp_path, tmp_path / "manifest.json", overwrite=True)


def test_keys_that_were_saved_as_strings_are_compared_as_text(tmp_path):
    write(tmp_path, {"train.parquet": parquet({"code": ["250.1", "250.10"]})})
    assert verify(tmp_path, key_columns=["code"]).passed


def test_stating_a_binary_format_leaves_text_tables_as_they_are(tmp_path):
    write(tmp_path, {"train.csv": "k\n1\n", "test.feather": arrow({"k": [1]}, pa.ipc.new_file)})
    assert errors(verify(tmp_path, leakage_columns=["k"], format="arrow")) == {
        ("split_leakage", "test, train")
    }


@pytest.mark.parametrize("last", ["7,x\n", "7\n"], ids=["regular", "short row"])
def test_a_file_that_is_read_ahead_gives_all_its_rows_once(tmp_path, last):
    rows = "".join(f"{number},{'x' * 1000}\n" for number in range(3000))
    write(tmp_path, {"train.csv": "id,t\n" + rows + last})
    result = verify(tmp_path, key_columns=["id"])
    assert [(row.row, row.values) for row in result.offending_rows] == [(8, {"id": "7"}), (3001, {"id": "7"})]


def test_a_file_that_its_name_puts_in_two_splits_gets_that_as_the_cause(tmp_path):
    write(tmp_path, {"train_test.csv": "k\n1\n"})
    for check in ({"leakage_columns": ["k"]}, {"duplicate_files": True}):
        (error,) = verify(tmp_path, **check).errors
        assert "its path puts" in error.cause
