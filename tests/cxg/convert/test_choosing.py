"""Exactly what was chosen is published, and the rest leaves no trace."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from headrace.components.export_cxg import export_cxg
from headrace.cxg import extract_cxg, open_cxg
from headrace.cxg.convert.identifiers import point_out_identifiers
from headrace.cxg.sources.source import Frame
from headrace.errors import InputError
from headrace.formats.h5ad import Column
from headrace.testing import run
from tests.cxg.data import assert_matrix, cells, every_byte, plain_metadata, read_h5ad, save, values

POINTS = np.arange(60, dtype=np.float32).reshape(30, 2)


def clinic():
    obs = {
        "donor": pd.Categorical(["D1", "SECRET-donor", "D3"] * 10),
        "SECRET_mrn": pd.Categorical(["SECRET-1", "SECRET-2"] * 15),
        "age": np.arange(30),
    }
    factors = {"spot_diameter_fullres": 1.0, "tissue_hires_scalef": 1.0}
    uns = {
        "donor_colors": ["#000001", "#000003", "#5ec2e7"],
        "SECRET_mrn_colors": ["no colour", "red"],
        "dendrogram_SECRET_mrn": {"a": 1},
        "batch_condition": ["donor", "SECRET_mrn"],
        "default_embedding": "X_SECRET",
        "spatial": {"SECRET-1": {"images": {"hires": np.zeros((60, 60))}, "scalefactors": factors}},
    }
    obsm = {"X_umap": POINTS, "spatial": POINTS, "X_SECRET": POINTS, "SECRET_2": sparse.csr_matrix(POINTS)}
    return cells(obs=obs, obsm=obsm, uns=uns, obsp={"SECRET_mrn_distances": sparse.eye(30, format="csr")})


@pytest.mark.parametrize("columns", [{"drop_obs": ["*mrn"]}, {"keep_obs": ["donor", "a*", "note"]}])
def test_what_is_left_out_leaves_no_trace(tmp_path, capsys, columns):
    adata = clinic()
    adata.obs_names = [f"SECRET{n}" if n % 3 == 1 else f"cell{n}" for n in range(30)]
    (tmp_path / "t.csv").write_text("cell,note\ncell0,seen\nSECRET1,SECRET-note\nSECRET-other,x\n")
    done = run(
        export_cxg,
        source=str(save(adata, tmp_path / "clinic.h5ad")),
        obs=str(tmp_path / "t.csv"),
        where=["donor!=SECRET-donor"],
        embeddings=["umap", "spatial"],
        **columns,
    )
    path, page = Path(done.artifacts["cxg"].path), Path(done.artifacts["report"].path).read_text()
    extract_cxg(path, tmp_path / "back.h5ad")
    for text in (every_byte(path), page, capsys.readouterr().out, str((tmp_path / "back.h5ad").read_bytes())):
        assert "SECRET" not in text
        assert "5ec2e7" not in text
    assert "name_0, donor, age, note" in page
    with open_cxg(path) as cxg:
        assert cxg.obs()["age"].tolist() == [n for n in range(30) if n % 3 != 1]
        assert cxg.colors == {"donor": {"D1": "#000001", "D3": "#000003"}}
        assert (cxg.corpora, list(cxg.spatial)) == ({"batch_condition": ["donor"]}, ["library"])


def test_an_extract_of_some_cells_has_only_their_labels(export, tmp_path):
    path = export(clinic(), drop_obs="SECRET_mrn").path
    result = extract_cxg(path, tmp_path / "a.h5ad", where=["donor!=SECRET-donor", "age>=3"])
    part = read_h5ad(tmp_path / "a.h5ad")
    assert (part.n_obs, list(part.obs["donor"].cat.categories)) == (18, ["D1", "D3"])
    assert list(part.uns["donor_colors"]) == ["#000001", "#000003"]
    assert "SECRET-donor" not in str(result.schema)


@pytest.mark.parametrize(
    ("form", "layout"), [(sparse.csr_matrix, "fast"), (sparse.csc_matrix, "compact"), (np.array, "dense")]
)
def test_where_keeps_matrix_annotations_and_embeddings_in_step(export, small_bands, form, layout):
    keep = np.random.default_rng(0).random(90) < 0.4
    adata = cells(form(values(90)), obs={"keep": keep})
    made = export(adata, where="keep=true", keep_obs=[], layout=layout)
    assert_matrix(made.path, values(90)[keep])
    with open_cxg(made.path) as cxg:
        assert (list(cxg.obs().index), list(cxg.obs())) == (list(adata.obs_names[keep]), [])
        np.testing.assert_array_equal(cxg.embedding("umap"), adata.obsm["X_umap"][keep])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop_obs": ["age", "Donor"]}, "`drop_obs`: obs has no column 'Donor'. Did you mean 'donor'"),
        ({"keep_obs": ["x*"]}, r"`keep_obs`: obs has no column 'x\*'"),
        ({"categorical": ["cluster"]}, "`categorical`: obs has no column"),
        ({"embeddings": ["tsne"]}, "no embedding 'tsne'"),
        ({"embeddings": ["a=age+size"]}, "no column 'size'"),
        ({"embeddings": ["a=age"]}, r"takes NAME=COLUMN\+COLUMN"),
        ({"embeddings": ["a=age+donor"]}, "obs/donor does not hold numbers"),
        ({"embeddings": ["umap"], "where": ["age=3"]}, "cannot draw obsm/X_umap: all its points"),
        ({"where": ["age>99"]}, "no cell .* meets"),
        ({"modality": "rna"}, "is AnnData, which has one modality"),
    ],
)
def test_an_option_that_names_nothing_is_an_error(export, options, message):
    with pytest.raises(InputError, match=message):
        export(clinic(), **options)


def test_a_table_brings_clusters_coordinates_and_new_labels(export, tmp_path):
    rows = "".join(f"cell{n},{n % 12},{n},{-n / 2},{'T' if n else 'new'}\n" for n in range(28, -1, -1))
    (tmp_path / "t.csv").write_text("barcode,cluster,CD4+,y,cell_type\n" + rows + "stranger,1,1,1,B\n")
    made = export(
        cells(uns={"cell_type_colors": ["#110000", "#002200", "#000033"]}),
        obs=tmp_path / "t.csv",
        categorical=["cluster"],
        embeddings=["*", "gate=CD4++y"],
        drop_obs=["y"],
    )
    with open_cxg(made.path) as cxg:
        assert list(cxg.obs()["cluster"].cat.categories) == [*map(str, range(12)), "nan"]
        assert list(cxg.obs()["cell_type"]) == ["new", *["T"] * 28, "nan"]
        assert (cxg.embeddings, cxg.embedding("gate")[3].tolist()) == (("gate", "umap"), [3, -1.5])
    colors = plain_metadata(made.path, "cxg_category_colors")["cell_type"]
    assert (list(colors), colors["T"], len(set(colors.values()))) == (["T", "new", "nan"], "#110000", 3)
    warnings = [change.detail for change in made.result.changes if change.element == "obs"]
    assert [detail.rpartition(": ")[2] for detail in warnings[:2]] == ["'cell29'", "'stranger'"]
    assert ("replaced", "obs/cell_type") in made.changes


@pytest.mark.parametrize(
    ("name", "value", "pointed_out"),
    [
        *((name, "x", True) for name in ("MRN", "patientID", "date_of_birth", "Last.Name", "zip_code")),
        *(("a", value, True) for value in ("ann@example.org", "078-05-1120", "1961-02-03", "MRN 4411")),
        *(
            (name, "CL:0000236", False)
            for name in ("donor_id", "mRNA_count", "cell_name", "phase", "S.Score")
        ),
    ],
)
def test_columns_that_may_identify_a_person(name, value, pointed_out):
    changes = []
    point_out_identifiers(Frame(np.array(["c"], object), {name: Column(np.array([value], object))}), changes)
    assert [change.element for change in changes] == [f"obs/{name}"] * pointed_out


def test_what_is_replaced_guessed_or_unusable_is_reported(export):
    adata = cells(obs={"x": POINTS[:, 0], "y": POINTS[:, 1]}, var={"feature_is_filtered": ["yes", "0"] * 10})
    adata.uns.update(about="a paper", default_embedding="X_tsne")
    changes = export(adata, embeddings=["umap=x+y", "*"]).changes
    assert {("dropped", "about"), ("dropped", "uns/default_embedding")} <= changes.keys()
    assert changes["replaced", "obsm/X_umap"] == "by two columns of obs, as asked"
    assert changes["warning", "var/feature_is_filtered"] == "'yes' taken as false"
