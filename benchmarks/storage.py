"""What the storage layer costs over the bare libraries.

Servers run in another process on loopback, so that the CPU time of this one is the client's alone.

- Streaming: one object is read in pieces of 1 MiB by `open_stream`, and by `requests`' `iter_content`
  from the same URL. Each side's bytes are compared with the file beforehand. From a bucket our side also
  checks the store's checksum, which the bare side does not; a second line gives it that work too.
  Buckets are served over TLS, as the real ones are, and gs:// also without. The S3 server is a plain
  file server with an md5 as its ETag, the costliest checksum that we check.
- Memory: the peak of a whole process that streams the object, against one that streams an eighth of it.
- Ranges: 8 KiB reads by `RangedReader`, and by a `requests.Session`.
- Small files: a local folder is listed and read, against `os.scandir` with `stat` and `open`.
"""

import hashlib
import os
import random
import sys
import time
from functools import partial

import google_crc32c
import requests

from benchmarks.harness import medians, run_process, show
from headrace import storage
from tests.support.http_server import served_apart
from tests.support.loopback import self_signed

MIB = 2**20
OBJECT_MIB = 512
RANGES = 2000
SMALL_FILES = 20_000
_STREAM = """
import sys
from headrace import storage
with storage.open_stream(sys.argv[1]) as stream:
    assert sum(map(len, iter(lambda: stream.read(2**20), b""))) == int(sys.argv[2])
"""


def cpu_seconds(work, expected):
    started = time.process_time()
    result = work()
    spent = time.process_time() - started
    if result != expected:
        raise RuntimeError(f"{work} gave a wrong answer")
    return spent


def our_pieces(location):
    with storage.open_stream(location) as stream:
        yield from iter(partial(stream.read, MIB), b"")


def bare_pieces(url):
    with requests.get(url, stream=True, timeout=60) as reply:
        yield from reply.iter_content(MIB)


def checked_pieces(url, algorithm):
    checksum = google_crc32c.Checksum() if algorithm == "CRC32C" else hashlib.md5()
    for piece in bare_pieces(url):
        checksum.update(piece)
        yield piece


def streaming(name, digest, ours, peer, **target):
    for pieces in (ours, peer):
        received = hashlib.sha256()
        for piece in pieces():
            received.update(piece)
        if received.digest() != digest:
            raise RuntimeError(f"{name}: wrong bytes")

    def measure(pieces):
        return lambda: cpu_seconds(lambda: sum(map(len, pieces())), OBJECT_MIB * MIB)

    mine, theirs = medians(measure(ours), measure(peer), repeats=5)
    show(name, mine / theirs, detail=f"{mine:.2f} s against {theirs:.2f} s for {OBJECT_MIB} MiB", **target)


def memory(name, root):
    small, large = (
        run_process([sys.executable, "-c", _STREAM, f"{root}/{file}", size * MIB]).peak_mb
        for file, size in (("small", OBJECT_MIB // 8), ("large", OBJECT_MIB))
    )
    detail = f"{large:.0f} MB against {small:.0f} MB"
    show(f"{name}: peak memory for 8 times the bytes", large / small, at_most=1.05, detail=detail)


def bucket(name, digest, root, url, algorithm):
    ours = partial(our_pieces, f"{root}/large")
    streaming(f"{name}: CPU against bare requests", digest, ours, partial(bare_pieces, url), at_most=1.3)
    checked = partial(checked_pieces, url, algorithm)
    streaming(f"{name}: CPU against requests with {algorithm}", digest, ours, checked)
    memory(name, root)


def ranges(url, file):
    offsets = random.Random(0).sample(range(8192, OBJECT_MIB * MIB - 8192), RANGES)
    with file.open("rb") as stream:
        expected = [os.pread(stream.fileno(), 8192, offset) for offset in offsets]
    with storage.open_ranged(url, first=8192) as reader, requests.Session() as session:

        def bare(offset):
            return session.get(url, headers={"Range": f"bytes={offset}-{offset + 8191}"}, timeout=60).content

        mine, theirs = medians(
            lambda: cpu_seconds(lambda: [reader.read(offset, 8192) for offset in offsets], expected),
            lambda: cpu_seconds(lambda: list(map(bare, offsets)), expected),
        )
    detail = f"{mine / RANGES * 1e6:.0f} against {theirs / RANGES * 1e6:.0f} µs a request"
    show("http:// ranged reads: CPU against a requests session", mine / theirs, detail=detail)


def small_files(folder):
    folder.mkdir()
    for number in range(SMALL_FILES):
        (folder / str(number)).write_bytes(bytes(1000))

    def read(opened):
        with opened as stream:
            return len(stream.read(MIB)) + len(stream.read(MIB))

    def ours():
        return sum(read(storage.open_stream(entry)) for entry in storage.list_folder(str(folder)))

    def bare():
        with os.scandir(folder) as children:
            return sum(read(open(child.path, "rb")) for child in children if child.stat().st_size)

    mine, theirs = medians(*(partial(cpu_seconds, side, 1000 * SMALL_FILES) for side in (ours, bare)))
    detail = f"{mine / SMALL_FILES * 1e6:.0f} against {theirs / SMALL_FILES * 1e6:.0f} µs a file"
    show("small local files: CPU against scandir, stat and open", mine / theirs, detail=detail)


def write_object(path, mebibytes):
    block, digest = random.Random(0).randbytes(MIB - 8), hashlib.sha256()
    with path.open("wb") as file:
        for number in range(mebibytes):
            piece = number.to_bytes(8) + block
            file.write(piece)
            digest.update(piece)
    return digest.digest()


def main():
    with storage.scratch() as folder:
        files = {"small": folder / "small", "large": folder / "large"}
        write_object(files["small"], OBJECT_MIB // 8)
        digest = write_object(files["large"], OBJECT_MIB)
        with served_apart(files) as root:
            ours, bare = (partial(side, f"{root}/large") for side in (our_pieces, bare_pieces))
            streaming("http:// streaming: CPU against bare requests", digest, ours, bare, at_most=1.3)
            memory("http:// streaming", root)
            ranges(f"{root}/large", files["large"])
        tls = os.environ["REQUESTS_CA_BUNDLE"] = os.environ["AWS_CA_BUNDLE"] = self_signed(folder / "tls.pem")
        for name, certificate in (("gs:// without TLS", None), ("gs:// over TLS", tls)):
            with served_apart(files, store="gcs", tls=certificate) as root:
                os.environ["STORAGE_EMULATOR_HOST"] = root
                url = f"{root}/download/storage/v1/b/bucket/o/large?alt=media"
                bucket(name, digest, "gs://bucket", url, "CRC32C")
        with served_apart(
            {f"bucket/{name}": path for name, path in files.items()}, etags="md5", tls=tls
        ) as root:
            os.environ.update(
                AWS_ENDPOINT_URL_S3=root, AWS_ACCESS_KEY_ID="none", AWS_SECRET_ACCESS_KEY="none"
            )
            bucket("s3:// over TLS", digest, "s3://bucket", f"{root}/bucket/large", "md5")
        small_files(folder / "many")


if __name__ == "__main__":
    main()
