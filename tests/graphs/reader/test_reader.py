"""RedisGraph against the same graph in NumPy."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

from headrace.errors import ChangedError, CorruptError, InputError, NotFoundError
from headrace.graphs import RedisGraph, clear_graph, load_graph
from tests.graphs.support import Sample


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path, 0)


@pytest.fixture
def graph(redis_cluster, sample, save):
    sample.load(redis_cluster.url, edge_features=save("w", w=np.arange(600) / 2), num_buckets=8)
    with RedisGraph(redis_cluster.url) as graph:
        yield graph


def test_neighbours_edges_and_features_come_in_the_order_asked(graph, sample, monkeypatch):
    monkeypatch.setattr("headrace.graphs.reader.fetching._COMMAND_FIELDS", 5)
    nodes = np.random.default_rng(1).integers(0, 120, 300)
    for found, own in ((graph.predecessors(nodes), 1), (graph.successors(nodes), 0)):
        ids = [np.flatnonzero(sample.edges[:, own] == node) for node in nodes]
        assert found.edge_ids.tolist() == np.concatenate(ids).tolist()
        assert [row.tolist() for row in found] == [sample.edges[row, 1 - own].tolist() for row in ids]
    assert np.array_equal(graph.edges(nodes * 5), sample.edges[nodes * 5])
    assert np.array_equal(graph.node_features("x", nodes), sample.x[nodes])
    assert np.array_equal(graph.edge_features("w", nodes), nodes / 2)
    assert graph.node_features("x", nodes).flags.writeable


def test_an_empty_batch_keeps_its_shape(graph):
    assert (len(graph.predecessors([])), graph.edges([]).shape) == (0, (0, 2))
    assert (
        graph.node_features("x", []).shape
        == graph.sample_subgraph([], [2]).node_features["x"].shape
        == (0, 3)
    )


def test_every_subset_of_neighbours_is_equally_likely(redis_server, write):
    load_graph(write("".join(f"{source} 0\n" for source in range(1, 11))), redis_server.url)
    with RedisGraph(redis_server.url) as graph:
        drawn = graph.sample_predecessors([0] * 24_000, 3, seed=0).nodes.reshape(-1, 3)
    counts = Counter(map(tuple, drawn.tolist()))
    assert len(counts) == 120
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("fanout", [0, 3, 1000])
def test_a_sample_is_of_real_edges_and_follows_its_seed(graph, sample, fanout):
    nodes = np.arange(120)
    found = graph.sample_successors(nodes, fanout, seed=7)
    assert found.degrees.tolist() == np.minimum(graph.successors(nodes).degrees, fanout).tolist()
    assert np.array_equal(
        sample.edges[found.edge_ids], np.stack([nodes.repeat(found.degrees), found.nodes], 1)
    )
    assert len(set(found.edge_ids.tolist())) == len(found.edge_ids)
    assert np.array_equal(graph.sample_successors(nodes, fanout, seed=7).edge_ids, found.edge_ids)
    assert np.array_equal(graph.sample_successors(nodes, fanout, seed=8).edge_ids, found.edge_ids) == (
        fanout != 3
    )


@pytest.mark.parametrize("index", ["in", "out"])
def test_a_subgraph_has_all_edges_between_its_nodes(redis_server, sample, index):
    sample.load(redis_server.url, indexes=[index])
    nodes = np.random.default_rng(1).permutation(120)[:50]
    with RedisGraph(redis_server.url) as graph:
        found = graph.subgraph(nodes)
    assert found.edge_ids.tolist() == np.flatnonzero(np.isin(sample.edges, nodes).all(1)).tolist()
    assert np.array_equal(nodes[found.edges], sample.edges[found.edge_ids])
    assert np.array_equal(found.node_features["x"], sample.x[nodes])


def test_a_subgraph_can_be_given_its_edges(graph, sample):
    nodes = np.unique(sample.edges[[9, 4]])[::-1]
    found = graph.subgraph(nodes, edge_ids=[9, 4])
    assert np.array_equal(nodes[found.edges], sample.edges[[9, 4]])
    assert found.edge_features["w"].tolist() == [4.5, 2]
    with pytest.raises(InputError, match="edge 5 has an end"):
        graph.subgraph(nodes, edge_ids=[9, 5])


def test_a_sampled_subgraph_grows_hop_by_hop(graph, sample):
    found = graph.sample_subgraph([5, 1], [3, 2], seed=0)
    assert found.nodes[:2].tolist() == [5, 1]
    assert len(set(found.nodes.tolist())) == len(found.nodes)
    edges = found.nodes[found.edges]
    assert np.array_equal(edges, sample.edges[found.edge_ids])
    assert np.array_equal(found.node_features["x"], sample.x[found.nodes])
    degrees, first_hop = np.bincount(sample.edges[:, 1]), set(edges[np.isin(edges[:, 1], [5, 1]), 0].tolist())
    fanouts = dict.fromkeys(first_hop, 2) | {5: 3, 1: 3}
    assert Counter(edges[:, 1].tolist()) == Counter(
        {node: min(degrees[node], most) for node, most in fanouts.items()}
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.predecessors([120]), "no node 120"),
        (lambda graph: graph.successors([-1]), "no node -1"),
        (lambda graph: graph.edges([600]), "no edge 600"),
        (lambda graph: graph.predecessors([1.5]), "integers"),
        (lambda graph: graph.predecessors(np.ones(120, bool)), "integers"),
        (lambda graph: graph.predecessors(3), "flat list"),
        (lambda graph: graph.node_features("y", [0]), "the graph has x"),
        (lambda graph: graph.sample_predecessors([0], -2), "fanout"),
        (lambda graph: graph.subgraph([1, 2, 1]), "node 1 is given twice"),
    ],
)
def test_a_bad_request_is_refused(graph, call, message):
    with pytest.raises(InputError, match=message):
        call(graph)


def test_an_index_that_was_not_loaded_is_an_error_and_not_an_empty_answer(redis_server, sample):
    sample.load(redis_server.url, indexes=["in"])
    with RedisGraph(redis_server.url) as graph, pytest.raises(InputError, match="without the 'out' index"):
        graph.successors([0])
    sample.load(redis_server.url, indexes=["edges"])
    with RedisGraph(redis_server.url) as graph, pytest.raises(InputError, match="the 'in' and 'out' indexes"):
        graph.sample_negatives([0])


def test_a_lost_bucket_or_value_is_an_error_and_not_an_empty_answer(redis_server, sample):
    sample.load(redis_server.url, num_buckets=1)
    with RedisGraph(redis_server.url, timeout=0.05) as graph:
        redis_server.client.hdel("part-0", "nf:x:3", "e:3")
        for call in (lambda: graph.node_features("x", [3]), lambda: graph.edges([3])):
            with pytest.raises(CorruptError):
                call()
        redis_server.client.delete("part-0")
        with pytest.raises(ChangedError, match="part-0"):
            graph.predecessors([0])


def test_a_reader_follows_a_reload_unless_it_is_pinned(redis_cluster, graph, tmp_path):
    with RedisGraph(redis_cluster.url, pin=True) as pinned, RedisGraph(redis_cluster.url) as other:
        larger = Sample(tmp_path, 1, nodes=200)
        generation = larger.load(redis_cluster.url, num_buckets=5).receipt.generation
        assert np.array_equal(graph.node_features("x", [1]), larger.x[[1]])
        assert np.array_equal(other.node_features("x", [199]), larger.x[[199]])
        assert (graph.generation, graph.num_nodes) == (generation, 200)
        with pytest.raises(ChangedError, match="was replaced"):
            pinned.predecessors([1])


def test_a_missing_graph_is_named(redis_cluster, graph):
    with pytest.raises(NotFoundError, match="namespace 'other'"):
        RedisGraph(redis_cluster.url, namespace="other")
    clear_graph(redis_cluster.url)
    with pytest.raises(NotFoundError):
        graph.predecessors([0])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forked_workers_can_share_a_reader(graph, sample):
    def is_right(node):
        return all(np.array_equal(graph.node_features("x", [node]), sample.x[[node]]) for _ in range(50))

    if (child := os.fork()) == 0:
        try:
            os._exit(0 if is_right(99) else 1)
        finally:
            os._exit(1)
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(is_right, range(3)))
    assert os.waitpid(child, 0)[1] == 0
