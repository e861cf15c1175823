"""Node and edge features as people have them."""

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from headrace.errors import InputError
from tests.graphs.support import named_pairs, pairs, read

X = [[0.5, 1.5], [2.5, -3.0], [4.25, 1000.0]]


@pytest.fixture
def features_of(write):
    def features_of(content, edges="0 1\n1 2", **options):
        path = write(content, "features") if isinstance(content, str | bytes) else content
        return read(write(edges), path, **options)[0].node_features

    return features_of


def test_shards_in_different_units_of_time_are_joined_only_where_no_date_wraps_round(features_of, tmp_path):
    def seen(last):
        (folder := tmp_path / "shards").mkdir(exist_ok=True)
        for node, (day, unit) in enumerate([("1970-01-01", "ns"), ("1970-01-01", "ns"), (last, "us")]):
            table = pa.table({"id": [node], "seen": np.array([day], f"datetime64[{unit}]")})
            pq.write_table(table, folder / f"part-{node}.parquet")
        return features_of(folder)["seen"][:].tolist()

    assert seen("1970-01-02") == [0, 0, 86_400 * 10**9]
    with pytest.raises(InputError, match="'ns', which cannot hold 9999-12-31"):
        seen("9999-12-31")


def test_an_anndata_zarr_gives_edges_and_features_that_are_matched_by_obs_name(write, tmp_path):
    data = anndata.AnnData(obs=pd.DataFrame(index=["c", "a", "b"]), obsm={"X_pca": np.array(X)})
    data.obsp["connectivities"] = sparse.csr_matrix(([1.0, 1.0], ([0, 2], [1, 0])), (3, 3))
    data.write_zarr(path := tmp_path / "cells")
    graph, _ = read(path, path, write("src,dst,w\nc,a,5\nb,c,6\n"), remap_ids=True)
    assert (named_pairs(graph), graph.node_features["X_pca"].tolist()) == ([["c", "a"], ["b", "c"]], X)
    assert graph.edge_features["w"].tolist() == [5, 6]


def test_edge_features_that_repeat_the_edge_lists_column_names_are_checked_against_it(write):
    edges = write("citing,cited\n0,1\n1,2\n")
    graph, _ = read(edges, "", write("w,cited,citing\n5,1,0\n6,2,1\n", "features"))
    assert {name: rows.tolist() for name, rows in graph.edge_features.items()} == {"w": [5, 6]}
    with pytest.raises(InputError, match="line 2 is about another edge"):
        read(edges, "", write("w,cited,citing\n6,2,1\n5,1,0\n", "features"))


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b\n2,4.25,1e3\n0,0.5,1.5\n1,2.5,-3\n",
        "a\tb\tNode ID\n4.25\t1000\t2\n.5\t1.5\t0\n2.5\t-3\t1\n",
        "\ufeffpaper_id;a;b\r\n2;4,25;1000\r\n0;0,5;1,5\r\n1;2,5;-3\r\n;;\r\n",
        ",0,1\n0,0.5,1.5\n1,2.5,-3.0\n2,4.25,1000.0\n",
        ",paperId,a,b\n0,2,4.25,1000\n1,0,0.5,1.5\n2,1,2.5,-3\n",
        "0,1\n0.5,1.5\n2.5,-3.0\n4.25,1000.0\n",
        "2 4.25 1000 cat\n0 0.5 1.5 dog\n1 2.5 -3 cat\n",
        "0.5 1.5\n2.5 -3\n4.25 +1000\n",
        "# id a b\n2 4.25 1000\n0 0.5 1.5\n1 2.5 -3\n",
        "id, a, b,\n0, 0.5, 1.5,\n1, 2.5, -3,\n2, 4.25, 1000,\n",
    ],
    ids=ascii,
)
def test_a_text_table_is_one_float32_feature_matched_by_id(features_of, text):
    ((name, rows),) = features_of(text).items()
    assert (name, rows.dtype, rows.tolist()) == ("x", np.float32, X)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a\n0,1\n1,\n2,3", "line 3: the value of 'a' is empty: fill it in, or write nan"),
        ("id,a\n0,1\n1,NA\n2,3", "line 3: the value of 'a' 'NA'"),
        ("id,a\n0,oops\n1,2\n2,3", "line 2: the value of 'a' 'oops'"),
        ("id;a\n0;1,234\n1;2\n2;3", "line 2: .*'1,234'"),
        ("id;a\n0;1,5\n1;1.234\n2;3", "line 3: .* decimal commas"),
        ("id,a,b\n0,1,2\n1,2\n2,3,4", "line 3: .* 2 columns"),
        ("id,a\n0,1\n1,2\n1,3", "line 4: the node id '1' is there a second time"),
        ("id,a\n1,1\n2,2\n3,3", "no row for node 0"),
        ("id,a\n0,1\n1,2", "'a' .* has 2 rows, but the graph has 3 nodes"),
        ("1,0.5\n2,0.5\n3,0.5", "looks like node ids"),
        ("name,a\nann,1\nbob,2\ncy,3", "remap_ids"),
        ("id,label\n0,a\n1,b\n2,c", "no column of numbers"),
        ("id,a\n", "no rows"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(features_of, text, message):
    with pytest.raises(InputError, match=message):
        features_of(text)


def test_the_id_column_can_be_stated(features_of):
    text = "a,key\n1,2\n2,0\n3,1"
    assert features_of(text, id_column="key")["a"].tolist() == [2, 3, 1]
    assert features_of(text, id_column="2")["a"].tolist() == [2, 3, 1]
    assert features_of(text, id_column="none")["x"].tolist() == [[1, 2], [2, 0], [3, 1]]
    with pytest.raises(InputError, match="no column 'kee'"):
        features_of(text, id_column="kee")


def test_a_column_that_may_be_the_id_is_pointed_out(write):
    _, remarks = read(write("0 1"), write("a,user_id\n0.5,1\n1.5,0", "f"))
    assert "rows go by position, not by 'user_id'" in remarks.warnings[0]


def test_large_whole_numbers_are_not_rounded(features_of):
    assert features_of("id,t\n0,1700000001\n1,0\n2,1")["t"].tolist() == [1700000001, 0, 1]


def test_values_that_are_not_finite_are_kept_and_pointed_out(write, save):
    graph, remarks = read(write("0 1"), save("x", np.array([np.nan, 1])))
    assert np.isnan(graph.node_features["x"][0])
    assert "NaN" in remarks.warnings[0]


def test_parquet_keeps_types_and_makes_each_list_column_a_feature(features_of, tmp_path):
    columns = {
        "label": ["c", "a", "b"],
        "id": [2, 0, 1],
        "emb": pa.array([X[2], X[0], X[1]], pa.list_(pa.float32())),
        "grid": pa.array([[[3], [4]], [[1], [2]], [[5], [6]]], pa.list_(pa.list_(pa.int8()), 2)),
        "year": pa.array([30, 10, 20], pa.int16()),
    }
    pq.write_table(pa.table(columns), tmp_path / "f", row_group_size=2)
    assert {name: (rows.dtype.name, rows.tolist()) for name, rows in features_of(tmp_path / "f").items()} == {
        "emb": ("float32", X),
        "grid": ("int8", [[[1], [2]], [[5], [6]], [[3], [4]]]),
        "year": ("int16", [10, 20, 30]),
    }


def test_a_pandas_index_is_the_id(features_of, tmp_path):
    pd.DataFrame(X, columns=["a", "b"]).iloc[[2, 0, 1]].to_parquet(tmp_path / "f")
    assert features_of(tmp_path / "f")["x"].tolist() == X
    pd.DataFrame(X, columns=["a", "b"]).iloc[::-1].to_parquet(tmp_path / "f")
    with pytest.raises(InputError, match="pandas index"):
        features_of(tmp_path / "f")


@pytest.mark.parametrize("cell", [None, [1.0], [1.0, None]])
def test_a_bad_list_is_refused_with_its_row(features_of, tmp_path, cell):
    pq.write_table(pa.table({"emb": [X[0], X[1], cell]}), tmp_path / "f")
    with pytest.raises(InputError, match="row 3: the value of 'emb'"):
        features_of(tmp_path / "f")


def test_shards_of_a_table_are_joined(features_of, write, tmp_path):
    write("id,a,b\n2,4.25,1000\n", "d/0.csv")
    write("id,a,b\n", "d/1.csv")
    write("id,a,b\n0,0.5,1.5\n1,2.5,-3\n", "d/2.csv")
    assert features_of(tmp_path / "d")["x"].tolist() == X


def test_a_sparse_matrix_is_made_dense(features_of, tmp_path):
    sparse.save_npz(tmp_path / "f.npz", sparse.csr_array(np.array(X)))
    assert features_of(tmp_path / "f.npz")["x"].tolist() == X


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.ones(3), "y": np.ones(2)}, "'x' has 3 rows, 'y' has 2 rows"),
        ({"short": np.ones(2)}, "'short' .* 2 rows, but the graph has 3 nodes"),
        ({"label": np.array(["a", "b", "c"])}, "'label' .* holds <U1"),
        ({"n": np.array(3)}, "'n' .* no rows"),
        ({"hollow": np.ones((3, 0))}, "'hollow'"),
        ({}, "no numeric features"),
    ],
)
def test_a_bad_array_is_refused_by_name(features_of, save, arrays, message):
    with pytest.raises(InputError, match=message):
        features_of(save("f", **arrays))


def test_ids_that_count_from_one_are_explained(features_of, save):
    with pytest.raises(InputError, match="count from 1"):
        features_of(save("f", np.ones(3)), "1 2\n2 3")


def test_extra_rows_are_nodes_without_edges_unless_num_nodes_disagrees(write, save):
    graph, remarks = read(write("0 1"), save("f", np.ones(5)))
    assert graph.num_nodes == 5
    assert "have no edges" in remarks.warnings[0]
    with pytest.raises(InputError, match="5 rows, but the graph has 2 nodes"):
        read(write("0 1"), save("f", np.ones(5)), num_nodes=2)


class TestWithRemapping:
    def test_rows_follow_their_ids_and_may_add_nodes(self, write, save):
        for path in [
            write("name,a,b\ncy,4.25,1000\nann,0.5,1.5\nbob,2.5,-3\n", "table"),
            save("arrays", id=np.array(["cy", "ann", "bob"]), x=np.array(X)[[2, 0, 1]]),
        ]:
            graph, _ = read(write("cy ann\nann cy"), path, remap_ids=True)
            assert (graph.original_ids.to_pylist(), pairs(graph)) == (["ann", "bob", "cy"], [[2, 0], [0, 2]])
            assert graph.node_features["x"].tolist() == X

    def test_integer_ids_match_their_text(self, features_of, save):
        path = save("f", id=np.array([10**12, 5, 70]), x=np.array(X)[[2, 0, 1]])
        assert features_of(path, "5 1000000000000", remap_ids=True)["x"].tolist() == X

    def test_features_alone_are_a_graph(self, features_of):
        assert features_of("id,a\nz,1\ny,2", "", remap_ids=True)["a"].tolist() == [2, 1]

    def test_a_node_without_a_row_is_named(self, features_of):
        with pytest.raises(InputError, match="no row for 1 of the 2 nodes, such as 'bob'"):
            features_of("id,a\nann,1", "ann bob", remap_ids=True)

    def test_rows_without_ids_are_refused(self, features_of, save):
        with pytest.raises(InputError, match="has no ids"):
            features_of(save("f", np.ones(2)), "ann bob", remap_ids=True)


class TestOfEdges:
    @pytest.mark.parametrize(("a", "b"), ["01", "pq"])
    def test_the_edge_list_can_be_its_own_feature_table(self, write, a, b):
        path = write(f"src,dst,weight\n{a},{b},0.5\n{b},{a},2\n")
        graph, _ = read(path, edge_features=path, remap_ids=a == "p")
        assert {name: rows.tolist() for name, rows in graph.edge_features.items()} == {"weight": [0.5, 2]}

    def test_so_can_one_without_a_header(self, write):
        path = write("0 1 0.5\n1 2 2\n")
        assert read(path, edge_features=path)[0].edge_features["x"].tolist() == [0.5, 2]

    def test_a_table_in_another_order_is_refused(self, write):
        with pytest.raises(InputError, match="w, line 3 is about another edge"):
            read(write("0 1\n1 2\n2 0"), edge_features=write("src,dst,w\n0,1,5\n2,0,6\n1,2,7", "w"))

    def test_the_wrong_length_is_refused_by_name(self, write, save):
        with pytest.raises(InputError, match=r"'w' .* 4 rows, but needs one for each of the 2 rows"):
            read(write("0 1\n1 2"), edge_features=save("f", w=np.ones(4)), undirected=True)


class TestAnnData:
    @pytest.fixture
    def cells(self):
        return anndata.AnnData(
            X=sparse.csr_matrix(np.eye(3, dtype=np.float32)),
            obs=pd.DataFrame(index=pd.Index(["c", "a", "b"], dtype=object)),
            var=pd.DataFrame(index=pd.Index(["g0", "g1", "g2"], dtype=object)),
            obsm={"X_pca": np.array(X, np.float32), "X_umap": np.ones((3, 1))},
            obsp={
                "connectivities": sparse.csr_matrix([[0, 1, 0], [1, 0, 0], [0, 0, 0]]),
                "distances": np.array([[0, 0, 0], [0, 0, 0], [2.0, 0, 0]]),
            },
        )

    @pytest.fixture
    def path(self, cells, tmp_path):
        cells.write_h5ad(tmp_path / "cells.h5ad")
        return tmp_path / "cells.h5ad"

    def test_it_gives_its_neighbour_graph_and_its_pca(self, path):
        graph, _ = read(path, path)
        assert (pairs(graph), graph.num_nodes) == ([[0, 1], [1, 0]], 3)
        assert graph.node_features["X_pca"].tolist() == X

    def test_other_elements_can_be_chosen(self, path):
        graph, _ = read(path, path, neighbours="distances", embedding="X")
        assert (pairs(graph), graph.node_features["X"].tolist()) == ([[2, 0]], np.eye(3).tolist())
        with pytest.raises(InputError, match="X_pca, X_umap"):
            read(path, path, embedding="X_tsne")

    def test_cells_in_another_order_are_matched_by_name_or_refused(self, cells, path, tmp_path):
        cells[[2, 0, 1]].copy().write_h5ad(tmp_path / "other.h5ad")
        with pytest.raises(InputError, match="other obs names"):
            read(path, tmp_path / "other.h5ad")
        graph, _ = read(path, tmp_path / "other.h5ad", remap_ids=True)
        assert (named_pairs(graph), graph.node_features["X_pca"].tolist()) == ([["c", "a"], ["a", "c"]], X)
