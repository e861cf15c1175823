"""Choosing one model in a folder, and taking an inventory of all."""

import gzip
import json
import pickle  # noqa: TID251 (only to write one)
from pathlib import Path

import onnx
import pyarrow.parquet as pq
import pytest

from headrace import components
from headrace.errors import CheckFailedError, InputError, NotFoundError
from headrace.models import Policy, compare_models, fetch_header, inventory_models
from headrace.models.audit import audit, tabulate
from headrace.models.discover import ranked
from headrace.testing import run
from tests.models import builders, writers

LINEAR = builders.linear().SerializeToString()
WEIGHTS = {"w": writers.view(writers.Stored("0", 4), 4)}


def files_of(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture
def registry(tmp_path):
    folder = tmp_path / "registry"
    writers.safetensors_folder(folder / "sharded", writers.arrays(), 3, "part{}of{}.safetensors")
    writers.gguf(folder / "split.gguf", writers.arrays(), split=2)
    others = {
        "a.onnx": LINEAR,
        "cut.onnx": LINEAR[:99],
        "._a.onnx": b"junk",
        "README.md": b"words",
        "pytorch_model.bin": writers.checkpoint(WEIGHTS | {"x": writers.Call("argparse.Namespace", ())}),
        "training_args.bin": writers.checkpoint({}),
        "small.tflite": b"\x1c\0\0\0TFL3",
    }
    for name, data in others.items():
        (folder / name).write_bytes(data)
    return folder


def test_the_order_of_choice():
    order = [
        *(
            "model.safetensors",
            "model.safetensors.index.json",
            "model.fp16.safetensors",
            "a/model.safetensors",
        ),
        *("onnx/model.onnx", "onnx/a.onnx", "q4-00001-of-00002.gguf", "pytorch_model.bin", "best.pt"),
    ]
    ignored = ["model-00001-of-00002.safetensors", "q4-00002-of-00002.gguf", "optimizer.pt", "voices/af.bin"]
    assert ranked([*ignored, *reversed(order)]) == order


def test_a_folder_a_prefix_and_a_repository_give_safetensors_and_name_the_rest(registry, gcs, hub):
    commit = hub.commit("owner/repo", files_of(registry))
    for name, data in files_of(registry).items():
        prefix = gcs.put(f"m/{name}", data).removesuffix(f"/{name}")
    for location in (registry, prefix, "hf://owner/repo"):
        header = fetch_header(location)
        assert (header.format, len(header.tensors), header.complete) == ("safetensors", 6, True)
        assert header.warnings[0].endswith(
            "not a.onnx, cut.onnx, split-00001-of-00003.gguf, pytorch_model.bin"
        )
    assert header.version == commit
    assert fetch_header("hf://owner/repo/split-00002-of-00003.gguf@main").complete


@pytest.mark.parametrize("shards", [1, 3])
def test_each_file_of_a_repository_is_asked_for_once(tmp_path, hub, shards):
    files = files_of(writers.safetensors_folder(tmp_path / "m", writers.arrays(6), shards))
    commit = hub.commit("owner/repo", files)
    header = fetch_header("hf://owner/repo")
    assert (len(header.tensors), header.complete, header.version) == (6, True, commit)
    asked = [request.target for request in hub.log if "/resolve/" in request.target]
    names = {*files, "model.safetensors", "model.safetensors.index.json"}
    assert sorted(asked) == [f"/owner/repo/resolve/{commit}/{name}" for name in sorted(names)]


def test_a_shard_that_a_repository_lacks_is_missing(tmp_path, hub):
    files = files_of(writers.safetensors_folder(tmp_path / "m", writers.arrays(6), 3))
    del files["model-00002-of-00003.safetensors"]
    hub.commit("owner/repo", files)
    with pytest.raises(InputError, match=r"00002-of-00003\.safetensors is missing"):
        fetch_header("hf://owner/repo")


def test_a_folder_of_one_nameless_file_or_of_no_model(tmp_path):
    (tmp_path / "model").write_bytes(LINEAR)
    assert fetch_header(tmp_path).parameter_count == 2400
    (tmp_path / "README.md").write_text("words")
    with pytest.raises(InputError, match=r"no ONNX, safetensors.*holds README\.md, model"):
        fetch_header(tmp_path)


@pytest.mark.parametrize("remote", [False, True])
def test_each_model_is_one_row(registry, tmp_path, gcs, remote):
    for name, data in files_of(registry).items() if remote else ():
        registry = gcs.put(f"m/{name}", data).removesuffix(name)
    found = inventory_models(registry, tmp_path / "table", Policy(allow_pickle=False))
    table = pq.read_table(tmp_path / "table")
    assert [(row["path"], row["status"], row["format"]) for row in table.to_pylist()] == [
        ("a.onnx", "passed", "onnx"),
        ("cut.onnx", "unreadable", None),
        ("pytorch_model.bin", "refused", "pytorch"),
        ("sharded/model.safetensors.index.json", "passed", "safetensors"),
        ("small.tflite", "unreadable", None),
        ("split-00001-of-00003.gguf", "passed", "gguf"),
    ]
    assert (found.passed, found.models, "argparse.Namespace" in found.message) == (False, 6, True)
    assert bool(table["version"][0].as_py()) is remote
    sample = pq.read_schema(Path(__file__).parent / "samples/inventory-1.parquet")
    assert table.schema.equals(sample, check_metadata=True)


@pytest.mark.parametrize(
    ("include", "models"), [(["a.onnx", "*.gguf"], 2), (["sharded"], 1), (["**/*.safetensors"], 1)]
)
def test_include_selects_whole_models(registry, include, models):
    outputs = run(components.inventory_models, location=str(registry), include=include).outputs
    assert (outputs["passed"], outputs["models"]) == (True, models)


def test_failures_and_an_empty_folder_do_not_pass(registry):
    with pytest.raises(CheckFailedError, match="2 of 6 models did not pass"):
        run(components.inventory_models, location=str(registry))
    result = run(components.inventory_models, location=str(registry), include=["*.pt"], enforce=False)
    assert (result.outputs["passed"], pq.read_table(result.artifacts["table"].path).num_rows) == (False, 0)
    with pytest.raises(NotFoundError):
        run(components.inventory_models, location=str(registry / "absent"))


def test_more_models_than_a_batch_or_a_report_holds(tmp_path):
    for index in range(300):
        (tmp_path / f"{index}.onnx").write_bytes(LINEAR)
    result = run(components.inventory_models, location=str(tmp_path))
    assert result.outputs == {"passed": True, "message": "all 300 models passed", "models": 300}
    assert len(set(pq.read_table(result.artifacts["table"].path)["path"].to_pylist())) == 300
    assert "200 of 300 models" in Path(result.artifacts["report"].path).read_text()


@pytest.mark.parametrize("data", ["model.bin", "weights.pb"])
def test_external_data_and_sample_values_are_not_models(tmp_path, data):
    onnx.save(builders.linear(), tmp_path / "model.onnx", save_as_external_data=True, location=data)
    (tmp_path / "input_0.pb").write_bytes(onnx.TensorProto(name="x").SerializeToString())
    assert inventory_models(tmp_path, tmp_path / "table").message == "the one model passed"
    (tmp_path / "model.onnx").unlink()
    assert inventory_models(tmp_path, tmp_path / "table").statuses["unreadable"] == 1


def test_a_single_file_beside_an_index_of_its_name(tmp_path):
    writers.safetensors_folder(tmp_path, writers.arrays(6), 2)
    writers.safetensors_folder(tmp_path, writers.arrays(2))
    row, header = audit(str(tmp_path), Policy())
    assert (len(header.tensors), row["status"]) == (2, "refused")
    assert "holds both model.safetensors and the shards" in row["reason"]
    for shard in tmp_path.glob("model-*"):
        shard.unlink()
    row, header = audit(str(tmp_path), Policy())
    assert (len(header.tensors), row["status"]) == (2, "passed")
    assert row["reason"].startswith("model.safetensors.index.json was ignored")
    # MLX writes an index even for one file.
    index = {"weight_map": dict.fromkeys(writers.arrays(2), "model.safetensors")}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    header = fetch_header(tmp_path)
    assert (header.warnings, json.loads(header.data)) == ((), index)


def test_an_audit_judges_an_encoder_and_its_decoder_and_names_other_formats(saved, tmp_path):
    saved(LINEAR, "decoder.onnx")
    saved(LINEAR[:99], "encoder.onnx")
    saved(writers.checkpoint(WEIGHTS), "pytorch_model.bin")
    row, _ = audit(str(tmp_path), Policy())
    assert (row["status"], row["reason"][:26]) == ("refused", "encoder.onnx: is truncated")
    saved(builders.linear(opset=18), "encoder.onnx")
    assert audit(str(tmp_path), Policy(max_opset=17))[0]["reason"] == "encoder.onnx: opset 18 is above 17"
    table = tabulate([audit(str(tmp_path), Policy())[0]])
    assert table["passed"]
    assert table["message"].endswith("decoder.onnx, encoder.onnx were read, and not pytorch_model.bin")


def test_two_folders_are_compared_model_by_model(saved, tmp_path):
    for name in (
        "old/decoder",
        "old/encoder",
        "old/extra/deep",
        "old/third_part",
        "new/decoder",
        "new/more_parts",
    ):
        saved(LINEAR, f"{name}.onnx")
    saved(builders.linear(rows=5), "new/encoder.onnx")
    found = compare_models(tmp_path / "old", tmp_path / "new")
    assert [(one.kind, one.name) for one in found.changes if one.breaking or "model" in one.kind] == [
        ("model_removed", "third_part.onnx"),
        ("dimension_changed", "encoder.onnx: x"),
        ("model_added", "more_parts.onnx"),
    ]
    assert found.message.endswith("were read, and not extra/deep.onnx")
    alone = compare_models(tmp_path / "old/decoder.onnx", tmp_path / "new")
    assert alone.message.endswith("decoder.onnx was read, and not encoder.onnx, more_parts.onnx")
    saved(LINEAR[:99], "new/encoder.onnx")
    with pytest.raises(InputError, match=r"encoder\.onnx is truncated"):
        compare_models(tmp_path / "old", tmp_path / "new")


def test_a_part_that_was_cut_into_shards_is_the_same_model(tmp_path):
    for version, shards in (("old", 1), ("new", 2)):
        writers.safetensors_folder(tmp_path / version / "text", writers.arrays(4), shards)
        writers.safetensors_folder(tmp_path / version / "vision", writers.arrays(2))
    found = compare_models(tmp_path / "old", tmp_path / "new")
    assert (found.compatible, found.warnings) == (True, ())


def test_a_model_that_is_in_both_folders_is_not_said_to_be_removed(saved, tmp_path):
    for name in ("old/a.onnx", "old/b.onnx", "new/a.onnx", "new/b.onnx"):
        saved(LINEAR, name)
    writers.safetensors_folder(tmp_path / "new", writers.arrays(2))
    with pytest.raises(InputError, match=r"read as onnx and the new one as safetensors.*a\.onnx, b\.onnx"):
        compare_models(tmp_path / "old", tmp_path / "new")


def test_an_inventory_does_not_pass_over_a_packed_model(saved, tmp_path):
    for name in ("job/model.tar.gz", "net.onnx.gz", "images.tar.gz"):
        saved(gzip.compress(LINEAR), name)
    saved(LINEAR, "a.onnx")
    assert not inventory_models(tmp_path, tmp_path / "table").passed
    assert {row["path"]: row["status"] for row in pq.read_table(tmp_path / "table").to_pylist()} == {
        "a.onnx": "passed",
        "job/model.tar.gz": "unreadable",
        "net.onnx.gz": "unreadable",
    }


def test_an_inventory_finds_pickles_under_unusual_names(saved, tmp_path, caplog):
    module = writers.checkpoint(WEIGHTS | {"x": writers.Call("argparse.Namespace", ())})
    for name in ("weights.bin", "checkpoint.tar", "optimizer.pt", "training_args.bin"):
        saved(module, name)
    saved(writers.checkpoint(WEIGHTS), "scheduler.pt")
    saved(pickle.dumps({"a": 1}), "plain.bin")
    saved(bytes(100), "voice.bin")

    def rows(policy, *include):
        inventory_models(tmp_path, tmp_path / "table", policy, include=include)
        return {row["path"]: row["status"] for row in pq.read_table(tmp_path / "table").to_pylist()}

    assert rows(Policy()) == {"checkpoint.tar": "passed", "plain.bin": "unreadable", "weights.bin": "passed"}
    assert rows(Policy(allow_pickle=False)) == {"plain.bin": "unreadable"} | dict.fromkeys(
        ("checkpoint.tar", "optimizer.pt", "training_args.bin", "weights.bin"), "refused"
    )
    assert list(rows(Policy(), "*.tar", "*.safetensor")) == ["checkpoint.tar"]
    assert caplog.messages == ["no model matches '*.safetensor' of `include`"]


@pytest.mark.parametrize("names", ["model-{:05}-of-{:05}.safetensors", "model-{}-of-{}.safetensors"])
def test_a_numbered_shard_shows_that_others_are_missing(tmp_path, names):
    writers.safetensors_folder(tmp_path, writers.arrays(2), 2, names)
    first = names.format(1, 2)
    assert "only one of 2 shards" in fetch_header(tmp_path / first).damage[0]
    (tmp_path / "model.safetensors.index.json").write_text(
        json.dumps({"weight_map": {"layer.0.weight": first}})
    )
    header = fetch_header(tmp_path)
    assert header.complete is False
    assert header.warnings == ("The index names only 1 of the 2 shards of model.safetensors",)


def test_the_folds_of_a_cross_validation_are_not_shards(saved, tmp_path):
    for fold in (1, 2):
        saved(writers.checkpoint(WEIGHTS), f"fold-{fold}-of-2.pt")
    assert inventory_models(tmp_path, tmp_path / "table").message == "all 2 models passed"


def test_numbered_onnx_files_are_each_a_model(tmp_path):
    (folder := tmp_path / "stages").mkdir()
    (folder / "model-00001-of-00002.onnx").write_bytes(LINEAR)
    (folder / "model-00002-of-00002.onnx").write_bytes(LINEAR[:99])
    assert inventory_models(folder, tmp_path / "t").statuses == {"passed": 1, "refused": 0, "unreadable": 1}
    assert audit(str(folder), Policy())[0]["status"] == "refused"


def test_a_missing_shard_is_refused_and_a_linked_folder_is_named(tmp_path, caplog):
    writers.safetensors_folder(folder := tmp_path / "registry", writers.arrays(), 3)
    (folder / "model-00002-of-00003.safetensors").unlink()
    (folder / "elsewhere").symlink_to(tmp_path)
    for location in (folder, folder / "model.safetensors.index.json"):
        assert inventory_models(location, tmp_path / "t").statuses["refused"] == 1
        assert pq.read_table(tmp_path / "t")["complete"].to_pylist() == [False]
    assert "links to folders were not followed: elsewhere" in caplog.text
