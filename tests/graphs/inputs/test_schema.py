"""Schema documents: what they make of their files, and how their mistakes are told."""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from headrace.errors import InputError
from headrace.graphs import RedisGraph, load_graph
from headrace.graphs.inputs.read_graph import Input, read_graph
from headrace.graphs.remarks import Remarks

USERS = 'id,age,f_1,f_2,city,vip,label\nbo,40,0.5,1,Oslo,true,yes\nal,30,1.5,0,"Lima, PE",false,no\n'
LIKES = "who,whom,at,kind\nal,bo,5,like\nbo,al,3,block\nal,cy,4,like\n"
RELATION = "type: [user, likes, user], file: likes.csv, src: who, dst: whom"


@pytest.fixture
def read(write):
    write(USERS, "users.csv")
    write(LIKES, "likes.csv")

    def read(schema, **options):
        read.remarks = Remarks()
        return read_graph(Input(str(write(schema, "graph.yaml")), **options), read.remarks)

    return read


def lists(features):
    return {name: rows.tolist() for name, rows in features.items()}


def test_columns_make_the_features_that_name_them_and_text_keeps_its_names(read):
    features = '{x: [age, "f_*", city], y: label, vip: vip, age: 2, rest: ["*"]}'
    (users,) = read(f"nodes: {{user: {{file: users.csv, features: {features}}}}}").nodes
    assert users.ids.to_pylist() == ["al", "bo"]
    assert lists(users.features) == {
        "x": [[30, 1.5, 0, 1, 0], [40, 0.5, 1, 0, 1]],
        "y": [0, 1],
        "vip": [False, True],
        "age": [30, 40],
        "rest": [[1.5, 0], [0.5, 1]],
    }
    assert [rows.dtype.name for rows in users.features.values()] == [
        "float32",
        "int64",
        "bool",
        "int64",
        "float32",
    ]
    assert users.labels["x"].columns == ("age", "f_1", "f_2", "city=Lima, PE", "city=Oslo")
    assert users.labels["y"].categories == ("no", "yes")


def test_a_missing_row_is_refused_zeroed_or_dropped(read):
    schema = "nodes: {user: {file: users.csv, features: {x: [age], y: label}%s}}\nedges: [{%s, time: at}]"
    with pytest.raises(InputError, match=r"no row for 1 of the 3 ids, such as 'cy'.*`missing: zeros`"):
        read(schema % ("", RELATION))
    zeroed = read(schema % (", missing: zeros", RELATION))
    assert lists(zeroed.nodes[0].features) == {"x": [[30], [40], [0]], "y": [0, 1, -1]}
    dropped = read(schema % (", missing: drop", RELATION))
    assert (dropped.nodes[0].count, dropped.edges[0].times.tolist()) == (2, [5, 3])


def test_an_empty_cell_is_refused_until_it_is_filled(read, write):
    write("id,age\nal,30\nbo,\n", "ages.csv")
    with pytest.raises(InputError, match=r"ages.csv, line 3: .* `fill`"):
        read("nodes: {user: {file: ages.csv, features: {age: age}}}")
    graph = read("nodes: {user: {file: ages.csv, features: {age: age}, fill: -1}}")
    assert lists(graph.nodes[0].features) == {"age": [30, -1]}


def test_where_makes_relations_of_one_table_and_undirected_doubles_one(read):
    likes, blocks = read(
        f"edges:\n- {{{RELATION}, where: {{kind: like}}, undirected: true, time: at}}\n"
        f"- {{{RELATION.replace('likes,', 'blocks,')}, where: {{kind: block}}}}"
    ).edges
    assert (likes.sources.tolist(), likes.targets.tolist()) == ([0, 1, 0, 2], [1, 0, 2, 0])
    assert (likes.times.tolist(), blocks.sources.tolist()) == ([5, 5, 4, 4], [1])


@pytest.mark.parametrize(
    ("cells", "times", "unit"),
    [
        (["1700000000.25", "1700000000.5"], [1700000000.25, 1700000000.5], ""),
        (["1700000000000000001", "1700000000000000002"], [1700000000000000001, 1700000000000000002], ""),
        (["1970-01-02", "1970-01-01 00:01:00"], [86400, 60], "s"),
        (["1970-01-01T01:00:00+01:00", "1970-01-01T00:00:00.5Z"], [0, 500], "ms"),
        (["1970-01-01 00:00:01.000001 UTC", "1970-01-01 1:00:00"], [1000001, 3600 * 10**6], "us"),
        (["1970-01-01T00:00:00.000000001", "1970-01-01T00:00:01"], [1, 10**9], "ns"),
    ],
)
def test_times_are_kept_exactly(read, write, cells, times, unit):
    write("who,whom,at\na,b,{}\nb,a,{}\n".format(*cells), "likes.csv")
    graph = read(f"edges: [{{{RELATION}, time: at}}]")
    assert (graph.edges[0].times.tolist(), graph.time_unit) == (times, unit)


def test_dates_and_numbers_share_a_scale_only_with_a_unit(read, redis_server, tmp_path):
    at = pa.array([datetime.fromtimestamp(0.004, UTC)], pa.timestamp("us", "Asia/Tokyo"))
    pq.write_table(pa.table({"src": ["al"], "dst": ["bo"], "at": at}), tmp_path / "met.parquet")
    schema = f"edges: [{{{RELATION}, time: at}}, {{type: [user, met, user], file: met.parquet, time: at}}]"
    with pytest.raises(InputError, match="`time_unit`"):
        read(schema)
    assert [edges.times.tolist() for edges in read(f"time_unit: ms\n{schema}").edges] == [[5, 3, 4], [4]]
    load_graph(tmp_path / "graph.yaml", redis_server.url)
    with RedisGraph(redis_server.url) as graph:
        times = np.array([3999, 4000], "datetime64[us]")
        assert graph.sample_predecessors([1, 1], 5, relation="met", times=times).degrees.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("role", "cell", "message"),
    [
        ("time", "01/02/2026", "is not a number, nor written as 2026-01-31"),
        ("time", "nan", "cannot be a time"),
        ("time", "", "is empty"),
        ("weight", "-1", "is not from 0"),
    ],
)
def test_a_bad_time_or_weight_is_refused_with_its_line(read, write, role, cell, message):
    write(f"who,whom,at\na,b,{cell}\n", "likes.csv")
    with pytest.raises(InputError, match=f"likes.csv, line 2: .*{message}"):
        read(f"edges: [{{{RELATION}, {role}: at}}]")


def test_all_mistakes_are_listed_at_once_with_their_lines(read):
    with pytest.raises(InputError) as raised:
        read(
            "nodes:\n"
            "  user: {file: users.csv, features: {x: [agee]}}\n"
            "  item: {file: nowhere.csv, missing: skip}\n"
            "edges:\n"
            "  - type: [usr, likes, user]\n"
            "    file: likes.csv\n"
            "    src: who\n"
            "    wieght: at\n"
        )
    lines = str(raised.value).splitlines()
    expected = [
        (2, "'age'"),
        (3, "nowhere.csv"),
        (3, "refuse, zeros, drop"),
        (5, "'user'"),
        (6, "`dst`"),
        (8, "'weight'"),
    ]
    assert "6 mistakes" in lines[0]
    for number, text in expected:
        assert any(line.startswith(f"  line {number}:") and text in line for line in lines), (number, lines)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("", "is empty"),
        ("nodes:\n\tuser: {}", "line 2: this is not valid YAML"),
        ("nodes: " + "[" * 5000, "nested more than 20 deep"),
        ("nodes:\n  user: {}\n  user: {}", "line 3: 'user' is there a second time"),
        (f"edges: [{{{RELATION}}}, {{{RELATION}}}]", "a second time"),
        ("edges: {file: likes.csv}", "must be a list"),
        ("nodes: {a__b: {}}", "cannot be a name"),
        ("nodes: {user: {file: users.csv, features: {n_id: age}}}", "batches use"),
        (f"edges: [{{{RELATION}, features: {{edge_label: at}}}}]", "batches use"),
        (f"edges: [{{{RELATION}, where: {{kind: Like}}}}]", "`where` selects: .* such as 'like', 'block'"),
        ("nodes: {user: {file: likes.csv, id: who}}", "line 4: the node id 'al' is there a second time"),
    ],
    ids=lambda value: value[:30],
)
def test_a_document_that_cannot_be_followed_is_refused(read, schema, message):
    with pytest.raises(InputError, match=message):
        read(schema)


def test_options_that_a_schema_would_override_are_refused(read):
    with pytest.raises(InputError, match="leave out `num_nodes`"):
        read(f"edges: [{{{RELATION}}}]", num_nodes=3)


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["Oslo", "OSLO"], "'OSLO' and 'Oslo' differ only by"),
        (["Zo\u00eb", "Zoe\u0308"], "separate categories"),
        (["31 kg", "4.5 kg"], "list the column under `categories`"),
    ],
)
def test_categories_that_may_be_mistakes_are_warned_of(read, write, cells, warning):
    write("id,value\nal,{}\nbo,{}\n".format(*cells), "users.csv")
    read("nodes: {user: {file: users.csv, features: {y: value}}}")
    assert warning in read.remarks.warnings[0]


@pytest.mark.parametrize("columns", ["age", "[age]", "2", "2-2", '"a*"'])
@pytest.mark.parametrize("feature", ["[age]", "[2]", '["ag?"]'])
def test_numbers_are_categories_where_the_schema_says_so(read, columns, feature):
    settings = ["file: users.csv", f"features: {{x: {feature}}}", f"categories: {columns}"]
    (users,) = read("\n    ".join(["nodes:\n  user:", *settings])).nodes
    assert (users.labels["x"].columns, read.remarks.warnings) == (("age=30", "age=40"), [])


@pytest.mark.parametrize("date", ["15 Mar 2024", '"March 15, 2024"', "15-Mar-24", "03/04/2024"])
def test_a_date_in_another_form_is_refused_and_not_made_a_category(read, write, date):
    write(f"id,joined\nal,{date}\n", "users.csv")
    with pytest.raises(InputError, match=r"line 2: .* nor written as 2026-01-31"):
        read("nodes: {user: {file: users.csv, features: {joined: joined}}}")


@pytest.mark.parametrize(
    ("value", "rows"),
    [("5", [0, 1]), ("'5'", [0]), ("05", [2]), ("true", [3, 4]), ("[4, like]", [5, 6]), ("1", [])],
)
def test_where_compares_numbers_and_truths_by_value_unless_they_are_quoted(read, write, value, rows):
    cells = ["5", "5.0", "05", "True", "TRUE", "4e0", "like", "LIKE", ""]
    write("who,whom,at,k\n" + "".join(f"al,bo,{at},{cell}\n" for at, cell in enumerate(cells)), "likes.csv")
    schema = f"nodes: {{user: {{file: users.csv}}}}\nedges: [{{{RELATION}, time: at, where: {{k: {value}}}}}]"
    assert read(schema).edges[0].times.tolist() == rows
    assert any("is 'LIKE'" in warning for warning in read.remarks.warnings) == ("like" in value)


def test_rows_without_an_end_are_skipped_where_the_relation_says_so(read, write):
    write("who,whom,at\nal,NULL,1\nal,bo,2\n,bo,3\n", "likes.csv")
    with pytest.raises(InputError, match=r"line 4: the source is empty.*`missing: drop`"):
        read(f"edges: [{{{RELATION}}}]")
    graph = read(f"edges: [{{{RELATION}, time: at, missing: drop}}]")
    assert (graph.nodes[0].ids.to_pylist(), graph.edges[0].times.tolist()) == (["al", "bo"], [2])
    assert "2 rows without a source or a target" in read.remarks.notes[-1]


def test_a_node_without_a_row_is_not_silently_given_a_class(read, write):
    write("id,fraud\nal,10\nbo,2\n", "users.csv")
    schema = "nodes: {user: {file: users.csv, features: {y: fraud}, missing: zeros%s}}\nedges: [{%s}]"
    read(schema % ("", RELATION))
    assert "has 0 in 'y'" in read.remarks.warnings[0]
    (users,) = read(schema % (", categories: fraud", RELATION)).nodes
    assert (lists(users.features), read.remarks.warnings) == ({"y": [1, 0, -1]}, [])


def test_a_label_that_a_range_takes_in_is_warned_of(read):
    read("nodes: {user: {file: users.csv, features: {x: 2-4, y: 4, age: 2}}}")
    (warning,) = read.remarks.warnings
    assert "'f_2'" in warning
    assert "part of the feature 'x'" in warning


@pytest.mark.parametrize(
    ("rows", "warning"),
    [("a,b,964982703\nb,a,1549194457679", "count s and ms"), ("4.5E+15,b,1\n4.5E+15,c,2", "a spreadsheet")],
)
def test_times_in_two_units_and_rounded_ids_are_warned_of(read, write, rows, warning):
    write(f"who,whom,at\n{rows}\n", "likes.csv")
    read(f"edges: [{{{RELATION}, time: at}}]")
    assert warning in read.remarks.warnings[0]


def test_neo4js_id_is_found_and_pandas_row_numbers_are_no_feature(read, write):
    write("Unnamed: 0,personId:ID(P),age\n0,al,30\n1,bo,40\n", "users.csv")
    (users,) = read('nodes: {user: {file: users.csv, features: {x: ["*"]}}}').nodes
    assert (users.ids.to_pylist(), lists(users.features)) == (["al", "bo"], {"x": [[30], [40]]})


def test_a_header_among_text_is_known_by_the_usual_name_of_its_id(read, write):
    write("name,node_id\nAl,al\nBo,bo\n", "users.csv")
    (users,) = read("nodes: {user: {file: users.csv}}").nodes
    assert users.ids.to_pylist() == ["al", "bo"]


def test_a_date_that_nanoseconds_cannot_count_does_not_wrap_round(read, write):
    write("who,whom,at\nal,bo,2020-01-01T00:00:00.000000001\nbo,al,9999-12-31\n", "likes.csv")
    with pytest.raises(InputError, match="nanoseconds reach only"):
        read(f"edges: [{{{RELATION}, time: at}}]")


def test_dates_at_the_ends_of_their_types_keep_their_value(read, tmp_path):
    columns = {"a": pa.array([-(2**63) + 1], pa.timestamp("ns")), "b": pa.array([2**31 - 1], pa.date32())}
    pq.write_table(pa.table({"id": ["al"], "to": ["al"], **columns}), path := tmp_path / "ends.parquet")
    relation = f"type: [user, likes, user], file: {path}, src: id, dst: to, time: b"
    assert read(f"edges: [{{{relation}}}]").edges[0].times.tolist() == [(2**31 - 1) * 86400]
    for unit in ("us", "ns"):
        with pytest.raises(InputError, match="choose another `time_unit`"):
            read(f"time_unit: {unit}\nedges: [{{{relation}}}]")
    with pytest.raises(InputError, match="nanoseconds reach only"):
        read(f"edges: [{{{relation.replace('time: b', 'time: a')}}}]")


@pytest.mark.parametrize("time", ["2026-02-30", "2026-13-01", "2026-01-31 25:00:00 UTC"])
def test_a_date_that_is_well_written_but_does_not_exist_is_called_so(read, write, time):
    write(f"who,whom,at\nal,bo,2026-02-28\nbo,al,{time}\n", "likes.csv")
    with pytest.raises(InputError, match=r"line 3: .* is not a real date"):
        read(f"edges: [{{{RELATION}, time: at}}]")


@pytest.mark.parametrize("feature", ["zone", "[zone]"])
def test_a_mark_for_a_missing_value_among_categories_draws_a_warning(read, write, feature):
    schema = f"nodes: {{user: {{file: users.csv, features: {{z: {feature}}}}}}}"
    write("id,zone\nal,east\nbo,NA\n", "users.csv")
    read(schema)
    (warning,) = read.remarks.warnings
    assert "'NA' in" in warning
    assert "leave the cell empty" in warning
    write("id,zone\nal,east\nbo,\n", "users.csv")
    assert read(schema).nodes[0].features["z"].tolist() in ([0, -1], [[1], [0]])
    assert not read.remarks.warnings


def test_a_value_of_where_that_no_row_has_draws_a_warning(read):
    graph = read(f"edges: [{{{RELATION}, where: {{kind: [like, typo], at: [5.0, 3]}}}}]")
    (warning,) = read.remarks.warnings
    assert len(graph.edges[0].sources) == 1
    assert "asks for 'typo', which no row has" in warning


def test_a_code_among_numbers_is_refused_with_the_way_out(read, write):
    write("id,zip\nal,85711\nbo,94043\ncy,T8H1N\n", "users.csv")
    with pytest.raises(InputError, match=r"line 4: .*`categories`.*`fill`"):
        read("nodes: {user: {file: users.csv, features: {zip: zip}}}")
