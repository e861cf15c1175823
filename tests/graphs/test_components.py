"""The graph components, through the executor and the command line."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import anndata
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from headrace.components._reports.load_graph import _doubling_bins
from headrace.components.check_graph import check_graph
from headrace.components.check_model_features import check_model_features
from headrace.components.clear_graph import clear_graph
from headrace.components.load_graph_to_redis import load_graph_to_redis
from headrace.components.update_graph import update_graph
from headrace.errors import CheckFailedError, InputError
from headrace.graphs import load_graph
from headrace.testing import run
from tests.graphs.support import all_keys, expected_keys, stored_keys
from tests.support.downloads import pbmc68k
from tests.support.redis_servers import Server

SIGTERM_IN_THE_SWAP = """
import contextlib, signal, sys
from headrace.cli import main
from headrace.graphs.redis.swap import Swap

@contextlib.contextmanager
def switching(*given, original=Swap.switching, **named):
    with original(*given, **named):
        signal.raise_signal(signal.SIGTERM)
        yield

Swap.switching = switching
sys.exit(main())
"""


def text_of(result, artifact):
    return Path(result.artifacts[artifact].path).read_text(encoding="utf-8")


def test_a_graph_goes_from_a_bucket_to_redis_and_is_checked_and_cleared(redis_cluster, gcs, new):
    lines = [f"{source},{target}\n" for source, target in new.edges]
    gcs.put("g/edges/part-1.csv", "".join(lines[100:]).encode())
    folder = gcs.put("g/edges/part-0.csv", "".join(lines[:100]).encode()).rpartition("/")[0]
    url, features = redis_cluster.url, gcs.put("g/x", new.features)
    loaded = run(load_graph_to_redis, edges=folder, redis_url=url, node_features=features)
    assert stored_keys(redis_cluster) == new.keys()
    receipt = json.loads(text_of(loaded, "receipt"))
    assert loaded.outputs == {"num_nodes": 100, "num_edges": 300, "generation": receipt["generation"]}
    assert text_of(loaded, "id_map") == "node_id,original_id\n"
    page = text_of(loaded, "report")
    assert "Nodes by in-degree" in page
    assert "Balance over masters" in page
    assert all(f"127.0.0.1:{master.port}" in page for master in redis_cluster.masters)

    stored = gcs.put("g/receipt", text_of(loaded, "receipt").encode())
    assert run(check_graph, redis_url=url, receipt=stored).outputs["passed"]
    redis_cluster.client.delete("part-5")
    outputs = run(check_graph, redis_url=url, receipt=stored, enforce=False).outputs
    assert not outputs["passed"]
    assert "part-5 is missing" in outputs["message"]
    with pytest.raises(CheckFailedError, match="part-5 is missing"):
        run(check_graph, redis_url=url)

    assert run(clear_graph, redis_url=url).outputs == {"buckets": 63}
    assert all_keys(redis_cluster) == set()


@pytest.mark.filterwarnings("ignore")
def test_a_real_h5ad_gives_the_graph_that_anndata_reads(redis_server):
    path = str(pbmc68k())
    run(load_graph_to_redis, edges=path, redis_url=redis_server.url, node_features=path)
    cells = anndata.read_h5ad(path)
    graph = cells.obsp["connectivities"].tocoo()
    edges, features = np.stack([graph.row, graph.col], 1), {"X_pca": cells.obsm["X_pca"]}
    assert stored_keys(redis_server) == expected_keys(edges, 700, features)


def test_the_id_map_keeps_any_text(redis_server, write):
    edges = write('src,dst\n"a,""b""",<i>é\n<i>é,007\n')
    result = run(load_graph_to_redis, edges=edges, redis_url=redis_server.url, remap_ids=True)
    assert list(csv.reader(text_of(result, "id_map").splitlines())) == [
        ["node_id", "original_id"],
        ["0", "007"],
        ["1", "<i>é"],
        ["2", 'a,"b"'],
    ]


def test_an_update_reports_what_changed_and_is_skipped_on_a_retry(redis_server, write):
    url = redis_server.url
    run(load_graph_to_redis, edges=write("src,dst\nal,bo\n"), redis_url=url, remap_ids=True)
    first, retry = (run(update_graph, redis_url=url, edges=write("src,dst\nbo,ab\n")) for _ in range(2))
    assert first.outputs == {**retry.outputs, "num_nodes": 3, "num_edges": 2, "skipped": False}
    assert retry.outputs["skipped"]
    assert text_of(first, "id_map") == text_of(retry, "id_map") == 'node_id,original_id\n1,"bo"\n2,"ab"\n'
    assert first.artifacts["metrics"].metadata.items() >= {"added_nodes": 1, "added_edges": 1}.items()
    assert "format version 2" in text_of(first, "report")
    assert run(check_graph, redis_url=url, receipt=retry.artifacts["receipt"].path).outputs["passed"]


@pytest.mark.parametrize(
    "words", [["load-graph-to-redis", "--remap-ids", "new"], ["update-graph", "--edges", "new"]]
)
def test_a_command_that_gets_sigterm_in_its_swap_finishes_and_saves_its_receipt(
    redis_server, write, tmp_path, words
):
    load_graph(write("src,dst\nal,bo\n"), redis_server.url, remap_ids=True)
    write("src,dst\nbo,cy\n", "new")
    command = [
        sys.executable,
        "-c",
        SIGTERM_IN_THE_SWAP,
        *words,
        redis_server.url,
        "--receipt",
        "receipt.json",
    ]
    done = subprocess.run([*command, "--id-map", "ids.csv"], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode in (-15, 143), done.stderr
    assert "SIGTERM arrived during the swap, which was finished first" in done.stderr
    assert run(check_graph, redis_url=redis_server.url, receipt=tmp_path / "receipt.json").outputs["passed"]
    assert '"cy"' in (tmp_path / "ids.csv").read_text()


def test_a_dry_run_reports_the_estimate_and_writes_nothing(redis_server, new, capsys):
    result = run(load_graph_to_redis, edges=new.path, redis_url=redis_server.url, dry_run=True)
    assert result.artifacts["metrics"].metadata["estimated_bytes"] > 300 * 32
    assert "Nothing was written" in capsys.readouterr().out
    assert all_keys(redis_server) == set()


def test_degrees_are_counted_and_binned(redis_server, new):
    result = new.load(redis_server.url, dry_run=True)
    for counts, ends in ((result.out_degrees, new.edges[:, 0]), (result.in_degrees, new.edges[:, 1])):
        assert counts == {d: n for d, n in enumerate(np.bincount(np.bincount(ends, minlength=100))) if n}
    assert _doubling_bins({0: 5, 2: 1, 3: 2, 8: 4}) == {
        "0": 5,
        "1": 0,
        "2 to 3": 3,
        "4 to 7": 0,
        "8 to 15": 4,
    }


def test_the_command_takes_a_secret_and_shows_it_nowhere(tmp_path, write):
    def headrace(*arguments):
        command = [Path(sys.executable).with_name("headrace"), *arguments, "--password", f"file:{secret}"]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    secret = write("open-sesame\n", "secret")
    with Server(tmp_path, "--requirepass", "open-sesame") as server:
        options = ["--columns", "dst,src", "--indexes", "in", "--no-header", "--out", "out", "--json"]
        done = headrace("load-graph-to-redis", write("1 0\n2 0\n"), server.url, *options)
        assert (done.returncode, json.loads(done.stdout)["num_edges"]) == (0, 2)
        assert headrace("check-graph", server.url, "--receipt", "out/receipt.json").returncode == 0
    kept = "".join(path.read_text(encoding="utf-8") for path in (tmp_path / "out").iterdir())
    assert "open-sesame" not in done.stdout + done.stderr + kept


class TestModelFeatures:
    @pytest.fixture
    def model(self, tmp_path):
        def model(**inputs):
            values = [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()]
            output = helper.make_tensor_value_info("y", *next(iter(inputs.values())))
            graph = helper.make_graph(
                [helper.make_node("Identity", [values[0].name], ["y"])], "g", values, [output]
            )
            onnx.save(helper.make_model(graph), tmp_path / "model.onnx")
            return tmp_path / "model.onnx"

        return model

    def test_without_a_model_nothing_is_read(self, tmp_path):
        assert not run(check_model_features, node_features=str(tmp_path / "absent")).outputs["checked"]

    @pytest.mark.parametrize("shape", [["n", 3], ["n", 10, 3], [3], ["n", "width"], None])
    def test_a_model_that_can_read_the_rows_passes(self, model, new, shape):
        path = model(input=(TensorProto.FLOAT, shape), edge_index=(TensorProto.INT64, [2, "e"]))
        outputs = run(check_model_features, node_features=new.features, model=path).outputs
        assert outputs["checked"]
        assert ("does not fix the width" in outputs["message"]) == (shape is None or "width" in shape)

    @pytest.mark.parametrize(
        ("kind", "shown"),
        [((TensorProto.FLOAT, ["n", 4]), r"float32 \[n, 4\]"), ((TensorProto.DOUBLE, ["n", 3]), "float64")],
    )
    def test_another_width_or_dtype_fails(self, model, new, gcs, kind, shown):
        sources = {"node_features": gcs.put("x", new.features), "model": gcs.put("m", model(input=kind))}
        with pytest.raises(CheckFailedError, match=rf"'input' is {shown}.* 'x' is float32 \[nodes, 3\]"):
            run(check_model_features, **sources)

    def test_a_table_is_compared_as_it_would_be_loaded(self, model, write):
        path = model(input=(TensorProto.FLOAT, ["n", 2]))
        table = write("name,a,b\nann,1,2\nbob,3,4\n")
        assert run(check_model_features, node_features=table, model=path, remap_ids=True).outputs["checked"]
        with pytest.raises(CheckFailedError):
            run(check_model_features, node_features=write("id,a\n0,1\n1,3\n"), model=path)

    def test_several_features_pair_by_name_or_by_option(self, model, save):
        features = save("f", a=np.ones((2, 3), np.float32), b=np.ones((2, 4), np.float32))
        kind = TensorProto.FLOAT, ["n", 4]
        assert (
            "'b'" in run(check_model_features, node_features=features, model=model(b=kind)).outputs["message"]
        )
        with pytest.raises(InputError, match="say which go together"):
            run(check_model_features, node_features=features, model=model(c=kind))
        with pytest.raises(CheckFailedError):
            run(check_model_features, node_features=features, model=model(c=kind), feature="a")

    def test_a_schemas_features_are_compared_and_shared_names_get_their_type(self, model, write):
        write("id,a,city\nann,1,Oslo\nbob,3,Lima\n", "n.csv")
        user, film = (
            "user: {file: n.csv, features: {x: [a, city]}}",
            "film: {file: n.csv, features: {x: [a]}}",
        )
        given = {"model": model(h=(TensorProto.FLOAT, ["n", 3]))}
        given["edges"] = write(f"nodes: {{{user}}}", "g.yaml")
        assert "'x' is float32 [nodes, 3]" in run(check_model_features, **given).outputs["message"]
        write(f"nodes: {{{user}, {film}}}", "g.yaml")
        with pytest.raises(InputError, match=r"user\.x, film\.x: .*INPUT=FEATURE"):
            run(check_model_features, **given)
        assert run(check_model_features, **given, model_input="h=user.x").outputs["checked"]
        with pytest.raises(CheckFailedError, match=r"'film\.x' is float32 \[nodes, 1\]"):
            run(check_model_features, **given, model_input="h=film.x")

    def test_an_update_is_compared_as_the_graph_will_be_after_it(self, model, write, save, redis_server):
        edges, rows = write("src,dst\nann,bob\n"), write("id,a,b\nann,1,2\nbob,3,4\n", "n.csv")
        load_graph(edges, redis_server.url, node_features=rows, remap_ids=True)
        two, three = ((TensorProto.FLOAT, ["n", width]) for width in (2, 3))

        def check(**given):
            return run(check_model_features, redis_url=redis_server.url, **given).outputs["message"]

        wide = save("wide", id=np.array(["ann"]), x=np.ones((1, 2), np.float64))
        for change in ({"node_features": rows}, {"node_features": wide}, {"edges": edges}):
            assert "'x' is float32 [nodes, 2]" in check(model=model(x=two), **change)
        new = save("new", id=np.array(["ann", "bob"]), z=np.ones((2, 3), np.float32))
        assert "'z' is float32 [nodes, 3]" in check(model=model(x=two, z=three), node_features=new)
        with pytest.raises(CheckFailedError, match="cannot read the node features"):
            check(model=model(x=three), edges=edges)

    def test_a_model_without_features_fails(self, model):
        with pytest.raises(CheckFailedError, match="no node features"):
            run(check_model_features, model=model(x=(TensorProto.FLOAT, ["n", 3])))


def test_a_plain_load_does_without_the_slow_import_of_pandas(redis_server, write, save):
    program = """if True:
        import sys
        from headrace.graphs import load_graph
        load_graph(sys.argv[1], sys.argv[2], node_features=sys.argv[3])
        assert "pandas" not in sys.modules"""
    arguments = write("0 1\n1 2\n"), redis_server.url, save("x", np.eye(3))
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
