"""Objects stored compressed, folders that were never finished, and files that change once verified."""

import gzip
from dataclasses import replace

import pytest

from headrace import storage, testing
from headrace.components import verify_dataset
from headrace.components.locate_file import locate_file
from headrace.datasets import record_manifest, verify
from headrace.datasets.locate import locate
from headrace.errors import ChangedError, CheckFailedError, InputError

TABLE = b"a,b\n" + b"1,2\n" * 500


@pytest.fixture
def recorded(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/train.csv").write_bytes(TABLE)
    record_manifest(tmp_path / "data", tmp_path / "manifest.json")
    return tmp_path / "data", tmp_path / "manifest.json"


def test_a_gzip_encoded_object_has_that_as_its_cause(recorded, gcs, s3):
    gcs.put("d/train.csv", gzip.compress(TABLE), content_encoding="gzip")
    s3.put("d/train.csv", gzip.compress(TABLE), ContentEncoding="gzip")
    for store in (gcs, s3):
        findings = verify(store.uri("d"), manifest=recorded[1]).findings
        assert any("Content-Encoding: gzip" in finding.cause for finding in findings)


def test_a_folder_marked_incomplete_is_not_recorded(recorded, tmp_path):
    data, _ = recorded
    (data / "cells.cxg").mkdir()
    (data / "cells.cxg/.headrace-incomplete").touch()
    with pytest.raises(InputError, match=r"marked incomplete \(cells.cxg/"):
        record_manifest(data, tmp_path / "again.json")
    assert record_manifest(data, tmp_path / "again.json", exclude=["cells.cxg/**"]).files == 1


def test_a_located_file_is_pinned_for_the_step_that_reads_it(recorded):
    data, manifest = map(str, recorded)
    findings = testing.run(verify_dataset, dataset=data, manifest=manifest, mode="all_checks").artifacts[
        "findings"
    ]
    located = testing.run(locate_file, dataset=data, path="train.csv", findings=findings, pin=True)
    location = located.outputs["Output"]
    assert storage.hold_pin(location) == f"{data}/train.csv"
    (recorded[0] / "train.csv").write_bytes(TABLE + b"3,4\n")
    with pytest.raises(ChangedError, match="changed after it was verified"):
        testing.run(verify_dataset, dataset=location)


def test_a_file_without_a_version_is_hashed_again_before_it_is_located(recorded, monkeypatch):
    """A web server may send neither an ETag nor a date."""
    data, stat = str(recorded[0]), storage.stat
    result = verify(*recorded)
    result = replace(result, files=[file._replace(version="") for file in result.files])
    monkeypatch.setattr(storage, "stat", lambda location: replace(stat(location), version=""))
    assert locate(data, "train.csv", result, by_name=False) == f"{data}/train.csv"
    (recorded[0] / "train.csv").write_bytes(TABLE.replace(b"1", b"3"))
    with pytest.raises(CheckFailedError, match="changed after the verification"):
        locate(data, "train.csv", result, by_name=False)
