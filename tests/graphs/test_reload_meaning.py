"""A reload keeps the meaning of numbers and columns or warns, and sends nothing where nothing changed."""

from pathlib import Path

import numpy as np
import pytest

from headrace.errors import InputError, StoreError
from headrace.graphs import RedisGraph, check_graph, load_graph, update_graph
from tests.graphs.support import before, received, restore, stored_keys

SAMPLES = Path(__file__).with_name("samples")


@pytest.fixture
def load(redis_server, write):
    def load(edges, nodes="", **options):
        files = {"node_features": write(nodes, "nodes.csv")} if nodes else {}
        options = {"remap_ids": True, "num_buckets": 2, **files, **options}
        return load_graph(write("src,dst\n" + edges), redis_server.url, **options)

    return load


def read(url):
    with RedisGraph(url) as graph:
        nodes = range(graph.num_nodes)
        return graph.original_ids(nodes), graph.node_features("v", nodes).tolist(), graph.edges([0]).tolist()


class TestKeepIds:
    def test_new_nodes_come_last_and_a_node_that_is_gone_keeps_its_number(self, redis_server, load):
        load("bo,cy\n", "id,v\nbo,1\ncy,2\n", keep_ids=True)
        grown = load("al,bo\n", "id,v\nal,9\nbo,1\ncy,3\n", keep_ids=True)
        assert (read(redis_server.url), grown.warnings) == ((["bo", "cy", "al"], [1, 3, 9], [[2, 0]]), [])
        assert load("al,bo\n", "id,v\nal,9\nbo,1\ncy,3\n", keep_ids=True).skipped
        (warning,) = load("cy,ab\n", "id,v\nab,5\nal,9\ncy,3\n", keep_ids=True).warnings
        assert "lacks 1 live node, such as 'bo'" in warning
        assert read(redis_server.url) == (["bo", "cy", "al", "ab"], [0, 3, 9, 5], [[1, 3]])

    def test_integer_ids_keep_their_numbers_when_text_ids_join_them(self, redis_server, load):
        load("1,0\n", "id,v\n0,1\n1,2\n", remap_ids=False)
        load("1,-a\n", "id,v\n-a,9\n0,1\n1,2\n", keep_ids=True)
        assert read(redis_server.url) == (["0", "1", "-a"], [1, 2, 9], [[1, 2]])

    def test_a_node_type_can_be_added(self, redis_server, write):
        relation = "{type: [user, likes, %s], file: e.csv}"
        for rows, targets in (("bo,x", ["film"]), ("al,y\nbo,x", ["tag", "film"])):
            write(f"src,dst\n{rows}\n", "e.csv")
            schema = write(f"edges: [{', '.join(relation % kind for kind in targets)}]", "graph.yaml")
            assert not load_graph(schema, redis_server.url, keep_ids=True, num_buckets=2).warnings
        with RedisGraph(redis_server.url) as graph:
            assert graph.original_ids([0, 1], type="user") == ["bo", "al"]
            assert graph.edges([0, 1], relation=("user", "tag")).tolist() == [[1, 1], [0, 0]]

    def test_numbers_from_an_update_are_kept_too(self, redis_server, load, write):
        load("bo,cy\n", "id,v\nbo,1\ncy,2\n")
        update_graph(redis_server.url, node_features=write("id,v\nal,9\n", "al.csv"))
        load("bo,cy\n", "id,v\nal,8\nbo,1\ncy,2\n", keep_ids=True)
        assert read(redis_server.url)[:2] == (["bo", "cy", "al"], [1, 2, 8])

    def test_a_rerun_after_half_a_swap_still_keeps_them(self, redis_server, load):
        load("bo,cy\n", "id,v\nbo,1\ncy,2\n")
        redis_server.client.hset("part-0", "generation", "abc")
        load("al,bo\n", "id,v\nal,9\nbo,1\ncy,2\n", keep_ids=True)
        assert read(redis_server.url)[0] == ["bo", "cy", "al"]

    def test_it_refuses_where_it_cannot_know_the_numbers(self, redis_server, load):
        restore(redis_server, SAMPLES / "keys-1.json")
        with pytest.raises(InputError, match=r"0\.1\.0 loaded the live graph"):
            load("bo,cy\n", keep_ids=True)
        assert "not stored by release 0.1.0" in load("bo,cy\n", num_buckets=1).warnings[0]
        with pytest.raises(InputError, match="needs that option too"):
            load("0,1\n", keep_ids=True, remap_ids=False)
        with pytest.raises(InputError, match="needs every node type"):
            load("bo,cy\n", keep_ids=True, node_types=["a", "b"])
        redis_server.client.hset("part-0", "id:0", "zed")
        with pytest.raises(InputError, match="ids are damaged"):
            load("al,bo\n", keep_ids=True)

    def test_an_update_between_reading_the_ids_and_the_lease_is_noticed(
        self, redis_server, load, write, monkeypatch
    ):
        load("bo,cy\n")
        more = write("src,dst\nbo,di\n", "more.csv")
        monkeypatch.setattr(
            "headrace.graphs.load.warn_of_changes", lambda *_: update_graph(redis_server.url, edges=more)
        )
        with pytest.raises(StoreError, match="changed while its ids were read"):
            load("al,bo\n", keep_ids=True)


class TestWarnings:
    @pytest.mark.parametrize(
        ("edges", "nodes", "options", "warning"),
        [
            ("bo,cy\ncy,di\n", "id,a,b\nbo,1,2\ncy,1,2\ndi,1,2\n", {}, None),
            ("bo,bo\n", "id,a,b\nbo,1,2\n", {}, None),
            ("al,bo\n", "id,a,b\nal,1,2\nbo,1,2\n", {}, "node 0 was 'bo' and becomes 'al'"),
            ("al,bo\n", "id,a,b\nal,1,2\nbo,1,2\n", {"node_types": ["n", "n"]}, "n 0 was 'bo'"),
            ("0,1\n", "id,a,b\n0,1,2\n1,1,2\n", {"remap_ids": False}, "was 'bo' and becomes '0'"),
            ("bo,cy\n", "id,b,a\nbo,1,2\ncy,1,2\n", {}, "'a' moves from 0 to 1"),
            ("bo,cy\n", "id,a,c\nbo,1,2\ncy,1,2\n", {}, "'b' is gone"),
            ("bo,cy\n", "id,a,b\nbo,1,123456789\ncy,1,2\n", {}, "changes from float32"),
            ("bo,cy\n", "", {}, "feature 'x' is in the live graph, and not in"),
            ("", "id,a,b\nbo,1,2\ncy,1,2\n", {}, "has 1 edge, and the one that replaces it has none"),
        ],
    )
    def test_each_change_of_meaning_is_named(self, load, edges, nodes, options, warning):
        load("bo,cy\n", "id,a,b\nbo,1,2\ncy,3,4\n")
        found = load(edges, nodes, dry_run=True, **options).warnings
        assert warning in found[-1] if warning else found == []

    def test_categories_that_move(self, redis_server, write):
        schema = write("nodes: {n: {file: n.csv, features: {y: kind}}}", "graph.yaml")
        for kinds, warns in (("m,n,n", False), ("m,n,z", False), ("a,m,n", True)):
            write("id,kind\n" + "".join(f"{n},{kind}\n" for n, kind in enumerate(kinds.split(","))), "n.csv")
            warnings = load_graph(schema, redis_server.url).warnings
            assert any("numbers its categories differently" in text for text in warnings) == warns

    def test_large_buckets(self, load, monkeypatch):
        monkeypatch.setattr("headrace.graphs.redis.capacity._LARGE_BUCKET_BYTES", 200)
        monkeypatch.setattr("headrace.graphs.redis.capacity._SAFE_BUCKET_BYTES", 50)
        advised = int(load("bo,cy\ncy,di\n").warnings[0].rstrip(".").split()[-1])
        result = load("bo,cy\ncy,di\n", num_buckets=advised)
        assert not result.warnings
        assert 25 <= result.estimated_bytes / advised <= 50


class TestTheSameGraph:
    def test_it_is_not_sent_again(self, store, save):
        files = {
            "edges": save("e", [[0, 499]] * 3),
            "node_features": save("x", np.ones((500, 1000), np.float32)),
        }
        first = load_graph(redis_url=store.url, num_buckets=2, **files)
        earlier = received(store)
        again = load_graph(redis_url=store.url, num_buckets=2, **files)
        assert (first.skipped, again.skipped, again.receipt) == (False, True, first.receipt)
        assert received(store) - earlier < 20_000

    @pytest.mark.parametrize("damage", [("HSET", "part-0", "nf:x:1", "twelve bytes"), ("DEL", "num_nodes")])
    def test_damage_is_mended(self, redis_server, new, damage):
        new.load(redis_server.url, num_buckets=1)
        redis_server.call(*damage)
        assert not new.load(redis_server.url, num_buckets=1).skipped
        assert stored_keys(redis_server) == new.keys(buckets=1)


def test_the_id_map_is_written_before_the_swap_or_there_is_no_swap(redis_server, load, tmp_path, monkeypatch):
    first, seen = load("bo,cy\n").receipt, []
    with pytest.raises(InputError):
        load("al,bo\n", id_map=tmp_path)
    assert check_graph(redis_server.url, receipt=first).passed
    before(monkeypatch, "commit", lambda: seen.append((tmp_path / "ids.csv").read_text()))
    load("al,bo\n", id_map=tmp_path / "ids.csv")
    assert seen == ['node_id,original_id\n0,"al"\n1,"bo"\n']
