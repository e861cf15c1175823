"""Where a value that was left out lives on, it is removed or pointed out."""

import numpy as np
import pandas as pd
import pytest

from headrace.cxg import open_cxg, update_cxg
from tests.cxg.data import cells, every_byte


def named_after(codes):
    adata = cells(obs={"code": codes * 15})
    adata.obs_names = [f"{code}_AAC{n}-1" for n, code in enumerate(adata.obs["code"])]
    return adata


@pytest.mark.parametrize(
    ("codes", "warns"), [([4411, 4412], True), (["C41", "P2"], True), (["LN2", "x"], True), ([1, 2], False)]
)
def test_cell_names_that_hold_a_dropped_value_are_pointed_out(export, codes, warns):
    assert (("warning", "obs/index") in export(named_after(codes), drop_obs="code").changes) == warns


def test_cells_can_be_numbered_instead(export, tmp_path):
    adata = named_after(["SECRET", "SECRET2"])
    (tmp_path / "t.csv").write_text("cell,n\nSECRET2_AAC3-1,7\nSECRET-other,8\n")
    made = export(adata, drop_obs=["code", "name_0"], obs=tmp_path / "t.csv", where="code=SECRET2")
    assert "SECRET" not in every_byte(made.path) + str(made.result)
    assert ("warning", "obs/index") not in made.changes
    with open_cxg(made.path) as cxg:
        assert list(cxg.obs().index) == [f"cell-{n}" for n in range(1, 16)]
        assert cxg.obs()["n"].dropna().to_dict() == {"cell-2": 7}
    with open_cxg(export(made.path, drop_obs="name_0", where="name_0!=cell-1").path) as cxg:
        assert cxg.obs()["n"].dropna().to_dict() == {"cell-2": 7}


def test_an_update_numbers_the_cells_only_for_the_exact_name(export, tmp_path):
    old = export(named_after(["SECRET", "SECRET2"])).path
    for name, drop in {"a": ["*"], "b": ["*", "name_0"]}.items():
        update_cxg(old, tmp_path / name, drop_obs=drop)
    assert ["SECRET" in every_byte(tmp_path / name) for name in "ab"] == [True, False]


def test_columns_that_give_a_dropped_one_away_are_pointed_out(export):
    obs = {
        "mrn": ["C41", "C58"] * 15,
        "sample": ["c41_left", "c58_left"] * 15,
        "pseudonym": ["one", "two"] * 15,
        "sex": ["female", "male"] * 15,
        "sex_ontology_term_id": ["PATO:0000383", "PATO:0000384"] * 15,
    }
    changes = export(cells(obs=obs), drop_obs=["mrn", "sex"]).changes
    assert [name for kind, name in changes if kind == "warning"] == ["obs/sample", "obs/sex_ontology_term_id"]
    assert ("warning", "obs/sample") not in export(cells(obs=obs), keep_obs=["sample"]).changes


@pytest.mark.parametrize(
    ("options", "left"), [({"where": "donor!=SECRET-7"}, ["n_cells-D1"]), ({"drop_obs": "donor"}, [])]
)
def test_gene_columns_of_a_batch_go_with_it(export, options, left):
    adata = cells(obs={"donor": pd.Categorical(["D1", "SECRET-7"] * 15)})
    adata.var = pd.DataFrame({"n_cells-D1": 1, "n_cells-SECRET-7": 2, "p-value": 0.5}, index=adata.var_names)
    made = export(adata, **options)
    assert list(made.result.var_columns) == ["name_0", *left, "p-value"]
    assert "SECRET" not in every_byte(made.path) + str(made.result)


def test_a_warning_quotes_no_value_of_a_cell_that_is_left_out(export, tmp_path):
    (tmp_path / "t.csv").write_text("cell,age\ncell0,SECRET\ncell1,41\ncell2,42\ncell3,43\n")
    made = export(cells(), obs=tmp_path / "t.csv", where="name_0!=cell0")
    assert ("warning", "obs/age") in made.changes
    assert "SECRET" not in str(made.result)


def test_a_slide_named_after_a_dropped_value_is_renamed(export):
    factors = {"spot_diameter_fullres": 1.0, "tissue_hires_scalef": 1.0}
    library = {"images": {"hires": np.zeros((9, 9))}, "scalefactors": factors}
    adata = cells(obs={"donor": ["P17"] * 30}, uns={"spatial": {"P17_section2": library}})
    with open_cxg(export(adata, drop_obs="donor").path) as cxg:
        assert list(cxg.spatial) == ["library"]


def test_a_table_of_which_nothing_is_published_is_pointed_out(export, tmp_path):
    (tmp_path / "t.csv").write_text("cell,n\n" + "".join(f"cell{n},1\n" for n in range(30)))
    made = export(cells(), obs=tmp_path / "t.csv", keep_obs="cell_type")
    assert made.changes["warning", "obs"].startswith("none of the table's columns is published")


@pytest.mark.parametrize("drop", ["name_0", "name_1"])
def test_cells_are_numbered_although_a_column_has_the_name_of_the_index(export, drop):
    adata = cells(obs={"name_0": ["a", "b"] * 15, "barcode": [f"cell{n}" for n in range(30)]})
    made = export(adata, keep_obs="barcode", drop_obs=drop)
    with open_cxg(made.path) as cxg:
        assert cxg.obs().index[0] == "cell-1"
    assert made.changes["warning", "obs/barcode"].startswith("it repeats the cell names")


def test_gene_columns_of_a_batch_go_with_it_where_the_batches_are_text(export):
    adata = cells(obs={"donor": ["D1", "SECRET"] * 15}, var={"n_cells-D1": 1, "n_cells-SECRET": 2})
    assert export(adata, where="donor=D1").result.var_columns == ("name_0", "n_cells-D1")
