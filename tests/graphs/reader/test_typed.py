"""A graph with types, times and weights, read whole and compared with the same graph in memory."""

from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest

from headrace.errors import CorruptError, InputError, NotFoundError
from headrace.graphs import RedisGraph, check_graph, load_graph
from tests.graphs.shop import BOUGHT_BY, BUYS, FOLLOWS


@pytest.fixture
def graph(redis_cluster, shop):
    assert not shop.load(redis_cluster.url).warnings
    with RedisGraph(redis_cluster.url) as graph:
        yield graph


def contents(sample, seed=None):
    """What `Shop.neighbourhood` gives, from a sample or from one seed's part of it."""
    own = {
        kind: np.ones(len(nodes.ids), bool) if seed is None else nodes.seeds == seed
        for kind, nodes in sample.nodes.items()
    }
    nodes = [(kind, node) for kind, found in sample.nodes.items() for node in found.ids[own[kind]]]
    edges = []
    for key, found in sample.edges.items():
        assert np.array_equal(own[key[0]][found.ends[:, 0]], own[key[2]][found.ends[:, 1]])
        edges += [
            (key, number, sample.nodes[key[0]].ids[source], sample.nodes[key[2]].ids[target])
            for number, (source, target) in zip(found.ids, found.ends, strict=True)
            if own[key[2]][target]
        ]
    assert (len(nodes), len(edges)) == (len(set(nodes)), len(set(edges)))
    return set(nodes), set(edges)


@pytest.mark.parametrize("relation", [BUYS, BOUGHT_BY, FOLLOWS])
def test_every_list_and_edge_is_what_the_files_say(graph, shop, relation):
    edges, nodes = shop.edges[relation], range(shop.counts[relation[2]])
    found = graph.predecessors(nodes, relation=relation)
    expected = [edge for node in nodes for edge in shop.into(relation, node)]
    assert found.edge_ids.tolist() == [edge.id for edge in expected]
    assert found.nodes.tolist() == [edge.source for edge in expected]
    out = graph.successors(range(shop.counts[relation[0]]), relation=relation[1])
    assert sorted(zip(out.edge_ids, np.arange(len(out)).repeat(out.degrees), out.nodes, strict=True)) == [
        edge[:3] for edge in edges
    ]
    assert graph.edges(range(len(edges)), relation=relation).tolist() == [[*edge[1:3]] for edge in edges]
    if relation != FOLLOWS:
        assert found.times.tolist() == [edge.time for edge in expected]
        assert found.weights.tolist() == [edge.weight for edge in expected]
        assert graph.edge_times([3, 1], relation=relation).tolist() == [edges[3].time, edges[1].time]
        assert np.array_equal(graph.edge_features("price", range(400), relation=relation), shop.prices)


def test_rows_and_ids_belong_to_their_nodes(graph, shop, redis_cluster):
    for kind, ids in shop.ids.items():
        assert graph.original_ids(range(len(ids)), type=kind) == ids
        assert graph.node_ids(ids[::-1], type=kind).tolist() == [*range(len(ids))][::-1]
        assert np.array_equal(graph.node_features("x", range(len(ids)), type=kind), shop.x[kind])
    assert graph.node_ids(np.array([14, 0, 14]), type="item").tolist() == [2, 0, 2]
    features = graph.receipt.node_types["user"].features
    assert features["x"].columns == ("f_a", "f_b")
    assert [features["y"].categories[n] for n in graph.node_features("y", [0, 1], type="user")] == [
        "new",
        "loyal",
    ]
    assert check_graph(redis_cluster.url).passed


def test_a_remapped_plain_graph_finds_its_ids_both_ways(redis_server, write):
    # The last two have the same CRC-32.
    ids = ["a b", "größe", "007", "plumless", "buckeroo"]
    load_graph(write("".join(f"{own}\t{ids[0]}\n" for own in ids)), redis_server.url, remap_ids=True)
    with RedisGraph(redis_server.url) as graph:
        assert graph.original_ids(graph.node_ids(ids)) == ids
        assert graph.receipt.format_version == 1
        with pytest.raises(NotFoundError, match="no node has the id '7'"):
            graph.node_ids([7])


@pytest.mark.parametrize("hops", [1, 3])
def test_a_sample_of_all_neighbours_is_the_whole_neighbourhood(graph, shop, hops):
    found = graph.sample({"user": [4, 9], "item": [3]}, [-1] * hops)
    assert contents(found) == shop.neighbourhood({("user", 4), ("user", 9), ("item", 3)}, hops)
    assert found.nodes["user"].ids[:2].tolist() == [4, 9]
    for kind, nodes in found.nodes.items():
        assert np.array_equal(nodes.features["x"], shop.x[kind][nodes.ids])
        assert (len(nodes.per_hop), sum(nodes.per_hop)) == (hops + 1, len(nodes.ids))
    assert np.array_equal(found.edges[BOUGHT_BY].features["price"], shop.prices[found.edges[BOUGHT_BY].ids])


def test_each_seed_has_the_neighbourhood_of_its_own_time(graph, shop):
    seeds, times = [0, 0, 5, 0, 7], [10, 3, 20, -1, 99]
    found = graph.sample({"item": seeds}, [-1, -1], times=times)
    for place, (node, time) in enumerate(zip(seeds, times, strict=True)):
        assert contents(found, place) == shop.neighbourhood({("item", node)}, 2, time)


@pytest.mark.parametrize("how", [{}, {"weighted": True}, {"latest": True}])
def test_no_hop_draws_an_edge_from_after_its_seeds_time(graph, shop, how):
    times = np.arange(60) % 50
    found = graph.sample({"user": range(60)}, [3, 3, 3], times=times, seed=0, **how)
    for key in (BUYS, BOUGHT_BY):
        edges = found.edges[key]
        limits = times[found.nodes[key[2]].seeds[edges.ends[:, 1]]]
        assert edges.times.tolist() == [shop.edges[key][number].time for number in edges.ids]
        assert (edges.times <= limits).all()
        assert (edges.times == limits).any()


def test_the_latest_edges_are_the_last_before_the_time(graph, shop):
    for item in (0, 4):
        found = graph.sample({"item": [item]}, {"buys": [3]}, times=[30], latest=True)
        assert found.edges[BUYS].ids.tolist() == [edge.id for edge in shop.into(BUYS, item, 30)[-3:]]


def test_a_repeated_seed_is_drawn_for_each_time_it_is_named(graph, shop):
    found = graph.sample({"user": [4, 4, 9]}, {"bought_by": [-1, 0], "buys": [0, -1]})
    users, edges = found.nodes["user"].ids, found.edges[BUYS]
    assert users[:3].tolist() == [4, 4, 9]
    assert np.bincount(found.edges[BOUGHT_BY].ends[:, 1]).tolist() == [
        len(shop.into(BOUGHT_BY, n)) for n in users[:3]
    ]
    assert users[edges.ends[:, 0]].tolist() == [shop.edges[BUYS][number].source for number in edges.ids]


def test_relations_and_features_can_be_chosen(graph):
    found = graph.sample({"user": [1, 2]}, {"bought_by": [2]}, features={"item": ["x"]})
    assert [len(edges.ids) for edges in found.edges.values()] == [0, 4, 0]
    assert [[*own.features] for own in (*found.nodes.values(), *found.edges.values())] == [
        [],
        ["x"],
        [],
        [],
        [],
    ]
    assert [*graph.sample({"user": [1]}, [1], features=["y"]).nodes["user"].features] == ["y"]


@pytest.mark.parametrize("fanout", [-1, 400])
def test_edges_that_are_left_out_go_in_both_directions_and_no_others(graph, shop, fanout):
    chosen = shop.edges[BUYS][:40]
    _, users, items, times, _ = map(list, zip(*chosen, strict=True))
    seeds = {"user": range(60), "item": range(25)}
    for columns, end in (([users, items], 3), ([users, items, times], 4)):
        found = graph.sample(seeds, [fanout], leave_out={"buys": columns})
        kept = [edge.id for edge in shop.edges[BUYS] if edge[1:end] not in {own[1:end] for own in chosen}]
        assert sorted(found.edges[BUYS].ids) == sorted(found.edges[BOUGHT_BY].ids) == kept


def test_a_negative_is_no_edge_and_every_such_target_comes_up(graph, shop):
    for until in (None, 20):
        bought = {edge.source for edge in shop.into(BOUGHT_BY, 3, until)}
        drawn = graph.sample_negatives([3] * 500, relation="buys", times=until, seed=0)
        assert set(drawn.tolist()) == set(range(25)) - bought


def test_a_pickled_reader_opens_its_own_connections(graph, shop):
    with ForkingPickler.loads(ForkingPickler.dumps(graph)) as copy:
        graph.close()
        assert copy.original_ids([1], type="user") == shop.ids["user"][1:2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.predecessors([0]), "name one `relation`"),
        (lambda graph: graph.predecessors([25], relation="buys"), "no node 25.*'item'"),
        (lambda graph: graph.predecessors([0], relation="sells"), "no relation 'sells'"),
        (lambda graph: graph.node_features("x", [0]), "name a node `type`: the graph has user"),
        (lambda graph: graph.sample({"shop": [0]}, [1]), "no node type 'shop'"),
        (lambda graph: graph.sample({"user": [0]}, [1], features=["z"]), "no feature 'z'"),
        (lambda graph: graph.sample({"user": [0]}, [1], times=[1, 2]), "times must be 1 number"),
        (lambda graph: graph.sample({"user": [0]}, [1], times=[np.nan]), "none missing"),
        (lambda graph: graph.sample({"user": [0]}, [1], latest=True), "give each seed a time"),
        (lambda graph: graph.sample({"user": [0]}, {"buys": [1], "follows": [1, 1]}), "same number"),
        (lambda graph: graph.sample_predecessors([0], 1, relation="follows", weighted=True), "no weights"),
        (lambda graph: graph.sample_predecessors([0], 1, relation="follows", times=[1]), "no times"),
        (lambda graph: graph.edge_times([0], relation="follows"), "no times"),
        (lambda graph: graph.sample_subgraph([0], [1]), "call `sample`"),
    ],
)
def test_a_bad_request_is_refused(redis_server, shop, call, message):
    shop.load(redis_server.url)
    with RedisGraph(redis_server.url) as graph, pytest.raises(InputError, match=message):
        call(graph)


def test_a_lost_page_is_an_error_and_not_a_shorter_list(redis_server, shop):
    shop.load(redis_server.url, num_buckets=1)
    assert redis_server.client.hdel("part-0", "d:0:page0:1")
    with RedisGraph(redis_server.url) as graph, pytest.raises(CorruptError, match="pages"):
        graph.predecessors([0], relation="buys")


@pytest.mark.filterwarnings("error::UserWarning")
def test_seed_times_that_were_rounded_or_count_another_unit_do_not_pass_silently(redis_server, write):
    write("src,dst,at\na,b,2026-01-31\n", "e.csv")
    load_graph(write("edges: [{type: [n, to, n], file: e.csv, time: at}]", "graph.yaml"), redis_server.url)
    with RedisGraph(redis_server.url) as graph:
        for times in (1769817600, np.float32("inf"), 2**63 - 1, 2**64 - 1, np.datetime64("9999-12-31")):
            assert graph.sample_predecessors([1], 1, times=times).degrees.tolist() == [1]
        with pytest.raises(InputError, match="float32 has rounded"):
            graph.sample([1], [1], times=np.float32(1769817599))
        with pytest.warns(UserWarning, match="count ns since 1970 and the edges' s"):
            graph.sample([1], [1], times=1769817599 * 10**9)


def test_a_seed_date_that_the_graphs_unit_cannot_count_is_refused(redis_server, write):
    write("src,dst,at\na,b,2026-01-31\n", "e.csv")
    schema = "time_unit: ns\nedges: [{type: [n, to, n], file: e.csv, time: at}]"
    load_graph(write(schema, "graph.yaml"), redis_server.url)
    with RedisGraph(redis_server.url) as graph:
        assert graph.sample_predecessors([1], 1, times=np.datetime64("2262-01-01")).degrees.tolist() == [1]
        for date in ("1600-01-01", "2300-01-01"):
            with pytest.raises(InputError, match=f"cannot hold {date}"):
                graph.sample([1], [1], times=np.datetime64(date))


def test_the_earliest_timestamp_of_pandas_is_before_every_edge(redis_server, write):
    write("src,dst,at\na,b,2020-01-01\n", "t.csv")
    load_graph(write("edges: [{type: [n, to, n], file: t.csv, time: at}]", "graph.yaml"), redis_server.url)
    ends = np.array([-(2**63) + 1, 2**63 - 1], "datetime64[ns]")
    with RedisGraph(redis_server.url) as graph:
        assert graph.sample_predecessors([1, 1], 1, times=ends).degrees.tolist() == [0, 1]


def test_the_features_of_a_graph_with_one_type_keep_their_columns_and_categories(redis_server, write):
    write("src,dst,id,age,kind\na,b,a,30,new\nb,a,b,40,old\n", "t.csv")
    table = "file: t.csv, features: {x: [age], y: kind}"
    schema = f"nodes: {{n: {{{table}}}}}\nedges: [{{type: [n, to, n], {table}}}]"
    load_graph(write(schema, "graph.yaml"), redis_server.url)
    with RedisGraph(redis_server.url) as graph:
        for features in (graph.receipt.node_features, graph.receipt.edge_features):
            assert (features["x"].columns, features["y"].categories) == (("age",), ("new", "old"))
