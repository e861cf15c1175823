"""What an update takes, skips and refuses."""

import json
from pathlib import Path

import numpy as np
import pytest

from headrace.errors import InputError, NotFoundError, StoreError
from headrace.graphs import Receipt, RedisGraph, check_graph, load_graph, update_graph
from tests.graphs.support import helper_keys, received, restore, stored_keys

SAMPLES = Path(__file__).parents[1] / "samples"
USERS = "user: {file: users.csv, id: id, features: {x: [age, plan], y: churned}%s}"
RATES = "{type: [user, rates, film], file: rates.csv, time: at, reverse: rated_by}"


@pytest.fixture
def url(redis_server):
    return redis_server.url


@pytest.fixture
def plain(url, write):
    features = write("id,age,income\nal,30,1000.5\nbo,40,2000.5\n", "nodes.csv")
    load_graph(write("src,dst\nal,bo\n"), url, node_features=features, remap_ids=True, num_buckets=2)


@pytest.fixture
def typed(url, write):
    """Returns a function that applies an update from the rows of the two tables."""

    def files(users, rates, missing=""):
        write("id,age,plan,churned\n" + users, "users.csv")
        write("src,dst,at\n" + rates, "rates.csv")
        nodes = USERS % (missing and f", missing: {missing}")
        return write(f"nodes: {{{nodes}, film: {{}}}}\nedges: [{RATES}]", "graph.yaml")

    load_graph(files("al,30,free,no\nbo,40,paid,yes\n", "al,7,2026-01-01\n"), url, num_buckets=2)
    return lambda *given: update_graph(url, edges=files(*given))


def rows_of(url, name, ids, kind=None):
    with RedisGraph(url) as graph:
        return graph.node_features(name, graph.node_ids(ids, type=kind), type=kind).tolist()


class TestSkipping:
    def test_the_same_update_is_applied_once_and_again_after_another(self, url, plain, write, tmp_path):
        first, second = write("src,dst\nbo,al\n", "first.csv"), write("src,dst\nal,al\n", "second.csv")
        applied = update_graph(url, edges=first)
        again = update_graph(
            url, edges=write("src;dst\r\nbo;al\r\n", "copy.csv"), id_map=tmp_path / "ids.csv"
        )
        assert (applied.skipped, again.skipped, again.receipt) == (False, True, applied.receipt)
        assert (tmp_path / "ids.csv").read_text() == 'node_id,original_id\n0,"al"\n1,"bo"\n'
        assert [update_graph(url, edges=edges).receipt.num_edges for edges in (second, first)] == [3, 4]

    def test_an_update_that_brought_nodes_and_categories_is_known_again(self, url, typed):
        day = "cy,50,free,maybe\n", "cy,9,2026-01-02\n"
        assert [typed(*day).skipped, typed(*day).skipped] == [False, True]

    def test_only_rows_that_differ_are_sent(self, redis_server, url, save):
        x = np.random.default_rng(0).random((500, 1000), np.float32)
        loaded = load_graph(save("e", [[0, 499]] * 3), url, node_features=save("x", x), num_buckets=2)
        same = update_graph(url, node_features=save("x", x))
        assert (same.skipped, same.receipt.generation) == (True, loaded.receipt.generation)
        x[7], before = 0, received(redis_server)
        assert update_graph(url, node_features=save("x", x)).changed_rows == 1
        assert received(redis_server) - before < x.nbytes / 20

    def test_a_dry_run_counts_and_writes_nothing(self, redis_server, url, old, save):
        old.load(url)
        result = update_graph(
            url, edges=save("e", [[1, 2]] * 3), node_features=save("x", old.x + 1), dry_run=True
        )
        assert (result.added_edges, result.changed_rows) == (3, old.nodes)
        assert Receipt.from_json(result.receipt.to_json()).dry_run
        assert (stored_keys(redis_server), helper_keys(redis_server)) == (old.keys(), set())


class TestRows:
    def test_columns_go_by_name(self, url, plain, write):
        update_graph(url, node_features=write("income,id,age\n5.5,bo,41\n", "rows.csv"))
        assert rows_of(url, "x", ["al", "bo"]) == [[30, 1000.5], [41, 5.5]]

    def test_text_keeps_its_digits_in_a_feature_that_is_float64(self, url, write):
        load_graph(write("0,1\n"), url, node_features=write("id,v\n0,1700000000.5\n1,2\n", "n.csv"))
        update_graph(url, node_features=write("id,v\n1,0.1\n", "n.csv"))
        with RedisGraph(url) as graph:
            assert graph.node_features("v", [0, 1]).tolist() == [1700000000.5, 0.1]

    def test_a_few_rows_fill_the_live_one_hot_columns_and_categories(self, url, typed):
        result = typed("al,31,paid,yes\ncy,50,paid,maybe\n", "")
        assert rows_of(url, "x", ["al", "cy"], "user") == [[31, 0, 1], [50, 0, 1]]
        assert result.receipt.node_types["user"].features["y"].categories == ("no", "yes", "maybe")
        assert rows_of(url, "y", ["al", "bo", "cy"], "user") == [1, 1, 2]

    def test_missing_is_about_new_nodes_only(self, url, typed):
        day = "al,31,free,no\n", "bo,7,2026-01-02\ncy,7,2026-01-02\n"
        with pytest.raises(InputError, match=r"no row for 1 new node, such as 'cy'.*`missing: zeros`"):
            typed(*day)
        dropped, kept = typed(*day, "drop"), typed(*day, "zeros")
        assert [(result.added_nodes, result.added_edges) for result in (dropped, kept)] == [(0, 2), (1, 4)]
        assert rows_of(url, "x", ["bo", "cy"], "user") == [[40, 0, 1], [0, 0, 0]]
        assert rows_of(url, "y", ["bo", "cy"], "user") == [1, -1]

    def test_a_table_updates_one_type_of_a_typed_graph(self, url, typed, write):
        update_graph(url, node_features=write("id,year\n7,1984\n", "films.csv"), node_types=["film"])
        assert rows_of(url, "year", ["7"], "film") == [1984]

    def test_ids_that_are_all_strangers_draw_a_warning(self, url, write):
        load_graph(write("src,dst\n1,2\n"), url, remap_ids=True)
        assert "like '01'" in update_graph(url, edges=write("src,dst\n01,02\n")).warnings[0]


class TestRefusals:
    @pytest.mark.parametrize(
        ("given", "message"),
        [
            ({}, "needs `edges` to add"),
            ({"edges": "src,dst\nal,cy\n"}, "no row for 1 new node, such as 'cy'"),
            ({"node_features": "id,age\nal,1\nbo,2\n"}, "'age' is a column of the node feature 'x'"),
            ({"node_features": "id,age,height\nal,1,2\n"}, "no column 'height'"),
            ({"node_features": "id,score\nal,1\n"}, "not in the live graph.*1 node, such as 'bo'"),
            ({"node_features": "id,age,income\nal,1,2\nal,1,2\n"}, "line 3.*second time"),
            ({"node_features": "id,age,income\nal,1,123456789\n"}, "float32 .* cannot hold 123456789"),
            ({"node_features": "al,1,2,3\n"}, r"shape \[2\] in the live graph and \[3\]"),
            (
                {"edges": "src,dst\nal,bo\n", "edge_features": "w\n1.5\n"},
                "have the feature 'w', and the live",
            ),
            ({"edges": "edges:\n- {type: [a, b, a], file: edges}"}, "loaded without types"),
            ({"edges": "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n"}, "matrix"),
        ],
    )
    def test_a_change_that_does_not_fit_leaves_the_graph_as_it_was(
        self, redis_server, plain, write, given, message
    ):
        before = stored_keys(redis_server)
        with pytest.raises(InputError, match=message):
            update_graph(
                redis_server.url, **{name: write(text, f"new-{name}") for name, text in given.items()}
            )
        assert (stored_keys(redis_server), helper_keys(redis_server)) == (before, set())

    @pytest.mark.parametrize(
        ("document", "message"),
        [
            ("edges: [{type: [user, likes, film], file: rates.csv}]", "no relation .user, likes, film"),
            ("edges: [{type: [user, rates, book], file: rates.csv}]", "no node type 'book'"),
            (
                "edges: [{type: [film, rated_by, user], file: rates.csv, src: dst, dst: src}]",
                "reverse of 'rates'",
            ),
            (
                "edges: [{type: [user, rates, film], file: rates.csv}]",
                "have a `time`, which the new ones need",
            ),
            (f"edges: [{RATES.replace('rated_by', 'by')}]", "without the reverse 'by'"),
            (f"time_unit: ms\nedges: [{RATES}]", "in the unit 's', and the update's count 'ms'"),
            ("nodes: {user: {file: users.csv, features: {x: [plan]}}}", "lacks the column 'age'"),
        ],
    )
    def test_a_schema_has_to_fit_the_live_types(self, url, typed, write, document, message):
        with pytest.raises(InputError, match=message):
            update_graph(url, edges=write(document, "day.yaml"))

    def test_values_that_the_live_graph_cannot_hold(self, typed):
        with pytest.raises(InputError, match="no column 'plan=gold'"):
            typed("al,30,gold,no\n", "")
        with pytest.raises(InputError, match="int64, which cannot hold the time"):
            typed("al,30,free,no\n", "al,7,2026-01-02T00:00:00.5\n")

    def test_numbered_nodes(self, url, save, write):
        load_graph(save("e", [[0, 1]] * 3), url, node_features=save("y", y=np.array([1, 2], np.uint8)))
        for given, message in [
            ({"node_features": save("a", y=[1])}, "no ids and 1 row, but the graph has 2"),
            ({"node_features": save("b", id=[1], y=[-1])}, "uint8 .* cannot hold -1"),
            ({"node_features": save("c", id=[1], y=[1.5])}, "cannot hold 1.5"),
            ({"node_features": save("d", id=[3], y=[1])}, "no row for 1 new node, such as 2"),
            ({"edges": write("0,999999999\n", "far")}, "would add 999,999,998 nodes"),
            ({"edges": write("src,dst\nal,bo\n", "text")}, "loaded without `remap_ids`"),
        ]:
            with pytest.raises(InputError, match=message):
                update_graph(url, **given)

    def test_there_has_to_be_a_whole_graph(self, redis_server, url, old):
        with pytest.raises(NotFoundError, match="no graph"):
            update_graph(url, edges=old.path)
        old.load(url)
        redis_server.client.delete("part-3")
        with pytest.raises(StoreError, match="part-3 is missing: load it again"):
            update_graph(url, edges=old.path)


class TestVersions:
    def test_a_graph_of_the_first_release_needs_one_load(self, redis_server, url, write):
        restore(redis_server, SAMPLES / "keys-1.json")
        with pytest.raises(InputError, match=r"0\.1\.0 loaded this graph.*Load it once"):
            update_graph(url, edges=write("0,1\n"))
        assert check_graph(url).passed

    @pytest.mark.parametrize(("indexes", "version"), [(["in", "out"], 1), (None, 2)])
    def test_new_nodes_shut_out_the_readers_that_would_misread_edges(
        self, redis_server, url, write, indexes, version
    ):
        load_graph(write("0,1\n"), url, indexes=indexes)
        result = update_graph(url, edges=write("1,2\n"))
        assert json.loads(result.receipt.to_json())["format_version"] == version
        assert (redis_server.client.get("num_nodes") == b"3") == (version == 1) == (not result.warnings)
        assert not update_graph(url, edges=write("3,0\n")).warnings

    def test_a_stored_graph_that_has_grown_is_read_checked_and_updated(self, store, write):
        restore(store, SAMPLES / "keys-2-grown.json")
        update_graph(store.url, edges=write("src,dst\ndi,al\n"))
        with RedisGraph(store.url) as graph:
            assert graph.original_ids(graph.edges([0, 1, 2]).ravel()) == ["bo", "al", "cy", "bo", "di", "al"]
        assert check_graph(store.url).passed
