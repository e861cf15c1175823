"""Files that are easily taken for something else. Each is read rightly, warned of, or refused."""

import json
from datetime import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from headrace.errors import InputError
from headrace.graphs import RedisGraph, load_graph
from tests.graphs.support import named_pairs, pairs, read


@pytest.fixture
def parquet(tmp_path):
    def parquet(name, **columns):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), tmp_path / name)
        return tmp_path / name

    return parquet


def warned(result, text):
    return any(text in warning for warning in result[1].warnings)


class TestEnds:
    @pytest.mark.parametrize(
        "text",
        [
            "tx_id,sender_id,receiver_id,amount\n0,5,6,1.5\n1,6,7,2.5",
            "block,nonce,from_address,to_address\n90,1,5,6\n91,2,6,7",
            "subject,predicate,object\n5,0,6\n6,0,7",
            "head\ttail\trelation\n5\t6\t0\n6\t7\t0",
            ":END_ID(User),stars:int,:START_ID(User),:TYPE\n6,1,5,RATES\n7,2,6,RATES",
            'src,dst,review,when\n5,6,"two\nlines, and ""more""",2026-01-31\n6,7,fine,31/01/2026',
            "5::6::4::978300760\n6::7::3::978302109",
        ],
    )
    def test_they_are_found_where_the_file_says_enough(self, write, text):
        graph, remarks = read(write(text))
        assert (pairs(graph), remarks.warnings) == ([[5, 6], [6, 7]], [])

    @pytest.mark.parametrize(
        ("text", "columns"),
        [
            ("timestamp,caller,callee\n100,5,6\n101,6,7", ("src=caller", "dst=callee")),
            ("5\tlikes\t6\n6\towns\t7", ("src", "_", "dst")),
        ],
    )
    def test_a_guess_is_warned_of_and_the_advice_settles_it(self, write, text, columns):
        options = {"remap_ids": True, "header": "," in text}
        assert warned(read(write(text), **options), "Name them with `columns`")
        graph, remarks = read(write(text), columns=columns, **options)
        assert (named_pairs(graph), remarks.warnings) == ([["5", "6"], ["6", "7"]], [])

    def test_several_relations_in_one_table_are_warned_of(self, write):
        assert warned(read(write("head,relation,tail\n5,0,6\n6,1,7")), "all rows become one relation")

    @pytest.mark.parametrize(
        "head", ["userId,movieId\n", ":START_ID(Actor),:END_ID(Movie)\n", "% bip unweighted\n"]
    )
    def test_two_kinds_of_node_are_merged_only_with_a_warning(self, redis_server, write, head):
        path = write(head + "1,1\n1,3\n2,1\n")
        assert "`node_types`" in load_graph(path, redis_server.url).warnings[0]
        assert not load_graph(path, redis_server.url, node_types=["node", "node"]).warnings
        result = load_graph(path, redis_server.url, node_types=["user", "movie"], namespace="n")
        assert (result.receipt.num_nodes, result.warnings) == (4, [])
        with RedisGraph(redis_server.url, namespace="n") as graph:
            fans = graph.predecessors(graph.node_ids([1], type="movie")).nodes
            assert graph.original_ids(fans, type="user") == ["1", "2"]

    @pytest.mark.parametrize("head", ["follower,followee", "user_a,user_b", "citing_paper,cited_paper"])
    def test_one_kind_of_node_draws_no_warning(self, write, head):
        assert not read(write(head + "\n1,2\n2,3\n"))[1].warnings


class TestIds:
    def test_decimal_ids_are_whole_numbers(self, parquet):
        ids = pa.array([Decimal(5), Decimal(6)], pa.decimal128(38, 2))
        assert pairs(read(parquet("e", src=ids, dst=ids))[0]) == [[5, 5], [6, 6]]
        with pytest.raises(InputError, match="not a whole number"):
            read(parquet("e", src=ids, dst=[Decimal("5.5"), Decimal(6)]))

    def test_spaces_stay_where_the_file_keeps_them_and_else_draw_a_warning(self, write, parquet):
        for path in (parquet("e", src=["a", "a "], dst=["b", "b"]), write('src,dst\na,b\n"a ",b\n')):
            assert named_pairs(read(path, remap_ids=True)[0]) == [["a", "b"], ["a ", "b"]]
        assert warned(read(write("src,dst\na,b\na ,b\n"), remap_ids=True), "spaces around ids are removed")

    def test_ids_that_look_alike_stay_apart_with_a_warning(self, write):
        result = read(write("src,dst\n0xAb,c\n0xab,c\n"), remap_ids=True)
        assert (result[0].num_nodes, warned(result, "'0xAb' and '0xab' differ only by")) == (3, True)

    def test_the_advice_for_ids_that_count_from_one_works(self, write, save):
        edges, features = write("1, 2\n2, 3\n3, 1\n"), save("x", np.eye(3))
        with pytest.raises(InputError, match="with `remap_ids`"):
            read(edges, features)
        graph, _ = read(edges, features, remap_ids=True)
        assert (pairs(graph), graph.node_features["x"].tolist()) == (
            [[0, 1], [1, 2], [2, 0]],
            np.eye(3).tolist(),
        )


class TestValues:
    @pytest.mark.parametrize(
        "times", [[1700000000.25, 1700000000.75], [1700000000000000001, 1700000000000000002]]
    )
    def test_times_are_not_rounded_together(self, write, times):
        path = write("src,dst,time\n0,1,{}\n1,0,{}\n".format(*times))
        assert read(path, edge_features=path)[0].edge_features["time"].tolist() == times

    def test_vectors_timestamps_and_partitions_are_features_beside_x(self, write, parquet, tmp_path):
        kind = pa.struct(
            {
                "type": "int8",
                "size": "int32",
                "indices": pa.list_(pa.int32()),
                "values": pa.list_(pa.float64()),
            }
        )
        vectors = [{"type": 1, "values": [1.0, 2.0]}, {"type": 0, "size": 2, "indices": [1], "values": [4.0]}]
        for node, vector in enumerate(vectors):
            columns = {"id": [node], "a": [node], "b": [7], "seen": [datetime(1970, 1, 1, 0, 0, node)]}
            parquet(f"n/tier={node + 5}/part.parquet", **columns, vector=pa.array([vector], kind))
        features = read(write("0 1"), tmp_path / "n")[0].node_features
        assert {name: rows.tolist() for name, rows in features.items()} == {
            "x": [[0, 7], [1, 7]],
            "seen": [0, 10**6],
            "vector": [[1, 2], [0, 4]],
            "tier": [5, 6],
        }

    @pytest.mark.parametrize("form", ["[{}, {}]", "{}, {}", "[{} {}]", "{};{}"])
    def test_a_list_in_a_cell_is_a_feature(self, write, form):
        table = write(f'node_id,feat\n1,"{form.format(0.5, 2.5)}"\n0,"{form.format(1.5, 3.5)}"\n', "n")
        assert read(write("0 1"), table)[0].node_features["feat"].tolist() == [[1.5, 3.5], [0.5, 2.5]]

    def test_a_title_that_is_a_number_is_still_a_title(self, write):
        table = write("id,title,score\n0,Heat,1.5\n1,1984,2.5\n", "n")
        assert read(write("0 1"), table)[0].node_features["score"].tolist() == [1.5, 2.5]

    @pytest.mark.parametrize("banner", ["%%MatrixMarket", "%MatrixMarket", "% by hand\n%% Matrix Market"])
    def test_matrix_market_keeps_its_weights_under_any_banner(self, write, banner):
        graph, _ = read(write(f"{banner} matrix coordinate real general\n3 3 2\n1 2 0.5\n3 1 4\n"))
        assert (pairs(graph), graph.edge_features["weight"].tolist()) == ([[0, 1], [2, 0]], [0.5, 4])

    def test_the_advice_for_a_sparse_matrixs_values_works(self, tmp_path):
        sparse.save_npz(path := tmp_path / "a.npz", sparse.csr_array([[0, 0.5], [3, 0]]))
        assert warned(read(path), "give it as `edge_features` too")
        assert read(path, edge_features=path)[0].edge_features["weight"].tolist() == [0.5, 3]

    @pytest.mark.parametrize("name", ["label", "train_mask", "isFraud", "y"])
    def test_an_answer_inside_x_is_warned_of_and_x_keeps_its_columns(self, write, name):
        result = read(write("0 1"), write(f"id,age,{name}\n0,30,1\n1,40,0\n", "n"))
        assert warned(result, f"includes {name!r}")
        assert result[0].node_features["x"].tolist() == [[30, 1], [40, 0]]

    def test_rows_go_by_position_past_ids_only_with_a_warning_whose_advice_works(self, write, save, parquet):
        ids, values = np.array([2, 0, 1]), np.array([2.5, 0.5, 1.5])
        for path, column in [
            (write("score,account\n2.5,2\n0.5,0\n1.5,1\n", "n.csv"), "account"),
            (parquet("n.parquet", score=values, user_id=ids), "user_id"),
            (save("n.npz", score=values, paper_id=ids), "paper_id"),
            (save("n.npy", np.stack([ids, values], 1)), "1"),
        ]:
            assert warned(read(write("0 1\n1 2"), path), "`id_column`")
            graph, remarks = read(write("0 1\n1 2"), path, id_column=column)
            assert [rows.ravel().tolist() for rows in graph.node_features.values()] == [[0.5, 1.5, 2.5]]
            assert not remarks.warnings


class TestFolders:
    def test_a_delta_table_is_its_latest_version(self, write, parquet, tmp_path):
        for number in range(3):
            parquet(f"t/part {number}.parquet", src=[number], dst=[9])
        commits = [[("add", 0), ("add", 1)], [("remove", 0), ("add", 2)]]
        for version, actions in enumerate(commits):
            lines = [json.dumps({action: {"path": f"part%20{number}.parquet"}}) for action, number in actions]
            write("\n".join(lines), f"t/_delta_log/{version:020}.json")
        assert pairs(read(tmp_path / "t")[0]) == [[1, 9], [2, 9]]
        (tmp_path / f"t/_delta_log/{0:020}.json").unlink()
        with pytest.raises(InputError, match="lacks some of its versions"):
            read(tmp_path / "t")
        parquet(
            f"t/_delta_log/{0:020}.checkpoint.parquet", add=[{"path": f"part%20{n}.parquet"} for n in (0, 1)]
        )
        assert pairs(read(tmp_path / "t")[0]) == [[1, 9], [2, 9]]

    @pytest.mark.parametrize(
        ("other", "message"),
        [
            ("_temporary/0/part-1.csv", "not finished"),
            (".hoodie/a", "Hudi"),
            ("metadata/v1.metadata.json", "Iceberg"),
        ],
    )
    def test_a_folder_whose_files_may_not_all_count_is_refused(self, write, other, message):
        write("", f"job/{other}")
        with pytest.raises(InputError, match=message):
            read(write("0,1\n", "job/part-0.csv").parent)

    @pytest.mark.parametrize(
        ("names", "doubted"),
        [
            (["follows.csv", "blocks.csv"], True),
            (["part-00000-9f3c1a2b4d.csv", "part-00001-77aa01bc5e.csv"], False),
        ],
    )
    def test_files_with_different_names_may_be_different_relations(self, write, names, doubted):
        paths = [write("src,dst\n0,1\n", f"folder/{name}") for name in names]
        assert warned(read(paths[0].parent), "read as one relation") == doubted
