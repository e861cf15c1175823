"""Row counts, against pandas, `json`, Arrow's writers and Hugging Face `datasets` itself."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import random
import subprocess
from unittest import mock

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from headrace.datasets import verify
from headrace.datasets.rows import delimited, jsons, text
from headrace.datasets.rows.batches import read_batches
from headrace.datasets.rows.dialect import Dialect
from headrace.datasets.rows.files import count_forwards
from headrace.datasets.rows.text import UnreadableError
from headrace.datasets.rows.values import spelled
from tests.datasets.making import TRAIN, arrow, card, errors, only, parquet, sums, warnings, write, zipped
from tests.datasets.peers import OFFLINE, peer_python

block_sizes = st.sampled_from([1, 2, 3, 7, 16, 1 << 20])


def count(data, format, block=1 << 20, **dialect):
    """Returns the rows, or None for a file that is refused."""
    with mock.patch.object(text, "BLOCK_BYTES", block):
        try:
            return count_forwards(io.BytesIO(data), format, Dialect(**dialect)).rows
        except UnreadableError:
            return None


def read_columns(*arguments):
    return [row for batch in read_batches(*arguments) for row in zip(*batch, strict=True)]


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=25).map("".join)


@settings(max_examples=300)
@given(soup("a", "é", ",", ",", '"', '"', '""', " ", "\t", "\n", "\n", "\r\n"), block_sizes, st.booleans())
@example('1,5" disk\n2,"x\ny"\n', 3, False)
def test_csv_is_counted_or_refused_as_pandas_does(body, block, tabs):
    separator = "\t" if tabs else ","
    data = f"x{separator}y\n{body}".encode()
    try:
        frame = pd.read_csv(io.BytesIO(data), sep=separator, dtype=str)
    except pd.errors.ParserError:
        frame = None
    expected = None if frame is None else len(frame)
    assert count(data, "tsv" if tabs else "csv", block) == expected
    # Where rows have more fields than the header, pandas takes the first for an index, and we do not guess.
    if frame is not None and isinstance(frame.index, pd.RangeIndex):
        with mock.patch.object(text, "BLOCK_BYTES", block):
            rows = read_columns(io.BytesIO(data), "tsv" if tabs else "csv", Dialect(), ["x"])
            assert len(list(rows)) == expected


@given(
    st.lists(st.tuples(*[st.text('a,"\r\n é', max_size=5)] * 2), max_size=8),
    st.sampled_from(["\n", "\r\n", "\r"]),
    block_sizes,
)
def test_csv_fields_are_read_back_as_written(rows, ending, block):
    sink = io.StringIO()
    csv.writer(sink, lineterminator=ending, quoting=csv.QUOTE_ALL).writerows([("x", "y"), *rows])
    data = sink.getvalue().encode("utf-8-sig")
    assert count(data, "csv", block) == len(rows)
    with mock.patch.object(text, "BLOCK_BYTES", block):
        read = read_columns(io.BytesIO(data), "csv", Dialect(), ["x", "y"])
        assert [tuple(field.decode() for field in row) for row in read] == rows


@given(soup("a", "é", "\n", "\r", "\r\n", "\f", "\u2028", " "), block_sizes)
def test_text_lines_are_those_of_universal_newlines(body, block):
    expected = len(io.StringIO(body, newline=None).readlines())
    assert count(body.encode(), "text", block) == expected
    with mock.patch.object(text, "BLOCK_BYTES", block):
        assert len(list(read_columns(io.BytesIO(body.encode()), "text", Dialect(), ["text"]))) == expected


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(', n:"}{\n\\é', max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abn"), inner, max_size=3),
    max_leaves=4,
)
records = st.lists(st.dictionaries(st.sampled_from("abc"), values, max_size=3), max_size=6)


@given(records, st.sampled_from([None, 1]), st.sampled_from(["\n", "\r\n", "\n\n", " "]), block_sizes)
def test_json_records_are_counted_in_every_layout(items, indent, between, block):
    lines = "".join(json.dumps(item, indent=indent, ensure_ascii=False) + between for item in items)
    assert count(lines.encode(), "json", block) == len(items)
    assert count(json.dumps([*items, 1e22], indent=indent).encode(), "json", block) == len(items) + 1
    wrapped = json.dumps({"about": items, "data": items, "n": 12345}, indent=indent).encode()
    assert count(wrapped, "json", block, field="data") == len(items)
    assert count(wrapped, "json", block) == 1


@given(st.lists(records, max_size=3), block_sizes)
def test_both_json_paths_give_the_same_columns_and_values(parts, block):
    items = [item for part in parts for item in part]
    results = []
    # Only lines take the fast path.
    for layout in ("".join(json.dumps(item) + "\n" for item in items), json.dumps(items)):
        with mock.patch.object(text, "BLOCK_BYTES", block):
            summary = count_forwards(io.BytesIO(layout.encode()), "json", Dialect())
            batches = jsons.read_records(text.utf8_blocks(io.BytesIO(layout.encode()), ""), "")
            results.append((summary, [spelled(record, str) for batch in batches for record in batch]))
    assert results[0] == results[1]


@settings(max_examples=150)
@given(records.filter(bool), st.data())
def test_the_fast_json_path_agrees_with_the_exact_one_on_damaged_lines(items, data):
    lines = "".join(json.dumps(item) + "\n" for item in items)
    at = data.draw(st.integers(1, len(lines) - 1))
    insert = data.draw(st.sampled_from(["", "n", "null", " nan", ",", '"', "}", "{", "\n", "\\", "0", "\0"]))
    damaged = (lines[:at] + insert + lines[at + data.draw(st.integers(0, 3)) :]).encode()
    try:
        expected = sum(1 for _ in jsons._Reader(text.utf8_blocks(io.BytesIO(damaged), ""), 0).records(""))
    except UnreadableError:
        expected = None
    assert count(damaged, "json") == expected


@pytest.mark.parametrize(
    "line",
    [
        '{"c":010000000000000000000000}',
        '{"a": nan}',
        '{"a":nul}',
        '{"a": [1,  nil]}',
        '{"a": nullx}',
        "null",
        '{"a": 1} null',
        "[1]",
        '{"a":',
    ],
)
def test_a_bad_json_line_is_named_however_far_in_it_is(line):
    good = b'{"a": null, "text": "yes, no"}\n'
    data = good * 40_000 + line.encode() + b"\n" + good * (0 if line.endswith(":") else 40_000)
    with pytest.raises(UnreadableError, match=r"line 40,00[12] "):
        count_forwards(io.BytesIO(data), "json", Dialect())


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, lambda d: pa.compress(d, "zstd", True)]
)
@pytest.mark.parametrize(
    ("format", "data"), [("csv", TRAIN), ("parquet", parquet({"a": [1, 2, 3]}))], ids=["csv", "parquet"]
)
def test_compressed_files_are_counted_and_refused_when_cut(pack, format, data):
    assert count(pack(data), format) == 3
    assert count(pack(data)[:-6], format) is None


@pytest.mark.parametrize("mode", ["all_checks", "basic_checks"])
@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("train.parquet", lambda: parquet({"a": range(5)})),
        ("train.parquet.gz", lambda: gzip.compress(parquet({"a": range(5)}))),
        ("train.arrow", lambda: arrow({"a": range(5)})),
        ("train.arrow", lambda: arrow({"a": range(5)}, pa.ipc.new_file)),
        ("train.csv", lambda: parquet({"a": range(5)})),
        ("train.zip", lambda: zipped({"a.csv": TRAIN, "b/c.csv": b"x\n1\n2\n", "__MACOSX/d.csv": TRAIN})),
        ("train.zip", lambda: zipped({f"{number}.png": b"" for number in range(5)})),
    ],
)
def test_binary_formats_are_counted_and_refused_when_cut(tmp_path, name, make, mode):
    write(tmp_path, {name: make(), "README.md": card(train=5)})
    assert verify(tmp_path, mode=mode).splits == {"train": 5}
    write(tmp_path, {name: make()[:-11]})
    assert errors(verify(tmp_path, mode=mode)) == {("damaged_file", name)}
    assert errors(verify(tmp_path, mode=mode, allow_damaged=True)) == {("unreadable_file", name)}


BINARY = {
    "a.parquet": parquet({"a": ["x", "y", "z"]}),
    "a.arrow": arrow({"a": ["x", "y", "z"]}),
    "b.arrow": arrow({"a": ["x", "y", "z"]}, pa.ipc.new_file),
    "a.zip": zipped({"é.csv": b"a\nx\ny\nz\n"}),
    "a.csv.gz": gzip.compress(b"a\nx\ny\nz\n", mtime=0),
}


@pytest.mark.parametrize("name", BINARY)
@settings(max_examples=40)
@given(data=st.data())
def test_a_damaged_byte_is_a_finding_and_never_a_crash(tmp_path, name, data):
    damaged = bytearray(BINARY[name])
    damaged[data.draw(st.integers(0, len(damaged) - 1))] ^= data.draw(st.integers(1, 255))
    write(tmp_path, {name: bytes(damaged), "SHA256SUMS": sums({name: BINARY[name]})})
    assert ("checksum_mismatch", name) in errors(verify(tmp_path, key_columns=["a"]))


def test_a_parquet_footer_longer_than_the_kept_tail_is_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr("headrace.datasets.rows.columnar.BLOCK_BYTES", 16)
    write(tmp_path, {"train.parquet": parquet({"a": range(50)}, row_group_size=1)})
    assert verify(tmp_path).splits == {"train": 50}


@pytest.mark.parametrize(("format", "start"), [("csv", b"a\n"), ("json", b'{"a": "')])
def test_a_record_past_the_limit_is_refused(monkeypatch, format, start):
    for module in (text, jsons, delimited):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 2 << 20)
    with pytest.raises(UnreadableError, match="longer than the limit of 2 MiB"):
        count_forwards(io.BytesIO(start + b"x" * (5 << 20)), format, Dialect())


def test_another_delimiter_is_suggested_as_the_cause():
    with pytest.raises(UnreadableError, match=r"row 2 has 2 fields.*is its delimiter not ','"):
        count_forwards(io.BytesIO(b"a;b\n1;2\n1;2,5\n"), "csv", Dialect())


def test_a_deeply_nested_record_is_refused():
    with pytest.raises(UnreadableError, match="nested too deeply"):
        count_forwards(io.BytesIO(b'{"a":' + b"[" * 500_000 + b"]" * 500_000 + b"}\n"), "json", Dialect())


def test_unreadable_rows_only_fail_where_a_count_is_expected(tmp_path):
    files = {"train.csv": b"a\ncaf\xe9\n"}
    result = verify(write(tmp_path / "listed", {**files, "SHA256SUMS": sums(files)}))
    assert (errors(result), warnings(result), result.splits) == (
        set(),
        {("unreadable_file", "train.csv")},
        {},
    )
    result = verify(write(tmp_path / "counted", {**files, "README.md": card(train=1)}))
    assert "not valid UTF-8 at byte 5" in only(result, "unreadable_file").cause
    assert not result.passed


def config(options):
    return f"configs:\n- config_name: default\n  {options}\n"


READER_OPTIONS = [
    ("train.csv", b"a;b\n1;2\n3,1,1;4\n", 'sep: ";"', 2),
    ("train.csv", b"1,2\n3,4\n", "column_names: [a, b]", 2),
    ("train.csv", b"1,2\n3,4\n", "header: null", 2),
    ("train.tsv", b'a\tb\n1\t"x\n2\ty"\n', "quoting: 3", 2),
    ("train.csv", b"a\ncaf\xe9\n", "encoding: latin-1", 1),
    ("train.json", b'{"v": 1, "data": [{"a": 1}, {"a": 2}]}', "field: data", 2),
]


@pytest.mark.parametrize(("name", "data", "options", "rows"), READER_OPTIONS)
def test_a_cards_reader_options_are_followed(tmp_path, name, data, options, rows):
    result = verify(write(tmp_path, {name: data, "README.md": card(config(options), train=rows)}))
    assert (result.passed, result.splits) == (True, {"train": rows})


def test_a_reader_option_that_is_not_followed_gives_no_count(tmp_path):
    result = verify(write(tmp_path, {"train.csv": TRAIN, "README.md": card(config("skiprows: 1"), train=2)}))
    assert (result.splits, errors(result)) == ({}, {("nothing_compared", None)})
    assert any("skiprows" in note for note in result.not_checked)


LOAD = """
import datasets, json, sys
def rows(folder):
    try:
        return {name: len(split) for name, split in datasets.load_dataset(folder).items()}
    except Exception:
        return None
print(json.dumps([rows(folder) for folder in sys.argv[1:]]))
"""


@pytest.mark.slow
def test_splits_and_counts_are_those_that_datasets_loads(tmp_path):
    chance = random.Random(0)
    folders = ["", "", "data/", "train/", "my-val/", "x/test_1/", "Test/", "__x/", ".x/", "split=dev/"]
    names = [
        "a",
        "train",
        "dev1",
        "x.eval",
        "contest",
        "b-00000-of-00001",
        "val-00000-of-00001",
        ".c",
        "TRAIN",
    ]
    datasets = [
        {name: data, "README.md": f"---\n{config(options)}---\n"} for name, data, options, _ in READER_OPTIONS
    ]
    datasets.append({"a.csv": TRAIN, "b.CSV": TRAIN})
    for _ in range(150):
        extension, header, row = chance.choice(
            [("csv", "a\n", "1\n"), ("jsonl", "", '{"a":1}\n'), ("txt", "", "a\n")]
        )
        paths = [f"{chance.choice(folders)}{chance.choice(names)}.{extension}" for _ in range(3)]
        datasets.append({path: header + row * 2**number for number, path in enumerate(paths)})
    places = [write(tmp_path / f"d{number}", files) for number, files in enumerate(datasets)]
    environment = os.environ | OFFLINE | {"HF_HOME": str(tmp_path / "home")}
    loaded = subprocess.run(
        [peer_python(), "-c", LOAD, *places], env=environment, capture_output=True, check=True
    )
    compared = 0
    for files, place, expected in zip(datasets, places, json.loads(loaded.stdout), strict=True):
        if expected is not None:
            described = {"README.md": card(**expected)} if "README.md" not in files else {}
            assert verify(write(place, described)).splits == expected, files
            compared += 1
    assert compared > 130
