"""Each checked-in pipeline from end to end, with good and with damaged input."""

import json
import shutil
import sys
from pathlib import Path

import kfp
import numpy as np
import onnx
import pytest
from kfp import local

from headrace import components, testing
from headrace.datasets import record_manifest, verify
from headrace.graphs import RedisGraph, load_graph
from tests.support.commands import ROOT, headrace, params


def run(name, code=0, **given):
    return headrace("run", ROOT / f"pipelines/{name}.yaml", *params(**given), "--json", code=code)


def damage(path):
    Path(path).write_bytes(Path(path).read_bytes()[:-40])


def test_publish_cells_publishes_what_its_manifest_describes(sample, gcs):
    dataset, destination = gcs.put_folder("dataset", "dataset"), gcs.uri("explorer/cells.cxg")
    result = run("publish-cells", dataset=dataset, h5ad="cells.h5ad", destination=destination).json()
    published = verify(destination, result["artifacts"]["cxg_manifest"])
    assert (published.passed, published.digest, result["n_obs"]) == (True, result["digest"], 600)
    assert gcs.written[-1] == "explorer/cells.cxg/__tiledb_group.tdb"


@pytest.mark.parametrize(
    ("damaged", "h5ad", "code", "message"),
    [(True, "cells.h5ad", 1, "cells.h5ad"), (False, "../outside.h5ad", 2, "../outside.h5ad")],
)
def test_publish_cells_publishes_nothing_unverified(sample, damaged, h5ad, code, message):
    shutil.copy("dataset/cells.h5ad", "outside.h5ad")
    if damaged:
        damage("dataset/cells.h5ad")
    assert message in run("publish-cells", code, dataset="dataset", h5ad=h5ad, destination="cells.cxg").last
    assert not Path("cells.cxg").exists()


def test_publish_cells_refuses_an_empty_destination_before_the_export(sample):
    failed = run("publish-cells", 2, dataset="dataset", h5ad="cells.h5ad", destination="")
    assert "`destination` is empty" in failed.last


def test_refresh_graph_keeps_the_old_graph_unless_data_and_model_agree(sample, redis_server):
    given = {
        "dataset": "dataset",
        "edges": "edges.tsv",
        "node_features": "features.npz",
        "redis_url": redis_server.url,
    }
    features = np.load("dataset/features.npz")["x"]
    assert run("refresh-graph", model="model.onnx", **given).json()["num_nodes"] == 600

    np.savez("dataset/features.npz", x=features[:, :8])
    assert "gate failed" in run("refresh-graph", 1, **given).last
    record_manifest("dataset", "dataset/manifest.json", overwrite=True)
    assert "cannot read the node features" in run("refresh-graph", 1, model="model.onnx", **given).last
    with RedisGraph(redis_server.url) as graph:
        np.testing.assert_array_equal(graph.node_features("x", [5]), features[[5]])

    run("refresh-graph", **given)
    with RedisGraph(redis_server.url) as graph:
        np.testing.assert_array_equal(graph.node_features("x", [5]), features[[5], :8])


def test_refresh_graph_applies_a_days_changes_once_they_are_verified(sample, redis_server):
    edges = load_graph("dataset/edges.tsv", redis_server.url).receipt.num_edges
    Path("day").mkdir()
    Path("day/new.csv").write_text("src,dst\n1,2\n")
    record_manifest("day", "day/manifest.json")
    given = {"dataset": "day", "edges": "new.csv", "redis_url": redis_server.url, "update": True}
    assert run("refresh-graph", **given).json()["num_edges"] == edges + 1

    Path("day/new.csv").write_text("src,dst\n1,3\n")
    assert "gate failed" in run("refresh-graph", 1, **given).last
    with RedisGraph(redis_server.url) as graph:
        assert (graph.num_edges, graph.edges([edges]).tolist()) == (edges + 1, [[1, 2]])


@pytest.mark.filterwarnings("ignore:.*non-Python base image", "ignore:Task .* settings")
def test_cell_atlas_gives_the_same_outputs_under_kfp_local(sample, redis_server, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setattr(local.config.LocalExecutionConfig, "instance", None)
    given = {"dataset": "dataset", "h5ad": "cells.h5ad", "model": "model.onnx", "redis_url": redis_server.url}
    ours = run("cell-atlas", **given).json()
    del ours["artifacts"]
    local.init(local.SubprocessRunner(use_venv=False))
    theirs = kfp.components.load_component_from_file(str(ROOT / "pipelines/cell-atlas.yaml"))(**given).outputs
    assert {name: theirs[name] for name in ours} == ours


def test_audit_models_gives_a_row_to_each_model_and_gates_on_the_policy(sample, http_server):
    newer = onnx.load("model.onnx")
    newer.opset_import[0].version = 21
    good = http_server.put("good.onnx", Path("model.onnx").read_bytes())
    others = [http_server.put("newer.onnx", newer.SerializeToString()), http_server.uri("absent.onnx")]
    assert run("audit-models", models=[good], max_opset=17).json()["passed"]

    failed = run("audit-models", 1, models=[good, *others], max_opset=17)
    rows = json.loads(Path(failed.json()["artifacts"]["table"]).read_text())["models"]
    assert {row["model"]: row["status"] for row in rows} == {
        good: "passed",
        others[0]: "refused",
        others[1]: "unreadable",
    }
    assert "newer.onnx" in failed.last


def test_promote_model_passes_only_a_sound_model_that_breaks_no_client(sample):
    given = {"model": "new.onnx", "live": "model.onnx"}
    new = onnx.load("model.onnx")
    onnx.save(new, "new.onnx", save_as_external_data=True, location="new.data")
    assert run("promote-model", **given).json()["compatible"]
    damage("new.data")
    assert "new.data is truncated" in run("promote-model", 1, **given).last

    new = onnx.load("model.onnx")
    new.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(new, "new.onnx")
    assert "dimension fixed" in run("promote-model", 1, **given).last


@pytest.mark.parametrize("damaged", [False, True])
def test_verify_sharded_agrees_with_one_task(sample, damaged):
    if damaged:
        damage("dataset/train.csv")
        Path("dataset/edges.tsv").rename("dataset/links.tsv")
    sharded = run("verify-sharded", int(damaged), dataset="dataset", shards=3).json()
    single = testing.run(components.verify_dataset, dataset="dataset", enforce=False)
    findings = sharded.pop("artifacts")["findings"]
    assert sharded == single.outputs
    assert sharded["passed"] != damaged
    assert Path(findings).read_text() == Path(single.artifacts["findings"].path).read_text()
    assert len(list(sample.glob("headrace-runs/*/tasks/verify-shard.*"))) == 3
