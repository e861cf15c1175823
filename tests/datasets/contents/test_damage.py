"""Damage that fails every run, and `check_contents`."""

import gzip
import io
import struct
import subprocess
import wave
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pytest

from headrace.datasets import record_manifest, verify
from headrace.datasets.rows.text import BLOCK_BYTES
from headrace.datasets.scan.small_files import MIN_FILES
from headrace.formats.detect import HEAD_BYTES
from tests.datasets.making import (
    TRAIN,
    arrow,
    card,
    errors,
    only,
    parquet,
    png,
    sums,
    tar,
    tfrecord,
    warnings,
    write,
    zipped,
)
from tests.datasets.peers import peer_python

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n".encode()
PAGE = b"\n<!DOCTYPE html>\n<p>Sign in</p>"
SAMPLES = tar({f"{number}.{field}": b"x" for number in range(3) for field in ("seg", "cls")})


def saved(save):
    sink = io.BytesIO()
    save(sink)
    return sink.getvalue()


def save_wav(sink):
    with wave.open(sink, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(100))


def save_hdf5(sink):
    with h5py.File(sink, "w") as file:
        file["x"] = np.arange(100)


DAMAGED = {
    "a.parquet": parquet({"a": [1]})[:-1],
    "a.arrow": arrow({"a": [1]}, pa.ipc.new_file)[:-3],
    "a.csv.gz": gzip.compress(b"a\n1\n1,2\n" + TRAIN * 400_000)[:-4],
    "a.jsonl.gz": b"",
    "a.fastq.gz": gzip.compress(TRAIN)[:-4],
    "a.bin.gz": gzip.compress(TRAIN)[:-4],
    "b.csv": TRAIN + bytes(100),
    "a.json": b'[{"a": 1},\n',
    "a.png": POINTER,
    "b.png": b"",
    "a.jpg": PAGE,
    "a.wav": b"",
    "a.h5ad": POINTER,
    "a.tar": SAMPLES[:2048],
    "a.tfrecord": tfrecord(b"abc")[:-1],
}


@pytest.mark.parametrize("mode", ["all_checks", "basic_checks"])
@pytest.mark.parametrize("name", DAMAGED)
def test_certain_damage_fails_although_it_was_recorded(tmp_path, name, mode):
    recording = record_manifest(write(tmp_path, {name: DAMAGED[name]}), tmp_path / "manifest.json")
    assert [found.kind for found in recording.warnings] == ["damaged_file"]
    assert errors(verify(tmp_path, mode=mode)) == {("damaged_file", name)}
    allowed = verify(tmp_path, mode=mode, allow_damaged=True)
    assert (errors(allowed), warnings(allowed)) == (set(), {("damaged_file", name)})


def test_harmless_oddities_pass(tmp_path):
    files = {
        "a.jsonl": b"",
        "b.jsonl": b'{"a": 1}\n{oops}\n',
        "page.html": PAGE,
        "_SUCCESS": b"",
        "_temporary/a.parquet": b"",
    }
    result = verify(write(tmp_path, files | {"SHA256SUMS": sums(files)}))
    assert (errors(result), warnings(result)) == (set(), {("unreadable_file", "b.jsonl")})


def test_damage_is_seen_among_many_small_files(tmp_path):
    files = {f"{number}.png": png(number % 256) for number in range(MIN_FILES)}
    files |= {"a.png": POINTER, "b.png": PAGE, "c.png": b""}
    result = verify(write(tmp_path, files | {"SHA256SUMS": sums(files)}))
    assert errors(result) == {("damaged_file", f"{name}.png") for name in "abc"}


def test_a_gap_in_the_shards_fails_unless_it_was_left_out(tmp_path):
    write(tmp_path, {f"train-0000{number}-of-00003.csv": TRAIN for number in (0, 2)})
    record_manifest(tmp_path, tmp_path / "manifest.json")
    assert only(verify(tmp_path), "damaged_file").cause == "missing shard train-00001-of-00003"
    assert verify(tmp_path, allow_damaged=True).passed
    assert verify(tmp_path, exclude=["*00001-of*"]).passed


def test_one_downloaded_shard_of_three_passes_with_include(tmp_path):
    write(tmp_path, {"data/train-00000-of-00003.csv": TRAIN, "README.md": card(train=9, test=2)})
    assert verify(tmp_path, mode="basic_checks", include=["data/train-00000-*"]).findings == ()
    assert not verify(tmp_path, mode="basic_checks", include=["data/train-*"]).passed


def tiff(order):
    """The directory comes first and the pixels last, so a cut leaves the directory whole."""
    tags = b"".join(struct.pack(order + "HHII", tag, 4, 1, value) for tag, value in ((273, 38), (279, 60)))
    return (b"II" if order == "<" else b"MM") + struct.pack(order + "HIH", 42, 8, 2) + tags + bytes(64)


def box(kind, content):
    return struct.pack(">I4s", len(content) + 8, kind) + content


def ogg_page(flags):
    return b"OggS\0" + bytes([flags]) + bytes(20) + b"\1\x09" + b"x" * 9


# The first end marker is that of a thumbnail.
JPEG = b"\xff\xd8\xff\xe1\0\6\xff\xd8\xff\xd9\xff\xda\0\2" + b"x" * 30 + b"\xff\xd9"

WHOLE = {
    "a.jpg": JPEG,
    "a.gif": b"GIF89a" + b"x" * 30 + b"\0;",
    "a.bmp": b"BM" + struct.pack("<II", 40, 0) + b"x" * 30,
    "a.mp4": box(b"ftyp", b"isom") + box(b"mdat", b"x" * 30) + box(b"moov", b""),
    "a.ogg": ogg_page(2) + ogg_page(4),
    "a.tif": tiff("<"),
    "a.tiff": tiff(">"),
    "a.png": png(),
    "a.wav": saved(save_wav),
    "a.zip": zipped({"a.bin": b"needle"}),
    "a.npy": saved(lambda sink: np.save(sink, np.arange(9))),
    "a.h5ad": saved(save_hdf5),
    "a.bin.gz": gzip.compress(b"abc"),
    "a.parquet": parquet({"a": [1, 2]}),
    "a.arrow": arrow({"a": [1, 2, 3]}),
    "a.tar": SAMPLES.rstrip(b"\0").ljust(7168, b"\0"),
    "a.tar.gz": gzip.compress(SAMPLES),
    "a.tfrecord": tfrecord(b"abc"),
    "a.jsonl": b'{"a": 1}',
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_file_passes_with_no_manifest_and_no_cut_one_does(tmp_path, name):
    whole = WHOLE[name]
    assert verify(write(tmp_path, {name: whole}), check_contents=True).findings == ()
    for size in {1, 5, len(whole) // 3, len(whole) // 2, len(whole) - 8, len(whole) - 2} - {0}:
        result = verify(write(tmp_path, {name: whole[:size]}), check_contents=True)
        assert not result.passed, size


@pytest.mark.parametrize(
    ("name", "whole", "part"),
    [
        (
            "a.parquet",
            parquet({"a": ["needle"]}, compression="none", write_page_checksum=True, write_statistics=False),
            b"needle",
        ),
        ("a.zip", zipped({"a.bin": b"needle"}, zipfile.ZIP_STORED), b"needle"),
        ("a.tfrecord", tfrecord(b"x", b"needle"), b"needle"),
        ("a.tar", SAMPLES, b"2.seg"),
        ("a.png", png(), b"IDAT"),
    ],
    ids=["parquet", "zip", "tfrecord", "tar", "png"],
)
def test_a_changed_byte_fails_the_formats_own_checksum(tmp_path, name, whole, part):
    write(tmp_path, {name: whole.replace(part, part.swapcase())})
    assert errors(verify(tmp_path, check_contents=True)) == {("damaged_file", name)}


def test_a_phone_may_append_data_to_a_jpeg(tmp_path):
    assert verify(write(tmp_path, {"a.jpg": JPEG + b"more"}), check_contents=True).findings == ()


def test_samples_and_records_are_rows(tmp_path):
    files = {
        "train-0.tar": SAMPLES,
        "train-1.tar.gz": gzip.compress(SAMPLES),
        "test.tfrecord-00000-of-00001": tfrecord(b"a", b""),
    }
    result = verify(write(tmp_path, files), check_contents=True)
    assert (result.splits, result.columns) == (
        {"train": 6, "test": 2},
        {"train": {"seg": "any", "cls": "any"}},
    )
    packed = write(tmp_path / "other", {"all.tar": tar({"a.csv": TRAIN, "b.csv": TRAIN})})
    assert verify(packed, check_contents=True).splits == {}


def test_the_files_that_metadata_names_must_be_there(tmp_path):
    write(tmp_path, {"train/a.png": png(), "train/metadata.csv": "file_name,label\n./a.png,0\nx/b.png,1\n"})
    assert errors(verify(tmp_path, check_contents=True)) == {("missing_file", "train/x/b.png")}


@pytest.mark.parametrize(
    "files", [*({"a.png": png(), name: b"x"} for name in ("b.mp3", "b.dcm", "b.avro")), {"a.bin": b"x"}, {}]
)
def test_contents_that_cannot_be_checked_do_not_pass(tmp_path, files):
    assert errors(verify(write(tmp_path, files), check_contents=True)) == {("check_not_made", None)}


def test_a_smaller_file_is_called_truncated_only_if_it_may_be(tmp_path):
    old = {"a.parquet": parquet({"a": [1], "b": [2]}), "b.csv": TRAIN, "c.png": png() + b"more"}
    record_manifest(write(tmp_path, old), tmp_path / "manifest.json")
    result = verify(write(tmp_path, {"a.parquet": parquet({"a": [1]}), "c.png": png()}))
    assert [found.cause[:14] for found in result.errors if found.kind == "checksum_mismatch"] == [
        "it is readable"
    ] * 2


WRITE = """
import json, os, sys, webdataset
from PIL import Image
from tfrecord import TFRecordWriter
os.chdir(sys.argv[1])
picture = Image.effect_noise((64, 64), 60).convert("RGB")
for extension in ("jpg", "png", "gif", "bmp", "webp", "tif"):
    picture.save("a." + extension)
picture.save("pages.tiff", save_all=True, append_images=[picture] * 2, compression="tiff_lzw")
picture.save("big.tif", big_tiff=True)
picture.save("progressive.jpg", progressive=True, comment=b"\\xff\\xd9")
with webdataset.TarWriter("a.tar") as sink:
    for number in range(7):
        sink.write({"__key__": f"x/{number}", "seg.png": picture, "json": {"n": number}})
writer = TFRecordWriter("a.tfrecord")
for number in range(7):
    writer.write({"n": (number, "int")})
writer.close()
"""


@pytest.mark.slow
def test_files_of_other_writers_pass_whole_and_fail_cut(tmp_path):
    subprocess.run([peer_python(), "-c", WRITE, tmp_path], check=True)
    for path in list(tmp_path.iterdir()):
        result, whole = verify(path, check_contents=True), path.read_bytes()
        rows = 7 if path.suffix in (".tar", ".tfrecord") else 1
        assert (result.findings, result.splits) == ((), {"train": rows}), path
        if path.suffix == ".jpg":
            path.write_bytes(whole + b"what a phone appends")
            assert verify(path, check_contents=True).passed
        path.write_bytes(whole[: len(whole) // 2 + 1])
        assert errors(verify(path, check_contents=True)) == {("damaged_file", path.name)}


def test_a_malformed_row_is_a_warning_but_hides_no_cut(tmp_path):
    rows = b'{"a": 1}\n{oops}\n{"a": 2}'
    result = verify(write(tmp_path, {"a.jsonl": rows}), check_contents=True)
    assert (result.passed, "The later rows of 1 file (a.jsonl)" in str(result.not_checked)) == (True, True)
    cut = verify(write(tmp_path, {"a.jsonl": rows[:-1]}), check_contents=True)
    assert errors(cut) == {("damaged_file", "a.jsonl")}


def test_a_table_that_is_not_text_is_not_called_whole(tmp_path):
    result = verify(write(tmp_path, {"a.csv": bytes(range(255, 0, -1))}), check_contents=True)
    assert errors(result) == {("check_not_made", "a.csv")}


@pytest.mark.parametrize(
    ("name", "passes"),
    [("x-00000-of-00002.h5", False), ("x-00001-of-00002.npy", False), ("1-of-2.jpg", True)],
)
def test_shards_without_rows_may_have_no_gap_either(tmp_path, name, passes):
    record_manifest(write(tmp_path, {name: b"x"}), tmp_path / "manifest.json")
    assert (verify(tmp_path).passed, verify(tmp_path, allow_damaged=True).passed) == (passes, True)


def test_a_result_that_unpacked_nothing_does_not_excuse_a_cut(tmp_path):
    files = {"a.fastq.gz": DAMAGED["a.fastq.gz"]}
    earlier = verify(write(tmp_path, files | {"SHA256SUMS": sums(files)}), count_rows=False)
    assert (earlier.passed, errors(verify(tmp_path, since=earlier))) == (
        True,
        {("damaged_file", "a.fastq.gz")},
    )


def test_allowed_damage_keeps_the_count_that_can_be_made(tmp_path):
    write(tmp_path, {"train.csv": TRAIN + bytes(100), "README.md": card(train=4)})
    assert (verify(tmp_path).passed, verify(tmp_path, allow_damaged=True).passed) == (False, True)


@pytest.mark.parametrize(
    "content",
    [
        SAMPLES[:2048] + bytes(1024) + SAMPLES[3072:],
        SAMPLES[:2048].ljust(10 * len(SAMPLES), b"\0"),
        SAMPLES * 2,
    ],
    ids=["zeroed", "preallocated", "joined"],
)
def test_zeros_end_a_tar_only_where_its_padding_does(tmp_path, content):
    assert errors(verify(write(tmp_path, {"a.tar": content}), check_contents=True)) == {
        ("damaged_file", "a.tar")
    }


@pytest.mark.parametrize("blocks", [1, 20, 64, 2048])
def test_a_tar_may_have_any_usual_size_of_record(tmp_path, blocks):
    record, members = 512 * blocks, SAMPLES[:7168]
    padded = members.ljust(-(-len(members) // record) * record, b"\0")
    assert verify(write(tmp_path, {"a.tar": padded}), check_contents=True).findings == ()


@pytest.mark.parametrize(
    ("name", "row"), [("a.csv", b"1,x\n"), ("a.jsonl", b'{"a": 1}\n'), ("a.txt", b"x\n")]
)
def test_a_run_of_zeros_in_text_is_damage(tmp_path, name, row):
    for before in (700, (HEAD_BYTES - 100) // len(row), (BLOCK_BYTES - 100) // len(row)):
        write(tmp_path, {name: row * before + bytes(512) + row * 9})
        cause = only(verify(tmp_path, check_contents=True), "damaged_file").cause
        assert f"zero bytes at byte {before * len(row):,}" in cause


@pytest.mark.parametrize(
    ("content", "passes"),
    [
        (TRAIN + b"4", False),
        (b'a,b\n1,2\n1,2,3\n4,"cut', False),
        (TRAIN + b"4,four", True),
        (b"a,b\n1\n2", True),
        ("a,b\n1,2\n3".encode("utf-16"), False),
        ("a,b\n1,2\n3,4".encode("utf-16"), True),
    ],
)
def test_a_table_may_not_end_inside_a_row(tmp_path, content, passes):
    result = verify(write(tmp_path, {"a.csv": content}), check_contents=True)
    assert errors(result) == (set() if passes else {("damaged_file", "a.csv")})


STAND_INS = {
    b'<?xml version="1.0" encoding="UTF-8"?>\n<Error><Code>AccessDenied</Code></Error>': "AccessDenied",
    b"404: Not Found": "404: Not Found",
    b"Entry not found": "Entry not found",
    b'{"error":"Repository not found"}': "Repository not found",
    b"/annex/objects/SHA256E-s9--aa.csv\n": "git annex get",
}


@pytest.mark.parametrize("extension", ["csv", "jsonl", "png"])
def test_an_error_message_is_not_data(tmp_path, extension):
    """There are enough files for the short cut that small ones take."""
    files = {f"{number:03}.{extension}": b'{"a": 1}' for number in range(MIN_FILES * (extension != "csv"))}
    files |= {f"x{number}.{extension}": body for number, body in enumerate(STAND_INS)}
    result = verify(write(tmp_path, files | {"SHA256SUMS": sums(files)}))
    assert [found.kind for found in result.errors] == ["damaged_file"] * len(STAND_INS)
    assert all(part in found.cause for part, found in zip(STAND_INS.values(), result.errors, strict=True))


def test_a_split_with_no_rows_is_a_warning(tmp_path):
    result = verify(write(tmp_path, {"train.csv": TRAIN, "test.csv": "id,text\n"}), check_contents=True)
    assert (errors(result), warnings(result)) == (set(), {("empty_split", "test")})


def test_shards_of_two_versions_do_not_pass(tmp_path):
    write(
        tmp_path, {f"data/train-0000{n}-of-0000{total}.csv": TRAIN for n, total in ((0, 1), (0, 2), (1, 2))}
    )
    assert "two versions" in only(verify(tmp_path, check_contents=True), "damaged_file").cause
    assert verify(tmp_path, check_contents=True, exclude=["*-of-00001.csv"]).findings == ()
    assert verify(write(tmp_path, {"README.md": card(train=9)})).passed


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["0.cls", "0.CLS"], "two members of the same name"), (["0.x", "1.x", "0.cls", "1.cls"], "not next to")],
)
def test_samples_that_webdataset_cannot_read_are_malformed_rows(tmp_path, names, cause):
    result = verify(write(tmp_path, {"a.tar": tar(dict.fromkeys(names, b"1"))}), check_contents=True)
    assert cause in only(result, "unreadable_file").cause


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz", "a.zip"])
@pytest.mark.parametrize("member", ["a.png", "a.wav", "a.arrow"])
def test_a_file_that_was_cut_before_it_was_packed_is_found(tmp_path, name, member):
    def packed(content):
        if name == "a.zip":
            return zipped({member: content})
        return (gzip.compress if name.endswith("gz") else bytes)(tar({member: content}))

    assert verify(write(tmp_path, {name: packed(WHOLE[member])}), check_contents=True).findings == ()
    cut = verify(write(tmp_path, {name: packed(WHOLE[member][:-9])}), check_contents=True)
    assert member in only(cut, "damaged_file").cause


def test_malformed_samples_hide_no_damaged_member(tmp_path):
    write(tmp_path, {"a.tar": tar({"0.png": png(), "1.png": png()[:-9], "0.cls": b"1", "1.cls": b"1"})})
    assert "its member 1.png is damaged" in only(verify(tmp_path, check_contents=True), "damaged_file").cause


def test_a_file_that_is_named_after_a_split_is_not_passed_over(tmp_path):
    write(tmp_path, {"test.csv": TRAIN, "train.bin": b"x", "train.py": b"x"})
    assert "train.bin" in only(verify(tmp_path, check_contents=True), "check_not_made").cause
    assert verify(tmp_path, check_contents=True, exclude=["*.bin"]).passed


def test_an_array_from_python_2_is_checked_without_a_warning(tmp_path, recwarn):
    write(tmp_path, {"a.npy": WHOLE["a.npy"].replace(b"(9,), } ", b"(9L,), }")})
    assert (verify(tmp_path, check_contents=True).findings, list(recwarn)) == ((), [])
