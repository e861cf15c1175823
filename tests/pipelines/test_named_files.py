"""A located file may lead its reader to others. Those have to be verified and pinned too."""

import shutil
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
import yaml
from scipy import sparse

from headrace.components import load_graph_to_redis, verify_dataset
from headrace.components.locate_file import locate_file
from headrace.datasets import record_manifest
from headrace.errors import ChangedError, CheckFailedError, InputError, NotFoundError
from headrace.testing import run
from tests.support.commands import ROOT

EDGES = "src,dst\na,b\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/schemas").mkdir(parents=True)
    for path in ("data/e 1.csv", "outside.csv"):
        Path(path).write_text(EDGES)


def schema(file):
    Path("data/schemas/g.yaml").write_text(f"edges: [{{type: [n, to, n], file: '{file}'}}]")


def verified(put=lambda: "data"):
    record_manifest("data", "data/manifest.json", overwrite=True)
    given = {"dataset": put()}
    given["findings"] = run(verify_dataset, **given).artifacts["findings"]

    def locate(path="schemas/g.yaml", kind="graph"):
        return run(locate_file, **given, path=path, pin=True, read_as=[kind]).outputs["Output"]

    return locate


@pytest.mark.parametrize("absolute", [False, True])
def test_a_schemas_table_is_held_from_the_verification_to_the_load(redis_server, absolute):
    schema(Path("data/e 1.csv").absolute() if absolute else "../e 1.csv")
    locate = verified()
    given = {"edges": locate(), "redis_url": redis_server.url}
    assert run(load_graph_to_redis, **given).outputs["num_edges"] == 1
    Path("data/e 1.csv").write_text(EDGES + "b,c\n")
    with pytest.raises(ChangedError, match=r"e 1\.csv changed after it was verified"):
        run(load_graph_to_redis, **given)
    with pytest.raises(CheckFailedError, match=r"g\.yaml names .*e 1\.csv changed after the verification"):
        locate()


def test_so_is_one_in_a_bucket(redis_server, gcs):
    schema("../e 1.csv")
    given = {"edges": verified(lambda: gcs.put_folder("data", "data"))(), "redis_url": redis_server.url}
    assert run(load_graph_to_redis, **given).outputs["num_edges"] == 1
    gcs.put("data/e 1.csv", b"src,dst\na,c\n")
    with pytest.raises(ChangedError, match=r"e 1\.csv"):
        run(load_graph_to_redis, **given)


@pytest.mark.parametrize("file", ["../../outside.csv", "{}/outside.csv", "link/../e 1.csv", "gs://b/e.csv"])
def test_a_table_outside_the_dataset_is_refused(tmp_path, file):
    schema(file.format(tmp_path))
    shutil.copy("outside.csv", "data/schemas/e 1.csv")
    locate = verified()
    Path("data/schemas/link").symlink_to(tmp_path / "data")
    with pytest.raises(InputError, match="which is not inside data"):
        locate()


def test_a_table_that_was_not_verified_is_refused():
    schema("late.csv")
    locate = verified()
    shutil.copy("outside.csv", "data/schemas/late.csv")
    with pytest.raises(NotFoundError, match=r"late\.csv is not among the verified files"):
        locate()


def test_the_tables_beside_a_10x_matrix_are_checked_with_it():
    Path("data/s_matrix.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n1 1 1\n1 1 1\n")
    for name in ("barcodes", "genes"):
        Path(f"data/s_{name}.tsv").write_text("a\n")
    locate = verified()
    assert locate("s_matrix.mtx", "cells").count("#pinned=") == 3
    Path("data/s_barcodes.tsv").write_text("other\n")
    with pytest.raises(CheckFailedError, match=r"s_barcodes\.tsv changed"):
        locate("s_matrix.mtx", "cells")


@pytest.mark.parametrize("how", ["link", "virtual", "storage"])
def test_a_verified_hdf5_file_may_not_keep_data_in_another(tmp_path, redis_server, how):
    cells = anndata.AnnData(np.ones((2, 1)), obsp={"connectivities": sparse.csr_matrix(np.eye(2))})
    cells.write_h5ad(other := str(tmp_path / "other.h5ad"))
    with h5py.File(shutil.copy(other, "data/cells.h5ad"), "a") as file:
        del file["X"]
        if how == "link":
            file["X"] = h5py.ExternalLink(other, "X")
        elif how == "virtual":
            layout = h5py.VirtualLayout((2, 1), float)
            layout[:] = h5py.VirtualSource(other, "X", (2, 1))
            file.create_virtual_dataset("X", layout)
        else:
            file.create_dataset("X", data=np.ones((2, 1)), external=str(tmp_path / "values"))
    assert run(load_graph_to_redis, edges="data/cells.h5ad", redis_url=redis_server.url).outputs["num_edges"]
    with pytest.raises(InputError, match="keeps X in another file"):
        run(load_graph_to_redis, edges=verified()("cells.h5ad"), redis_url=redis_server.url)


@pytest.mark.parametrize(
    ("name", "kinds"),
    [("refresh-graph", ["graph"]), ("publish-cells", ["cells"]), ("cell-atlas", ["cells", "graph"])],
)
def test_each_pipeline_says_how_its_main_input_is_read(name, kinds):
    spec = yaml.safe_load((ROOT / f"pipelines/{name}.yaml").read_text())
    dags = [own["dag"] for own in (spec["root"], *spec["components"].values()) if "dag" in own]
    inputs = [task["inputs"].get("parameters", {}) for dag in dags for task in dag["tasks"].values()]
    main = [
        own["read_as"]["runtimeValue"]["constant"]
        for own in inputs
        if own.get("path", {}).get("componentInputParameter", "").endswith(("edges", "h5ad"))
    ]
    assert main
    assert all(own == kinds for own in main)
