"""Small datasets, and short ways to state what a verification found."""

import hashlib
import io
import json
import struct
import tarfile
import zipfile
import zlib

import google_crc32c
import pyarrow as pa
import pyarrow.parquet as pq

TRAIN = b"id,text\n1,one\n2,two\n3,three\n"
TEST = b"id,text\n4,four\n5,five\n"
SPLITS = {"train.csv": TRAIN, "test.csv": TEST}


def write(folder, files):
    """Writes `{path: bytes, text or JSON}` and returns the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if not isinstance(content, bytes | str):
            content = json.dumps(content, indent=1)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def digest(data, algorithm="sha256"):
    return hashlib.new(algorithm, data).hexdigest()


def sums(files, algorithm="sha256"):
    return "".join(f"{digest(data, algorithm)}  {name}\n" for name, data in files.items())


def card(configs="", **counts):
    splits = "".join(f"  - name: {name}\n    num_examples: {rows}\n" for name, rows in counts.items())
    return f"---\ndataset_info:\n  splits:\n{splits}{configs}---\n# A dataset\n"


def parquet(columns, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


def arrow(columns, new=pa.ipc.new_stream):
    sink, table = io.BytesIO(), pa.table(columns)
    with new(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return sink.getvalue()


def errors(verification):
    return {(finding.kind, finding.path or finding.split) for finding in verification.errors}


def warnings(verification):
    found = verification.findings
    return {
        (finding.kind, finding.path or finding.split) for finding in found if finding.severity == "warning"
    }


def only(verification, kind):
    (finding,) = (finding for finding in verification.findings if finding.kind == kind)
    return finding


def tar(members):
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return sink.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return sink.getvalue()


def tfrecord(*records):
    def crc(data):
        value = google_crc32c.value(data)
        return struct.pack("<I", ((value >> 15 | value << 17) + 0xA282EAD8) % 2**32)

    lengths = (struct.pack("<Q", len(record)) for record in records)
    return b"".join(
        size + crc(size) + record + crc(record) for size, record in zip(lengths, records, strict=True)
    )


def png(shade=0):
    """One grey pixel."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes([0, shade])),
        b"IEND",
    )
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()
