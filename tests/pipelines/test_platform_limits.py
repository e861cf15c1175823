"""What the built-in pipelines do to stay right under an engine's cache and within its limits."""

import hashlib
import json

import pytest

from headrace import testing
from headrace.components import verify_dataset
from headrace.components.content_key import content_key
from headrace.components.verify_shards import merge_shards, plan_shards
from headrace.errors import InputError
from headrace.interface.signature import interface_of
from headrace.ir.rules.vertex import MAX_ARTIFACTS


def test_the_most_shards_leave_the_merge_within_vertex_ais_artifacts(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    for number in range(101):
        (data / f"{number}.bin").write_bytes(b"x")
    digest = hashlib.sha256(b"x").hexdigest()
    (data / "SHA256SUMS").write_text("".join(f"{digest}  {number}.bin\n" for number in range(101)))
    merge = interface_of(merge_shards)
    others = sum(port.role == "artifact" for port in (*merge.inputs.values(), *merge.outputs.values()))
    shards = testing.run(plan_shards, dataset=str(data), shards=100).outputs["Output"]
    assert len(shards) + others == MAX_ARTIFACTS
    with pytest.raises(InputError, match="from 1 to 100"):
        testing.run(plan_shards, dataset=str(data), shards=101)


def test_the_cache_key_follows_the_bytes_even_where_the_digest_is_empty(http_server):
    def key(data, mode="all_checks"):
        folder = http_server.put("data/cells.bin", data).removesuffix("cells.bin")
        listed = {"cells.bin": {"num_bytes": len(data), "checksum": hashlib.sha256(data).hexdigest()}}
        infos = json.dumps({"default": {"download_checksums": listed}}).encode()
        manifest = http_server.put("data/dataset_infos.json", infos)
        verified = testing.run(verify_dataset, dataset=folder, manifest=manifest, mode=mode)
        assert verified.outputs["digest"] == ""
        return testing.run(content_key, findings=verified.artifacts["findings"]).outputs["Output"]

    assert key(b"one") == key(b"one") != key(b"two")
    assert key(b"one", "basic_checks") != key(b"one", "basic_checks")
