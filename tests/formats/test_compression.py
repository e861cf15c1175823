import bz2
import gzip
import io
import lzma
import random
import struct

import pyarrow as pa
import pytest

from headrace.errors import InputError
from headrace.formats.compression import decompressed

FIRST, SECOND = random.Random(0).randbytes(70_000), b"second" * 9


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def read(data):
    return decompressed(io.BytesIO(data), "it").read()


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_joined_streams_are_read_through_their_padding(compress):
    assert (
        read(compress(FIRST) + compress(b"") + bytes(4) + compress(SECOND) + bytes(80_000)) == FIRST + SECOND
    )


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd])
def test_damage_to_a_later_stream_is_not_taken_for_the_end(compress):
    first, second = compress(b"first"), compress(SECOND)
    for damaged in (b"?" + second[1:], second[:4] + b"?" * 20 + second[24:], second[:3], second[:-1]):
        with pytest.raises(InputError, match="truncated or damaged"):
            read(first + damaged)


def test_zstd_may_start_with_a_skippable_frame_as_pzstd_writes_it():
    frames = (struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in map(zstd, (FIRST, SECOND)))
    assert read(b"".join(frames)) == FIRST + SECOND
