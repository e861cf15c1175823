"""The values that a schema's columns give, and where its files are looked for."""

import numpy as np
import pandas as pd
import pytest

from headrace.errors import InputError
from headrace.graphs import RedisGraph, load_graph
from headrace.graphs.inputs.read_graph import Input, read_graph
from headrace.graphs.remarks import Remarks

USERS = "nodes: {user: {file: %s, features: {v: %s}}}"


def feature(location):
    remarks = Remarks()
    rows = read_graph(Input(str(location)), remarks).nodes[0].features["v"]
    return rows.dtype.name, rows.tolist(), remarks.warnings


@pytest.mark.parametrize(
    ("cells", "dtype", "rows"),
    [
        (["1970-01-02", "2026-01-31T00:00:00+01:00"], "int64", [86400, 1769814000]),
        (['"[1, 2]"', '"[0.5, 4]"'], "float32", [[1, 2], [0.5, 4]]),
        (["1234567.01", "1234567.02"], "float64", [1234567.01, 1234567.02]),
    ],
)
def test_dates_lists_and_close_numbers_keep_their_values(write, cells, dtype, rows):
    write("id,v\nal,{}\nbo,{}\n".format(*cells), "users.csv")
    assert feature(write(USERS % ("users.csv", "v"), "graph.yaml")) == (dtype, rows, [])


def test_a_matrix_is_float64_if_float32_would_merge_two_times(write):
    write("id,time\nal,0\nbo,1234567.01\ncy,1234567.02\n", "users.csv")
    dtype, rows, (warning,) = feature(write(USERS % ("users.csv", "[time]"), "graph.yaml"))
    assert (dtype, rows) == ("float64", [[0], [1234567.01], [1234567.02]])
    assert "float32 would change 'time'" in warning


def test_fill_replaces_nan_in_a_binary_file(write, save):
    save("users", id=np.array(["al", "bo"]), v=np.array([np.nan, 2.5]))
    schema = "nodes: {user: {file: users, id: id, features: {v: v}, fill: -1}}"
    assert feature(write(schema, "graph.yaml")) == ("float64", [-1, 2.5], [])


def test_times_that_span_more_than_32_bits_are_put_in_order(redis_server, write, tmp_path):
    times = [3 * 2**40, -5, 2**40, -5]
    pd.DataFrame({"src": [*"abcd"], "dst": "z", "at": times}).to_parquet(tmp_path / "e.parquet")
    load_graph(write("edges: [{type: [n, to, n], file: e.parquet, time: at}]", "g.yaml"), redis_server.url)
    with RedisGraph(redis_server.url) as graph:
        assert graph.sample_predecessors([4], -1, times=2**40).edge_ids.tolist() == [1, 3, 2]


def test_a_relation_that_is_its_own_reverse_is_undirected(write):
    write("src,dst\na,b\n", "e.csv")
    schema = write("edges: [{type: [n, knows, n], file: e.csv, reverse: knows}]", "graph.yaml")
    (edges,) = read_graph(Input(str(schema)), Remarks()).edges
    assert (edges.undirected, edges.reverse, edges.sources.tolist()) == (True, "", [0, 1])


@pytest.mark.parametrize("kind", ["gcs", "http_server"])
def test_a_remote_schema_finds_its_files_beside_it_and_none_on_this_machine(request, write, kind):
    server = request.getfixturevalue(kind)
    absolute = server.put("data/users.csv", b"id,v\nal,7\n")
    for path in ("../data/users.csv", f'"{absolute}"'):
        assert feature(server.put("schemas/g.yaml", (USERS % (path, "v")).encode()))[1] == [7]
    local = write("id,v\nal,7\n", "users.csv")
    with pytest.raises(InputError, match="is on this machine"):
        feature(server.put("schemas/g.yaml", (USERS % (local, "v")).encode()))
