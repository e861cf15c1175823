"""The live graph settles what a day's small files cannot: their ends, ids, units and categories."""

import numpy as np
import pandas as pd
import pytest

from headrace.errors import InputError
from headrace.graphs import RedisGraph, load_graph, update_graph

SCHEMA = "nodes: {user: {file: users.csv, features: {x: [age, plan], y: zip}, categories: [zip]}}"


@pytest.fixture
def url(redis_server):
    return redis_server.url


@pytest.fixture
def parquet(tmp_path):
    def parquet(**columns):
        pd.DataFrame(columns).to_parquet(tmp_path / "rows.parquet")
        return tmp_path / "rows.parquet"

    return parquet


def last_edge(url):
    with RedisGraph(url) as graph:
        return graph.edges([graph.num_edges - 1])[0].tolist()


def rows(url, name):
    with RedisGraph(url) as graph:
        return graph.node_features(name, range(graph.num_nodes)).tolist()


class TestEnds:
    @pytest.mark.parametrize(
        ("loaded", "columns", "day"),
        [
            ("cited,citing\n0,1\n", "src=citing,dst=cited", "cited,citing\n0,2\n"),
            ("cited,citing\n0,1\n", "src=citing,dst=cited", "src,dst\n2,0\n"),
            ("src,dst\n0,1\n", "dst,src", "src,dst\n0,2\n"),
            ("a,b\n0,1\n", None, "B,A\n0,2\n"),
            ("a,b\n0,1\n", None, "2,0\n"),
            ("tx,payer,payee\n5,0,1\n", None, "2,0\n"),
        ],
    )
    def test_they_are_found_as_in_the_load(self, url, write, loaded, columns, day):
        load_graph(write(loaded), url, columns=columns, num_nodes=3)
        assert not update_graph(url, edges=write(day)).warnings
        assert last_edge(url) == [2, 0]

    @pytest.mark.parametrize(
        ("loaded", "columns", "day"),
        [
            ("0,1\n", "dst,src", "0,2\n"),
            ("tx,payer,payee\n5,0,1\n", None, "1,2,0\n"),
            ("citing,cited\n0,1\n", None, "cited,paper\n0,2\n"),
        ],
    )
    def test_where_positions_could_mislead_it_asks(self, url, write, loaded, columns, day):
        load_graph(write(loaded), url, columns=columns, num_nodes=3)
        with pytest.raises(InputError, match=r"were loaded from .* say which are the source"):
            update_graph(url, edges=write(day))
        update_graph(url, edges=write("0,2\n"), columns="dst,src")
        assert last_edge(url) == [2, 0]

    def test_a_schemas_columns_count_too(self, url, write):
        write("customer,shop\n1,2\n3,1\n", "buys.csv")
        load_graph(
            write("edges: [{type: [u, buys, s], file: buys.csv, src: customer, dst: shop}]", "g.yaml"), url
        )
        update_graph(url, edges=write("shop,customer\n1,1\n2,3\n2,1\n1,3\n2,3\n"))
        assert last_edge(url) == [1, 1]

    def test_a_skipped_reload_from_other_columns_is_remembered(self, url, write):
        load_graph(write("cited,citing\n0,1\n"), url, columns="citing,cited", num_nodes=3)
        assert load_graph(write("cited,citing\n1,0\n"), url, num_nodes=3).skipped
        update_graph(url, edges=write("cited,citing\n2,0\n"))
        assert last_edge(url) == [2, 0]


class TestEmptyDays:
    @pytest.mark.parametrize("remap_ids", [False, True])
    def test_files_with_only_a_header_change_nothing(self, url, write, remap_ids):
        def files(edges, nodes):
            table = write("follower,followee,w\n" + edges)
            return {
                "edges": table,
                "edge_features": table,
                "node_features": write("id,a,b\n" + nodes, "n.csv"),
            }

        load_graph(redis_url=url, remap_ids=remap_ids, **files("0,1,5\n", "0,1,2\n1,3,4\n"))
        assert update_graph(url, **files("1,0,6\n", "")).added_edges == 1
        empty = update_graph(url, **files("", ""))
        assert (empty.skipped, [text[-9:] for text in empty.warnings]) == (True, ["no edges.", " no rows."])
        assert update_graph(url, **files("1,0,6\n", "")).skipped

    def test_the_same_edges_beside_other_rows_draw_a_warning(self, url, write):
        load_graph(write("0,1\n"), url)
        update_graph(url, edges=write("1,0\n1,1\n"))
        again = update_graph(url, edges=write("1,0\n1,1\n"), node_features=write("id,v\n0,1\n1,2\n", "n.csv"))
        assert "has them twice" in again.warnings[0]

    def test_edges_that_are_all_dropped_draw_a_warning(self, url, write):
        schema = "nodes: {n: {file: n.csv, id: id, missing: drop}}\nedges: [{type: [n, to, n], file: e.csv}]"
        write("id\nal\n", "n.csv"), write("src,dst\nal,al\n", "e.csv")
        load_graph(write(schema, "g.yaml"), url)
        write("src,dst\nal,bo\n", "e.csv")
        assert "leaves out 1 of 1 edge" in update_graph(url, edges=write(schema, "g.yaml")).warnings[0]


def test_a_label_that_is_filled_with_zero_draws_a_warning(url, write):
    schema = "nodes: {n: {file: n.csv, features: {y: y}, missing: zeros}}\n"
    schema += "edges: [{type: [n, to, n], file: e.csv}]"
    write("id,y\nal,3\n", "n.csv"), write("src,dst\nal,al\n", "e.csv")
    load_graph(write(schema, "g.yaml"), url)
    write("src,dst\nal,bo\n", "e.csv")
    assert "looks like a real label" in update_graph(url, edges=write(schema, "g.yaml")).warnings[0]


class TestIdColumns:
    def test_a_live_feature_is_never_the_id(self, url, write, parquet):
        load_graph(write("0,1\n1,2\n"), url, node_features=parquet(label=[1, 0, 1], e=[[1.0], [2.0], [3.0]]))
        with pytest.raises(InputError, match="no ids and 2 rows"):
            update_graph(url, node_features=parquet(label=[1, 0], e=[[10.0], [20.0]]))
        update_graph(url, node_features=parquet(label=[2, 1, 0], e=[[4.0], [5.0], [6.0]]))
        assert (rows(url, "label"), rows(url, "e")) == ([2, 1, 0], [[4], [5], [6]])

    @pytest.mark.parametrize(
        ("day", "expected"),
        [
            ("a,b\n0.5,1\n7,8\n", [[0.5, 1], [7, 8]]),
            ("0.5,1\n7,8\n", [[0.5, 1], [7, 8]]),
            ("1,7,8\n", [[0.5, 1], [7, 8]]),
            ("user,b,a\n1,8,7\n", [[0.5, 1], [7, 8]]),
        ],
    )
    def test_rows_go_by_id_or_by_position(self, url, write, day, expected):
        load_graph(write("0,1\n"), url, node_features=write("a,b\n0.5,1\n0.25,2\n", "n.csv"))
        update_graph(url, node_features=write(day, "n.csv"))
        assert rows(url, "x") == expected


class TestUnits:
    @pytest.mark.parametrize(("live", "given"), [("us", "ns"), ("ns", "us"), ("ms", "ns")])
    def test_timestamps_take_the_live_unit(self, url, write, parquet, live, given):
        days = np.array(["2026-01-01", "2026-01-02"], f"datetime64[{live}]")
        load_graph(write("0,1\n"), url, node_features=parquet(id=[0, 1], seen=days))
        update_graph(url, node_features=parquet(id=[0], seen=days[1:].astype(f"datetime64[{given}]")))
        assert rows(url, "seen") == days[[1, 1]].view(np.int64).tolist()
        other = parquet(id=[0, 1], seen=days.astype(f"datetime64[{given}]"))
        assert f"counts '{live}'" in load_graph(write("0,1\n"), url, node_features=other).warnings[0]

    def test_what_cannot_be_converted_is_refused(self, url, write, parquet):
        days = np.array(["2026-01-01", "2026-01-02"], "datetime64[us]")
        load_graph(write("0,1\n"), url, node_features=parquet(id=[0, 1], seen=days, n=[1, 2]))
        for columns, message in [
            ({"seen": days + np.timedelta64(1, "ns")}, "cannot hold 2026-01-01T00:00:00.000000001"),
            ({"seen": days.view(np.int64) // 1000}, "does not seem to"),
            ({"n": days}, "timestamps here, and plain numbers"),
        ]:
            with pytest.raises(InputError, match=message):
                update_graph(url, node_features=parquet(id=[0, 1], **columns))

    def test_a_date_beyond_the_live_unit_is_refused(self, url, write, parquet):
        load_graph(write("0,1\n"), url, node_features=parquet(id=[0, 1], seen=np.zeros(2, "datetime64[ns]")))
        with pytest.raises(InputError, match="cannot hold 9999-12-31"):
            update_graph(url, node_features=parquet(id=[0], seen=np.array(["9999-12-31"], "datetime64[us]")))

    def test_times_of_edges(self, url, write):
        def day(time, unit=""):
            write(f"src,dst,at\na,b,{time}\n", "e.csv")
            return write(unit + "edges: [{type: [n, to, n], file: e.csv, time: at}]", "g.yaml")

        load_graph(day("2026-01-31"), url)
        with pytest.raises(InputError, match=r"numbers for times.*`time_unit: s`"):
            update_graph(url, edges=day(20260203))
        assert not update_graph(url, edges=day(1770076800, "time_unit: s\n")).warnings
        load_graph(day(1770076800), url)
        assert "seems to count s" in update_graph(url, edges=day(1770076800000)).warnings[0]


class TestSpellings:
    @pytest.mark.parametrize(
        ("live", "new"),
        [("20", "20.0"), ("20.0", "20"), ("20", "020"), ("al", "Al"), ("Al", "al"), ("bo", '"bo "')],
    )
    def test_a_new_id_that_is_like_a_live_one(self, url, write, live, new):
        load_graph(write(f"src,dst\nx,{live}\n"), url, remap_ids=True, indexes=["in"])
        (warning,) = update_graph(url, edges=write(f"src,dst\nx,{new}\nx,other\n")).warnings
        assert warning.endswith(f"beside the live '{live}'.")

    @pytest.mark.parametrize("rows", ["id,Score\n0,2\n", "id,score,age\n0,2,30\n"])
    def test_a_new_feature_that_is_like_a_live_one(self, url, write, rows):
        load_graph(write("0,0\n"), url, node_features=write("id,score\n0,1\n", "n.csv"))
        assert "beside 'score'" in update_graph(url, node_features=write(rows, "n.csv")).warnings[0]


class TestCategories:
    @pytest.fixture
    def day(self, url, write):
        def day(users, schema=SCHEMA):
            write("id,age,plan,zip\n" + users, "users.csv")
            return write(schema, "graph.yaml")

        load_graph(day("al,30,free,10\nbo,40,paid,20\n"), url)
        return day

    def test_a_day_whose_cells_are_all_empty(self, url, day):
        update_graph(url, edges=day("al,31,,\n", SCHEMA.replace(", categories: [zip]", "")))
        assert (rows(url, "x"), rows(url, "y")) == ([[31, 0, 0], [40, 0, 1]], [-1, 1])

    def test_one_that_is_like_a_live_one(self, url, day):
        assert (
            "'20' and '20.0' are one number" in update_graph(url, edges=day("bo,40,paid,20.0\n")).warnings[0]
        )

    def test_keep_ids_keeps_their_numbers(self, url, day):
        update_graph(url, edges=day("bo,40,paid,5\n"))
        result = load_graph(day("al,30,free,\nbo,40,paid,5\ncy,1,paid,1\n"), url, keep_ids=True)
        assert (result.warnings, rows(url, "y")) == ([], [-1, 2, 3])
        assert result.receipt.node_features["y"].categories == ("10", "20", "5", "1")

    def test_a_table_is_sent_to_the_schema(self, url, day, write):
        with pytest.raises(InputError, match="give `edges` a schema document"):
            update_graph(url, node_features=write("id,age,plan\nal,1,free\n", "n.csv"))
        with pytest.raises(InputError, match="holds categories in the live graph"):
            update_graph(url, node_features=write("id,y\nal,1\n", "n.csv"))
