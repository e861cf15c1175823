"""Cell Ranger, 10x matrices, MuData, and the forms of AnnData that other programs write."""

import gzip
import io
import shutil
import tarfile

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import zarr

from headrace.cxg import open_cxg
from headrace.errors import InputError
from tests.cxg.data import assert_matrix, cells, save, values
from tests.cxg.sources.tenx import (
    BARCODES,
    COUNTS,
    IDS,
    POINTS,
    placed,
    write_h5,
    write_mtx,
    write_table,
    write_visium,
)


@pytest.mark.parametrize(
    ("write", "modality", "genes"),
    [
        (lambda folder: write_h5(folder / "a.h5"), "", slice(17)),
        (lambda folder: write_h5(folder / "a.h5"), "Antibody Capture", slice(17, 20)),
        (lambda folder: write_h5(folder / "a.h5", ["hg19", "mm10"]), "mm10", slice(20)),
        (lambda folder: write_mtx(folder / "a", shuffled=True), "all", slice(20)),
        (lambda folder: write_mtx(folder / "a", old=True), "", slice(20)),
        (lambda folder: write_mtx(folder / "a/hg19", old=True).parent, "", slice(20)),
        (lambda folder: write_mtx(folder, prefix="GSM1_") / "GSM1_matrix.mtx.gz", "rna", slice(17)),
    ],
)
def test_10x_matrices(export, tmp_path, small_bands, monkeypatch, write, modality, genes):
    monkeypatch.setattr("headrace.cxg.sources.tenx_mtx._RUN", 16)
    made = export(write(tmp_path), modality=modality, layout="compact", **placed(tmp_path))
    assert_matrix(made.path, COUNTS[:, genes])
    with open_cxg(made.path) as cxg:
        names = ["TWICE", "TWICE-1", *(f"G{n}" for n in range(2, 20))][genes]
        assert cxg.var()["feature_id"].to_dict() == dict(zip(names, IDS[genes], strict=True))
        assert list(cxg.obs().index) == BARCODES


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"20 12", b"12 20", "a row for each feature"),
        (b"coordinate", b"array", "not a general coordinate matrix"),
        (b"\n20 12 ", b"\n20 12 1", "declares 1,"),
        (b"{}\n20 12 ", b"{}\n20 12 1\n21 1 ", "outside its shape"),
        (b"{}\n20 12 ", b"{}\n20 12 1\n1 ", "truncated or damaged"),
        (b"{}\n20 12 ", b"{}\n20 12 1\n1 1 0.", "could not convert string '0[.]"),
    ],
)
def test_a_damaged_mtx_is_named(export, tmp_path, old, new, message):
    matrix = write_mtx(tmp_path / "a", old=True) / "matrix.mtx"
    matrix.write_bytes(matrix.read_bytes().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        export(matrix)


def write_run(outs, prefix="gene_expression_"):
    write_table(outs / f"analysis/umap/{prefix}2_components/projection.csv", "Barcode,UMAP-1,UMAP-2", POINTS)
    write_table(outs / f"analysis/pca/{prefix}10_components/projection.csv", "Barcode,PC-1,PC-2", -POINTS)
    for name, count in (("graphclust", 11), ("kmeans_2_clusters", 2)):
        clusters = [[n % count + 1] for n in range(12)]
        write_table(outs / f"analysis/clustering/{prefix}{name}/clusters.csv", "Barcode,Cluster", clusters)
    (outs / "possorted_genome_bam.bam").write_bytes(b"reads")


@pytest.mark.parametrize(
    ("outs", "prefix", "write"),
    [
        ("outs", "gene_expression_", lambda outs: write_h5(outs / "filtered_feature_bc_matrix.h5")),
        ("", "", lambda outs: write_mtx(outs / "filtered_feature_bc_matrix")),
        (
            "outs/per_sample_outs/a/count",
            "",
            lambda outs: write_mtx(outs / "sample_filtered_feature_bc_matrix"),
        ),
    ],
)
def test_a_cell_ranger_run_brings_its_projections_and_clusters(export, tmp_path, gcs, outs, prefix, write):
    write_run(tmp_path / "run7" / outs, prefix)
    write(tmp_path / "run7" / outs)
    made = export(gcs.put_folder("run7", tmp_path / "run7"))
    assert not [request for request in gcs.downloads if request.path.endswith(".bam")]
    assert_matrix(made.path, COUNTS[:, :17])
    with open_cxg(made.path) as cxg:
        assert (cxg.title, cxg.embeddings, list(cxg.obs())) == (
            "run7",
            ("pca", "umap"),
            ["graphclust", "kmeans_2"],
        )
        np.testing.assert_array_equal(cxg.embedding("umap"), POINTS)
        assert list(cxg.obs()["graphclust"].cat.codes) == [*range(11), 0]


@pytest.mark.parametrize("ending", [".csv", "_list.csv", ".parquet"])
def test_a_space_ranger_run_brings_its_spots_and_the_size_of_its_image(export, tmp_path, ending):
    made = export(write_visium(tmp_path / "outs", f"tissue_positions{ending}"))
    assert ("warning", "obsm/spatial") not in made.changes
    with open_cxg(made.path) as cxg:
        np.testing.assert_array_equal(cxg.embedding("spatial"), POINTS * 4 + (20, 0))
        assert list(cxg.obs()["array_row"]) == list(range(12))
        assert cxg.spatial["library"] == {
            "image_properties": {
                "resolution": "hires",
                "width": 20,
                "height": 20,
                "crop_coords": [5, 0, 25, 20],
            },
            "scalefactors": {"spot_diameter_fullres": 3.5, "tissue_hires_scalef": 0.5},
        }


def test_spots_without_an_image_are_still_an_embedding(export, tmp_path):
    (write_visium(tmp_path / "outs") / "spatial/tissue_hires_image.png").write_bytes(b"cut")
    made = export(tmp_path / "outs")
    assert (made.result.embeddings, ("dropped", "spatial") in made.changes) == (("spatial",), True)


def test_a_choice_that_is_open_is_not_guessed(export, tmp_path):
    for sample in "ab":
        write_mtx(tmp_path / f"run/per_sample_outs/{sample}/count/sample_filtered_feature_bc_matrix")
    with pytest.raises(InputError, match="a matrix in each of 'per_sample_outs/a/count"):
        export(tmp_path / "run")
    with pytest.raises(InputError, match="genomes 'hg19', 'mm10'"):
        export(write_h5(tmp_path / "two.h5", ["hg19", "mm10"]))
    with pytest.raises(InputError, match=r"no embedding.*pass it as `obs`"):
        export(write_h5(tmp_path / "one.h5"))


def test_mudata_by_modality_with_what_is_shared(export, tmp_path):
    rna, names = cells(), [f"cell{n}" for n in range(31, -1, -1)]
    shared = pd.DataFrame({"rna:cell_type": "x", "prot:mrn": "x", "wnn": np.arange(32)}, index=names)
    shared["cell_type"] = "other"
    obsm = {"X_wnn": np.arange(64.0).reshape(32, 2), "rna": np.ones((32, 2), bool)}
    with h5py.File(tmp_path / "both.h5mu", "w", userblock_size=512) as file:
        for path, element in {
            "obs": shared,
            "obsm": obsm,
            "mod/rna": rna,
            "mod/prot": cells(values(32, 3)),
        }.items():
            anndata.io.write_elem(file, path, element)
    with pytest.raises(InputError, match="is MuData: choose one of 'prot', 'rna'"):
        export(tmp_path / "both.h5mu")
    made = export(tmp_path / "both.h5mu", modality="rna")
    assert made.changes["omitted", "obs/cell_type"].startswith("the shared column differs")
    assert_matrix(made.path, values())
    with open_cxg(made.path) as cxg:
        assert (cxg.title, cxg.embeddings, list(cxg.obs())) == ("both", ("umap", "wnn"), ["cell_type", "wnn"])
        assert list(cxg.obs()["wnn"]) == list(cxg.embedding("wnn")[:, 0] / 2) == list(range(31, 1, -1))


def test_seuratdisks_factors_and_raw(export, tmp_path):
    source = save(cells(obs={"type": np.array([1, 0, -(2**31)] * 10, "i4")}), tmp_path / "seurat.h5ad")
    with h5py.File(source, "a") as file:
        file["obs/__categories/type"] = np.array(["T", "B"], "S")
        file["obs"].attrs["column-order"] = "type"
        file.pop("raw", None)
        file.update(
            {"raw/X": values(30, 25), "raw/var/_index": np.arange(25).astype("S"), "raw/var/n": range(25)}
        )
        file["raw/var"].attrs["_index"] = np.array(["_index"], "S")
    made = export(source, layer="raw")
    assert_matrix(made.path, values(30, 25))
    with open_cxg(made.path) as cxg:
        assert (list(cxg.obs()["type"]), list(cxg.var())) == (["B", "T", "nan"] * 10, ["n"])


@pytest.mark.filterwarnings("ignore")
def test_an_old_zarr_store_zipped_with_its_folder(export, tmp_path):
    group = zarr.open_group(tmp_path / "old.zarr", mode="w", zarr_format=2)
    group["X"], group["obsm/X_umap"] = values(), values(30, 2, 1)
    group["obs"] = np.array([(f"c{n}", n % 2) for n in range(30)], [("index", "S4"), ("type", "i1")])
    group["var"] = np.array([(f"g{n}",) for n in range(20)], [("index", "S4")])
    group["uns/type_categories"] = np.array(["T", "B"], "S")
    made = export(shutil.make_archive(tmp_path / "old.zarr", "zip", tmp_path, "old.zarr"))
    assert_matrix(made.path, values())
    with open_cxg(made.path) as cxg:
        assert (cxg.title, cxg.obs()["type"].iloc[:2].to_dict()) == ("old", {"c0": "T", "c1": "B"})


def test_anything_else_is_named_for_what_it_is(export, tmp_path):
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as members:
        members.addfile(tarfile.TarInfo("matrix.mtx"))
    for content, message in [
        (gzip.compress(b"X\n\x00\x00\x00\x03"), "an R data file"),
        (archive.getvalue(), "a tar archive"),
        (b"gene\tcell1\nCD4\t1\n", "a text table"),
        (b"<!DOCTYPE html><p>a, b", "an HTML page"),
    ]:
        (tmp_path / "odd").write_bytes(content)
        with pytest.raises(InputError, match=message):
            export(tmp_path / "odd")
    for element, message in [("row_attrs", "a loom file"), ("assays", "h5Seurat"), ("umi", "molecule_info")]:
        with h5py.File(tmp_path / "odd", "w") as file:
            file.create_group(element)
            file["matrix"] = values()
        with pytest.raises(InputError, match=message):
            export(tmp_path / "odd")
