"""The loaders' batches, against the graph in memory and against PyG's own functions."""

from itertools import islice

import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE
from torch_geometric.sampler import NegativeSampling, NumNeighbors
from torch_geometric.utils import k_hop_subgraph

from headrace.errors import ChangedError, InputError
from headrace.graphs import RedisGraph, load_graph, update_graph
from headrace.graphs.pyg import LinkNeighborLoader, NeighborLoader
from tests.graphs.shop import BOUGHT_BY, BUYS
from tests.graphs.support import Sample

pytestmark = [pytest.mark.pyg, pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")]


@pytest.fixture
def url(redis_server, shop):
    torch.manual_seed(0)
    shop.load(redis_server.url)
    shop.load(redis_server.url, namespace="other")
    return redis_server.url


def edges_of(batch, key):
    """(id, source, target) in the whole graph's numbers."""
    sources, targets = batch[key].edge_index
    columns = batch[key].e_id, batch[key[0]].n_id[sources], batch[key[2]].n_id[targets]
    return [*zip(*(column.tolist() for column in columns), strict=True)]


def pairs_of(batch):
    users, items = batch[BUYS].edge_label_index
    return [*zip(batch["user"].n_id[users].tolist(), batch["item"].n_id[items].tolist(), strict=True)]


def test_a_model_gives_the_seeds_what_it_gives_them_on_the_whole_graph(redis_cluster, old):
    old.load(redis_cluster.url)
    model, edge_index = GraphSAGE(3, 8, num_layers=2), torch.from_numpy(old.edges.T.copy())
    whole, mask = model(torch.from_numpy(old.x), edge_index), torch.arange(120) % 3 == 0
    batches = list(NeighborLoader(redis_cluster.url, [-1, -1], mask, batch_size=16))
    assert torch.cat([batch.input_id for batch in batches]).tolist() == [*range(0, 120, 3)]
    for batch in batches:
        assert isinstance(batch, Data)
        assert batch.validate()
        seeds = batch.n_id[: batch.batch_size]
        assert sorted(batch.n_id.tolist()) == k_hop_subgraph(seeds, 2, edge_index)[0].tolist()
        assert torch.equal(batch.n_id[batch.edge_index], edge_index[:, batch.e_id])
        trimmed = {
            "num_sampled_nodes_per_hop": batch.num_sampled_nodes,
            "num_sampled_edges_per_hop": batch.num_sampled_edges,
        }
        for options in ({}, trimmed):
            assert torch.allclose(
                model(batch.x, batch.edge_index, **options)[: len(seeds)], whole[seeds], atol=1e-5
            )


def test_a_typed_batch_has_each_seeds_own_past(url, shop):
    seeds, times = [4, 4, 9], [10, 40, 25]
    with RedisGraph(url, namespace="other") as graph:
        (batch,) = NeighborLoader(graph, [-1, -1], ("user", seeds), times, batch_size=3)
    assert batch.validate()
    assert (batch["user"].batch_size, batch["user"].seed_time.tolist()) == (3, times)
    for place, (node, time) in enumerate(zip(seeds, times, strict=True)):
        found = {
            (key, *edge)
            for key in batch.edge_types
            for edge, seed in zip(
                edges_of(batch, key), batch[key[2]].batch[batch[key].edge_index[1]], strict=True
            )
            if seed == place
        }
        assert found == shop.neighbourhood({("user", node)}, 2, time)[1]
    for kind in ("user", "item"):
        assert np.array_equal(batch[kind].x, shop.x[kind][batch[kind].n_id])
    edges = [shop.edges[BUYS][number] for number in batch[BUYS].e_id]
    assert batch[BUYS].time.tolist() == [edge.time for edge in edges]
    assert batch[BUYS].edge_weight.tolist() == [edge.weight for edge in edges]
    assert np.array_equal(batch[BUYS].price, shop.prices[batch[BUYS].e_id])


def test_features_weights_and_a_transform_are_passed_on(url):
    def transform(batch):
        return batch["user"].keys(), batch[BUYS].edge_weight

    loader = NeighborLoader(
        url, [5], "item", weighted=True, features=["y"], transform=transform, batch_size=25
    )
    ((keys, weights),) = loader
    assert ("y" in keys, "x" in keys, bool(weights.min() > 0)) == (True, False, True)


def test_torchs_seed_repeats_an_epoch(url):
    def epoch(seed):
        torch.manual_seed(seed)
        return [batch[BUYS].e_id.tolist() for batch in NeighborLoader(url, [2], "item", batch_size=9)]

    assert epoch(1) == epoch(1) != epoch(2)


@pytest.mark.parametrize("timed", [False, True])
def test_links_come_with_true_negatives_and_without_their_own_edges(url, shop, timed):
    options = {"edge_label_time": "time"} if timed else {"exclude_seed_edges": True}
    seen = []
    for batch in LinkNeighborLoader(url, [-1, 2], BUYS, neg_sampling_ratio=2, batch_size=100, **options):
        ids, pairs = batch[BUYS].input_id.tolist(), pairs_of(batch)
        seen += ids
        assert batch[BUYS].edge_label.tolist() == [1] * 100 + [0] * 200
        assert pairs[:100] == [shop.edges[BUYS][number][1:3] for number in ids]
        assert timed or set(ids).isdisjoint(batch[BUYS].e_id.tolist() + batch[BOUGHT_BY].e_id.tolist())
        limits = batch[BUYS].edge_label_time.tolist() if timed else [None] * 300
        for (user, item), limit in [*zip(pairs, limits, strict=True)][100:]:
            assert user not in {edge.source for edge in shop.into(BUYS, item, limit)}
        for key in (BUYS, BOUGHT_BY) if timed else ():
            links = batch[key[2]].batch[batch[key].edge_index[1]]
            assert (batch[key].time <= batch[BUYS].edge_label_time[links]).all()
            assert (batch[key].e_id != batch[BUYS].input_id[links]).all()
    assert seen == [*range(400)]


@pytest.mark.parametrize("options", [{"edge_label_time": "time"}, {"disjoint": True}])
def test_a_pairs_own_subgraph_does_not_depend_on_the_others_in_its_batch(url, options):
    def subgraphs(size):
        loader = LinkNeighborLoader(url, [-1], BUYS, exclude_seed_edges=True, batch_size=size, **options)
        return {
            (link, key, edge)
            for batch in islice(loader, 40 // size)
            for key in batch.edge_types
            for link, edge in zip(
                batch[BUYS].input_id[batch[key[2]].batch[batch[key].edge_index[1]]].tolist(),
                batch[key].e_id.tolist(),
                strict=True,
            )
        }

    alone = subgraphs(1)
    assert any(key == BUYS and edge < 40 for _, key, edge in alone)
    assert subgraphs(40) == alone


@pytest.fixture
def rated(redis_server, write):
    """Gives rows of `src,dst,t,stars` to `load_graph` or `update_graph`."""

    def rated(rows, how=load_graph, **options):
        write("src,dst,t,stars\n" + rows.replace(" ", "\n"), "e.csv")
        schema = "edges: [{type: [n, rates, n], file: e.csv, time: t, features: {stars: stars}}]"
        how(edges=write(schema, "graph.yaml"), redis_url=redis_server.url, **options)
        return redis_server.url

    return rated


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_time_that_just_misses_its_edge_is_warned_of(rated):
    url, pairs = rated("a,b,1.1,5 b,c,2.3,4"), [[0, 1], [1, 2]]
    LinkNeighborLoader(url, [-1], pairs, edge_label_time=[1.1, 2.3], exclude_seed_edges=True)
    LinkNeighborLoader(url, [-1], pairs, [0, 1], [9, 2.3], exclude_seed_edges=True)
    with pytest.warns(UserWarning, match="1 have an edge before"):
        LinkNeighborLoader(url, [-1], pairs, None, torch.tensor([1.1, 2.3]), exclude_seed_edges=True)


def test_a_loader_of_everything_follows_updates_and_reloads_that_keep_the_numbers(rated):
    url = rated("b,c,1,5 c,d,2,4")
    nodes = NeighborLoader(url, [-1], batch_size=9)
    some = NeighborLoader(url, [-1], torch.tensor([True, False, False]))
    links = LinkNeighborLoader(url, [-1], edge_label="stars", edge_label_time="time", batch_size=9)
    labelled = LinkNeighborLoader(url, [-1], edge_label=[7, 8])

    def epoch():
        (batch,), (of_nodes,), (of_one,) = links, nodes, some
        columns = *batch.n_id[batch.edge_label_index], batch.edge_label_time, batch.edge_label
        return torch.stack(columns, 1).tolist(), of_nodes.batch_size, of_one.n_id.tolist()

    assert epoch() == ([[0, 1, 1, 5], [1, 2, 2, 4]], 3, [0])
    rated("a,b,3,1", update_graph)
    assert epoch() == ([[0, 1, 1, 5], [1, 2, 2, 4], [3, 0, 3, 1]], 4, [0, 3])
    rated("A,b,10,2", keep_ids=True)
    assert epoch() == ([[4, 0, 10, 2]], 5, [0, 4])
    with pytest.raises(ChangedError, match="labels or times are for all the edges"):
        iter(labelled)


def test_a_feature_does_not_replace_an_attribute_of_the_batch(redis_server, write, save):
    load_graph(write("0 1\n"), redis_server.url, node_features=save("f", n_id=[0, 1], x=[2, 3], batch=[4, 5]))
    with pytest.raises(InputError, match=r"'batch' would replace.*features="):
        NeighborLoader(redis_server.url, [1])
    assert next(iter(NeighborLoader(redis_server.url, [1], features=["x"]))).x.tolist() == [2]


def test_pygs_other_ways_to_name_fanouts_and_relations_work(url):
    for fanouts, buys in ((NumNeighbors([1]), 1), (NumNeighbors({BUYS: [0]}, default=[1]), 0)):
        batch = next(iter(LinkNeighborLoader(url, fanouts, ("user", "item"))))
        assert (len(batch[BUYS].e_id), len(batch[BOUGHT_BY].e_id)) == (buys, 1)


def test_triplets_have_negatives_for_their_own_source(url, shop):
    pairs = torch.tensor([edge[1:3] for edge in shop.edges[BUYS][:20]]).T
    (batch,) = LinkNeighborLoader(
        url, [2], (BUYS, pairs), neg_sampling=NegativeSampling("triplet", 3), batch_size=20
    )
    users, items = batch["user"], batch["item"]
    assert torch.equal(torch.stack([users.n_id[users.src_index], items.n_id[items.dst_pos_index]]), pairs)
    assert items.dst_neg_index.shape == (20, 3)
    for user, others in zip(pairs[0].tolist(), items.n_id[items.dst_neg_index].tolist(), strict=True):
        assert {edge.source for edge in shop.into(BOUGHT_BY, user)}.isdisjoint(others)


def test_the_links_of_a_plain_graph_keep_their_labels(redis_server, old):
    old.load(redis_server.url)
    pairs, labels = torch.from_numpy(old.edges[:50].T.copy()), torch.arange(50)
    (batch,) = LinkNeighborLoader(redis_server.url, [3], pairs, labels, batch_size=50)
    assert torch.equal(batch.n_id[batch.edge_label_index], pairs)
    assert torch.equal(batch.edge_label, labels)
    assert sum(len(own.input_id) for own in LinkNeighborLoader(redis_server.url, [1], batch_size=250)) == 600


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_draw_on_their_own(url, shop, start):
    options = {"num_workers": 2, "multiprocessing_context": start, "persistent_workers": True}
    loader = NeighborLoader(url, [5], ("item", [0] * 4), **options)
    batches = [*loader, *loader]
    assert len({tuple(batch[BUYS].e_id.tolist()) for batch in batches}) == 8
    assert all(np.array_equal(batch["user"].x, shop.x["user"][batch["user"].n_id]) for batch in batches)


@pytest.mark.parametrize("workers", [{}, {"num_workers": 1, "persistent_workers": True}])
def test_an_epoch_reads_one_generation_and_the_next_reads_the_new_one(redis_server, old, tmp_path, workers):
    old.load(redis_server.url)
    loader, other = NeighborLoader(redis_server.url, [2], batch_size=10, **workers), Sample(tmp_path, 5)
    epoch, seen = iter(loader), []
    seen.append(next(epoch))
    other.load(redis_server.url)
    with pytest.raises(ChangedError, match="was replaced"):
        seen.extend(epoch)
    assert all(np.array_equal(batch.x, old.x[batch.n_id]) for batch in seen)
    assert [np.array_equal(batch.x, other.x[batch.n_id]) for batch in loader] == [True] * 12


def test_an_epoch_is_refused_once_a_label_s_number_means_another_category(rated):
    loader = NeighborLoader(rated("a,b,1,good b,a,2,poor"), [-1])
    rated("a,b,3,bad", update_graph)
    assert len(list(loader)) == 2
    rated("a,b,1,good b,a,2,poor a,b,3,bad")
    with pytest.raises(ChangedError, match="'good' moves from 0 to 1"):
        iter(loader)


def test_an_epoch_is_refused_once_the_seeds_mean_other_nodes(redis_server, write):
    load_graph(write("b c\nc d\n"), redis_server.url, remap_ids=True)
    loader = NeighborLoader(redis_server.url, [2])
    load_graph(write("a b\nb c\n"), redis_server.url, remap_ids=True)
    with pytest.raises(ChangedError, match="make a new loader"):
        iter(loader)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_nodes": None}, "name a node `type`"),
        ({"input_nodes": ("user", [60])}, "no node 60"),
        ({"input_time": [1, 2]}, "times must be 60"),
        ({"replace": True}, "replace=True is not supported"),
        ({"subgraph_type": "induced"}, "not supported"),
        ({"temporal_strategy": "last"}, "give each seed a time"),
        ({"time_attr": "time"}, "give each seed a time"),
        ({"input_time": torch.full((60,), 1.7e9)}, "float32 has rounded times"),
        ({"namespace": "other"}, r"RedisGraph\(url, namespace="),
        ({"batch_size": None}, "give a number"),
        ({"num_neighbors": 2}, "as a list"),
    ],
)
def test_what_cannot_be_honoured_is_refused_when_the_loader_is_made(url, options, message):
    with pytest.raises(InputError, match=message):
        NeighborLoader(url, **{"num_neighbors": [2], "input_nodes": "user", **options})
