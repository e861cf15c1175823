"""GGUF files and their parts, against the `gguf` package."""

import struct

import gguf
import numpy as np
import pytest

from headrace.errors import InputError
from headrace.models import fetch_header
from tests.models import writers


def with_value(kind, body):
    return b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1) + b"k" + struct.pack("<I", kind) + body


@pytest.mark.parametrize("options", [{}, {"big_endian": True}, {"alignment": 256}], ids=str)
def test_every_type_is_where_the_makers_reader_finds_it(tmp_path, options):
    kinds = gguf.GGML_QUANT_SIZES.items()
    tensors = {kind.name: (np.zeros((3, 2 * size), "uint8"), kind) for kind, (_, size) in kinds}
    (path,) = writers.gguf(tmp_path / "m.gguf", tensors, **options)
    header, theirs = fetch_header(path), gguf.GGUFReader(path)
    assert [(one.name, one.shape, one.elements, one.bytes, one.offset) for one in header.tensors] == [
        (one.name, tuple(one.shape[::-1]), one.n_elements, one.n_bytes, one.data_offset)
        for one in theirs.tensors
    ]
    assert all(one.dtype == one.name for one in header.tensors if "Q" in one.name)
    assert (header.format, header.complete, header.warnings) == ("gguf", True, ())
    assert path.read_bytes().startswith(header.data)
    assert {
        key: header.metadata[key] for key in ("general.architecture", "nested", "tokenizer.ggml.tokens")
    } == {
        "general.architecture": "llama",
        "nested": "[[1, 2], [3]]",
        "tokenizer.ggml.tokens": "[20 values of type string]",
    }


@pytest.mark.parametrize("words", [20, 13_000, 50_000])
def test_at_most_twice_the_header_is_sent(tmp_path, http_server, words):
    (path,) = writers.gguf(tmp_path / "m.gguf", {"w": np.zeros(10**6, "f")}, words=words)
    header = fetch_header(http_server.put("m.gguf", path))
    assert header.tensors == fetch_header(path).tensors
    assert http_server.bytes_sent <= 2 * len(header.data) + 256 * 1024
    assert header.rounds <= 3


def test_any_part_or_the_folder_gives_the_whole_model(tmp_path):
    parts = writers.gguf(tmp_path / "m.gguf", writers.arrays(), split=2)
    for location in (*parts, tmp_path):
        header = fetch_header(location)
        assert [one.name for one in header.tensors] == list(writers.arrays())
        assert (header.metadata["llama.block_count"], header.complete, header.warnings) == ("3", True, ())
        assert [one.path for one in header.files] == [path.name for path in parts]


def test_a_whole_file_that_is_named_as_a_part_is_not_complete(tmp_path):
    (path,) = writers.gguf(tmp_path / "m-00001-of-00002.gguf", writers.arrays())
    assert fetch_header(path).complete is False
    assert fetch_header(path.rename(tmp_path / "m-00001-of-00001.gguf")).complete


def test_parts_that_are_short_swapped_missing_or_renamed(tmp_path):
    first, second, third = writers.gguf(tmp_path / "m.gguf", writers.arrays(), split=2)
    third.write_bytes(third.read_bytes()[:-1])
    assert [one.status for one in fetch_header(first).files] == ["ok", "ok", "truncated"]
    third.write_bytes(second.read_bytes())
    assert "split.no" in fetch_header(first).damage[0]
    second.unlink()
    with pytest.raises(InputError, match=f"{second.name} is missing"):
        fetch_header(first)
    with pytest.raises(InputError, match="one of 3 parts"):
        fetch_header(first.rename(tmp_path / "renamed.gguf"))


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"GGUF\x01\0\0\0", "version 1"),
        (b"GGUF" + struct.pack("<IQQ", 3, 2**60, 0), "the limit"),
        (with_value(8, struct.pack("<Q", 2**62)), "truncated"),
        (with_value(9, struct.pack("<IQ", 8, 2**60)), "truncated"),
        (with_value(9, struct.pack("<IQ", 9, 1) * 5000), "deep"),
        (with_value(13, bytes(8)), "the type 13"),
    ],
    ids=range(6),
)
def test_impossible_claims_are_refused(saved, data, why):
    with pytest.raises(InputError, match=why):
        fetch_header(saved(data))
