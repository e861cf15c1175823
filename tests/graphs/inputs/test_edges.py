"""Edge lists as people have them."""

import bz2
import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from headrace.errors import InputError
from headrace.graphs.inputs.memory import free_bytes
from tests.graphs.support import named_pairs, pairs, read

EDGES = [[0, 1], [2, 1], [1, 30]]


@pytest.fixture(params=[2**22, 31], ids=["one block", "many blocks"])
def _blocks(request, monkeypatch):
    monkeypatch.setattr("headrace.graphs.inputs.formats.text_lines._BLOCK_BYTES", request.param)


@pytest.mark.parametrize(
    "content",
    [
        "0\t1\n2\t1\n1\t30\n",
        "0,1\n2,1\n1,30",
        "0;1\r\n2;1\r\n1;30\r\n",
        "0|1\r2|1\r1|30\r",
        "  0    1\n  2    1 \n  1   30\n",
        "0\t1\n2 1\n1 \t 30\n",
        "0, 1\n2, 1\n 1 , 30 \n",
        "\ufeffsrc,dst\r\n0,1\r\n2,1\r\n1,30\r\n",
        "# SNAP\n# FromNodeId\tToNodeId\n0\t1\n% more\n\n2\t1\n  # 9\t9\n1\t30\n\n",
        "# dst src\n1 0\n1 2\n30 1\n",
        "Target,Source\n1,0\n1,2\n30,1\n",
        "weight,from_id,to_id\n.5,0,1\n.5,2,1\n.5,1,30\n",
        "citing cited\n0 1\n2 1\n1 30\n",
        ",0,1\n0,0,1\n1,2,1\n2,1,30\n",
        '"","a","b"\n"1",0,1\n"2",2,1\n"3",1,30\n',
        '"0","1"\n"2","1"\n"1","30"\n',
        "0,1,\n2,1\n,,\n1,30,,\n",
        "0;1;0,5\n2;1;0,25\n1;30;1\n",
        "0 1 0,5\n2 1 0,25\n1 30 1,5\n",
        '0,1,"a, ""b"""\n2,1,c\n1,30,#d\n',
        "sep=;\n0;1\n2;1\n1;30\n",
        "0.0,1.0\n2.0,+1\n001,30.00\n",
        "0.000000000000000000e+00 1.000000000000000000e+00\n2 1\n1 3.000000000000000000e+01\n",
        "src\tdst\n0\t1\n2\t1\n1\t30\n".encode("utf-16"),
        "von,nach,größe\n0,1,ä\n2,1,ö\n1,30,ü\n".encode("latin-1"),
        gzip.compress(b"0 1\n2 1\n") + gzip.compress(b"1 30\n"),
        bz2.compress(b"0 1\n2 1\n1 30\n"),
    ],
    ids=lambda content: ascii(content)[:40] if isinstance(content, str) else ascii(content[:2]),
)
def test_text_gives_the_same_edges_however_it_was_saved(write, content):
    assert pairs(read(write(content))[0]) == EDGES


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0x10,1", "the source '0x10' is not a whole number"),
        ("1,", "the target is empty"),
        (",1", "the source is empty"),
        ("1,NA", "the target 'NA'"),
        ("#DIV/0!,2", "the source '#DIV/0!'"),
        ("#N/A,2", "the source '#N/A'"),
        ("####,2", "the source '####'"),
        ("-1,2", "the source '-1'"),
        ("1.5,2", "the source '1.5'"),
        ("1.000,2", "the source '1.000'"),
        ('"1,000",2', "the source '1,000'"),
        ("1.23E+06,2", "the source '1.23E"),
        ("١,2", "the source"),
        ("3037000499,2", "is not from 0 to 3,037,000,498"),
        ("18446744073709551617,2", "remap_ids"),
        ("alice,2", "remap_ids"),
        ("7", "has 1 column, but line 2 has 2"),
        ("1,2,3", "has 3 columns"),
        ('1,"2', "a quote"),
        ('"1"2,3', "a quote"),
    ],
)
@pytest.mark.usefixtures("_blocks")
def test_a_bad_row_is_refused_with_its_file_and_line(write, row, message):
    good = "10,11\r\n# comment\r\n\r\n" * 10
    with pytest.raises(InputError, match=f"list.csv, line 33: .*{message}"):
        read(write(f"# title\r\na,b\r\n{good}{row}\r\n{good}", "list.csv"))


@given(
    st.lists(st.tuples(st.integers(0, 99_999), st.integers(0, 99_999)), min_size=1, max_size=30),
    st.sampled_from(["\t", ",", ";", " ", "   ", ", "]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n# note, 1\n"]),
    st.sampled_from(["", "src{}dst\n", "\ufeff", "% a\n"]),
)
def test_any_edge_list_survives_any_spelling(tmp_path, monkeypatch, edges, delimiter, end, head):
    monkeypatch.setattr("headrace.graphs.inputs.formats.text_lines._BLOCK_BYTES", 50)
    text = head.format(delimiter) + end.join(f"{a}{delimiter}{b}" for a, b in edges)
    (tmp_path / "edges").write_bytes(text.encode())
    assert pairs(read(tmp_path / "edges")[0]) == [list(edge) for edge in edges]


@given(st.lists(st.sampled_from([*'01 \t,;\n\r#"a.-é', "src", "dst", "\n1,2\n"]), max_size=20), st.booleans())
def test_any_text_is_read_or_refused_clearly(tmp_path, pieces, remap_ids):
    (tmp_path / "edges").write_bytes("".join(pieces).encode())
    try:
        outcome = read(tmp_path / "edges", remap_ids=remap_ids)[0].num_edges
    except InputError as error:
        outcome = str(error)
    assert outcome > 0 if isinstance(outcome, int) else "edges" in outcome or "sparse" in outcome


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1 0\n1 2\n30 1", "dst,src"),
        ("x 0 1\ny 2 1\nz 1 30", "_,src,dst"),
        ("src,dst\n1,0\n1,2\n30,1", "dst,src"),
        ("dst,src\n1,0\n1,2\n30,1", "dst,src"),
        ("w,cited,citing\n9,1,0\n9,1,2\n9,30,1", "src=citing,dst=cited"),
        ("w,cited,citing\n9,1,0\n9,1,2\n9,30,1", "citing,cited"),
        ("30 1 2\n1 0 0\n1 2 1", "dst,src,id"),
    ],
)
def test_columns_say_which_is_which(write, text, columns):
    assert pairs(read(write(text), columns=columns.split(","))[0]) == EDGES


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("w,src,dst\n1,2,3", "src,dst", "disagrees with the header"),
        ("dst,src\n1,2", "src,dst", "disagrees with the header"),
        ("id,user,item\n0,1,2", "", "say which are the source"),
        ("w,src,other\n0,1,2", "", "say which are the source"),
        ("0 1", "src,dst,id", "names 3 columns"),
        ("0 1", "src", "src and dst once each"),
        ("0 1", "src=a,dst=b", "no header"),
        ("a,b\n0,1", "src=a,dst=c", "one column named 'c'"),
        ("a,b\n0,1", "src=a,dst=a", "twice"),
        ("0 1 0\n1 2 2\n2 3 0", "src,dst,id", "line 3: the edge id 0 is used twice"),
        ("0 1 1\n1 2 2", "src,dst,id", "line 2: the edge id 2 is too large"),
        ("0\n1\n", "", "one column"),
        ("My graph,\n\nsrc,dst\n0,1", "", "line 3 looks like the header"),
        ("0 1 5\n3 7\n", "", "line 2: .* has 2 columns"),
        ("", "", "no edges"),
        ("35 1155073", "", "sparse"),
        ("<!DOCTYPE html><p>Not found", "", "an HTML page"),
        ("0 1\n\0\0", "", "zero bytes"),
        (gzip.compress(b"0 1\n" * 999, mtime=0)[:-9], "", "truncated"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(write, text, columns, message):
    with pytest.raises(InputError, match=message):
        read(write(text), columns=columns.split(",") if columns else ())


def test_unused_columns_are_mentioned(write):
    assert "not used for the edges: 'weight'" in read(write("src,dst,weight\n0,1,0.5"))[1].notes[-1]


def test_header_and_delimiter_can_be_stated(write):
    assert pairs(read(write("0:1\n5:6"), header=True, delimiter=":")[0]) == [[5, 6]]


def test_sparse_ids_are_kept_when_num_nodes_says_so(write):
    assert pairs(read(write("35 1155073"), num_nodes=2_000_000)[0]) == [[35, 1155073]]


def test_doubling_a_symmetric_list_is_pointed_out(write):
    assert "both directions" in read(write("0 1\n1 2\n2 1\n1 0"), undirected=True)[1].warnings[0]
    assert not read(write("0 1\n1 2\n2 0\n1 0"), undirected=True)[1].warnings


class TestRemapping:
    def test_text_ids_are_numbered_in_sorted_order(self, write):
        graph, remarks = read(write('source,target\nzoë, bob\nbob,"New York, NY"\n'), remap_ids=True)
        assert graph.original_ids.to_pylist() == ["New York, NY", "bob", "zoë"]
        assert (pairs(graph), remarks.warnings) == ([[2, 1], [1, 0]], [])

    def test_numbers_are_sorted_by_value(self, write):
        graph, _ = read(write("1000000000000 9\n9 -10"), remap_ids=True)
        assert graph.original_ids.to_pylist() == ["-10", "9", "1000000000000"]

    def test_an_id_column_still_orders_the_edges(self, write):
        graph, _ = read(write("a b 1\nb c 0"), remap_ids=True, columns=["src", "dst", "id"])
        assert named_pairs(graph) == [["b", "c"], ["a", "b"]]

    @pytest.mark.parametrize(
        ("text", "warning"),
        [
            ("user,item\nann,pen\nbob,pen", "If it is a header"),
            ("user,item\nann,pen\nuser,item\nbob,pen", "If it is a header"),
            ("u v\nv w", "If it is a header"),
            ("a b\nb NA", "not as a missing one"),
            ("7 8\n7.0 8", "separate nodes"),
            ("#python ann\nann bob\nbob ann", "taken as a comment"),
        ],
    )
    def test_a_doubtful_reading_is_warned_of(self, write, text, warning):
        assert warning in read(write(text), remap_ids=True)[1].warnings[0]

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("ann bob\n#python ann", "line 2: .* comment or a row"),
            ("src,dst\na,b\nsrc,dst\nc,d", "line 3 repeats the header"),
            ("a,b\nc,\n", "line 2: the target is empty"),
            ("a,b\nc,é\n".encode("latin-1"), "line 2: .* not UTF-8"),
        ],
    )
    def test_a_doubtful_row_is_refused(self, write, text, message):
        with pytest.raises(InputError, match=message):
            read(write(text), remap_ids=True)


class TestBinary:
    @pytest.mark.parametrize("kind", ["int64", "uint8", "float64", "str", "category"])
    @pytest.mark.parametrize("writer", ["to_parquet", "to_feather"])
    def test_parquet_and_arrow(self, tmp_path, kind, writer):
        frame = pd.DataFrame(EDGES, columns=["src", "dst"]).astype(kind)[["dst", "src"]]
        getattr(frame, writer)(tmp_path / "edges")
        assert pairs(read(tmp_path / "edges")[0]) == EDGES
        assert named_pairs(read(tmp_path / "edges", remap_ids=True)[0]) == np.array(EDGES, str).tolist()

    @pytest.mark.parametrize("value", [None, float("nan"), float("inf"), 1.5, -1])
    def test_a_bad_parquet_row_is_named(self, tmp_path, value):
        pq.write_table(pa.table({"a": [0, 1], "b": [1, value]}), tmp_path / "edges")
        with pytest.raises(InputError, match="edges, row 2: the target"):
            read(tmp_path / "edges")

    def test_arrays_in_each_usual_arrangement(self, save, write):
        edges = np.array(EDGES)
        for path in [
            save("rows", edges.astype(">i4")),
            save("columns", edges.T),
            save("index", edge_index=edges.T, x=np.ones(4)),
            save("named", dst=edges[:, 1], src=edges[:, 0], n=np.array(3)),
            save("only", anything=edges),
            save("records", np.rec.fromarrays(edges.T[::-1], names="target,source")),
            write(gzip.compress(save("plain", edges).read_bytes())),
        ]:
            assert pairs(read(path)[0]) == EDGES

    @pytest.mark.parametrize(
        ("array", "message"),
        [
            (np.eye(5, dtype=int), "adjacency matrix"),
            (np.arange(4), "the shape"),
            (np.array([[0, 1], [2, 2**24 + 2], [0, 0]], np.float32), "row 2: .* too large for float32"),
            (np.array([[0, None]], object), "never unpickled"),
            (np.ones((3, 2), bool), "type bool"),
        ],
    )
    def test_other_arrays_are_refused(self, save, array, message):
        with pytest.raises(InputError, match=message):
            read(save("edges", array))

    def test_truncated_files_are_refused(self, save, write, tmp_path):
        pd.DataFrame(EDGES, columns=["src", "dst"]).to_parquet(tmp_path / "table")
        for path in [
            save("one", np.array(EDGES)),
            save("several", edges=np.array(EDGES)),
            tmp_path / "table",
        ]:
            with pytest.raises(InputError, match="damaged or truncated"):
                read(write(path.read_bytes()[:-10]))

    @pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", "bsr"])
    def test_a_scipy_matrix_keeps_its_size(self, tmp_path, form):
        matrix = sparse.coo_array((np.ones(3), np.array(EDGES).T), shape=(41, 41))
        sparse.save_npz(tmp_path / "a.npz", matrix.asformat(form))
        graph, _ = read(tmp_path / "a.npz")
        assert (sorted(pairs(graph)), graph.num_nodes) == (sorted(EDGES), 41)

    def test_a_matrix_with_indices_outside_it_is_refused(self, save):
        parts = {"data": [1], "indices": [9], "indptr": [0, 1, 1], "shape": [2, 2], "format": b"csr"}
        with pytest.raises(InputError, match="damaged"):
            read(save("a", **parts))

    @pytest.mark.parametrize("symmetry", ["general", "symmetric"])
    @pytest.mark.parametrize("field", ["real", "pattern"])
    @pytest.mark.filterwarnings("ignore:.*spmatrix:DeprecationWarning")
    def test_matrix_market_agrees_with_scipy(self, tmp_path, symmetry, field):
        matrix = sparse.random_array((20, 20), density=0.2, random_state=0)
        matrix = matrix + matrix.T if symmetry == "symmetric" else matrix
        scipy.io.mmwrite(tmp_path / "a.mtx", matrix, comment="note", field=field, symmetry=symmetry)
        theirs = scipy.io.mmread(tmp_path / "a.mtx")
        assert sorted(pairs(read(tmp_path / "a.mtx")[0])) == sorted(
            np.stack([theirs.row, theirs.col], 1).tolist()
        )

    def test_a_symmetric_matrix_is_not_doubled_twice(self, write, save):
        path = write("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 2\n3 1\n")
        graph, _ = read(path, edge_features=save("w", np.array([5, 6])))
        assert (pairs(graph), graph.as_typed().edges[0].input_rows(np.arange(3)).tolist()) == (
            [[1, 1], [2, 0], [0, 2]],
            [0, 1, 1],
        )
        assert pairs(read(path, undirected=True)[0]) == [[1, 1], [1, 1], [2, 0], [0, 2]]

    @pytest.mark.parametrize(
        ("body", "message"),
        [
            ("2 2 2\n1 2\n", "1 entries, but its line 2 promises 2"),
            ("2 2 1\n", "0 entries"),
            ("2 2 1\n0 2\n", "line 3: .* from 1 to 2"),
            ("2 3 1\n1 2\n", "square"),
            ("", "expected rows, columns and entries"),
        ],
    )
    def test_a_bad_matrix_market_file_is_refused(self, write, body, message):
        with pytest.raises(InputError, match=message):
            read(write("%%MatrixMarket matrix coordinate pattern general\n" + body))


class TestShards:
    def test_they_are_read_in_natural_order_under_the_first_header(self, write, tmp_path):
        write("dst,src\n1,0\n", "d/part-1.csv")
        write(gzip.compress(b"1,2\n"), "d/part-2.csv.gz")
        write("", "d/part-3.csv")
        write("src,dst\n1,30\n", "d/part-10.csv")
        for other in ("_SUCCESS", ".part-1.csv.crc", "README.md"):
            write("not edges", f"d/{other}")
        assert pairs(read(tmp_path / "d")[0]) == EDGES

    @pytest.mark.parametrize(
        ("name", "text", "message"),
        [
            ("b.csv", "1,2\n3,x\n", "d/b.csv, line 2"),
            ("b.csv", "1,2,3\n", "other columns"),
            ("b.csv", "id,age\n1,20\n", "other columns"),
            ("b.json", "{}", "several kinds"),
        ],
    )
    def test_a_file_that_does_not_belong_is_named(self, write, tmp_path, name, text, message):
        write("src,dst\n0,1\n", "d/a.csv")
        write(text, f"d/{name}")
        with pytest.raises(InputError, match=message):
            read(tmp_path / "d")


class TestMemory:
    def test_a_graph_that_cannot_fit_is_refused_before_most_of_it_is_read(self, write, monkeypatch):
        monkeypatch.setattr("headrace.graphs.inputs.memory.free_bytes", lambda: 100_000)
        monkeypatch.setattr("headrace.graphs.inputs.formats.text_lines._BLOCK_BYTES", 400)
        with pytest.raises(InputError, match=r"about 10,00. edges, cannot fit.* 240\.. kB"):
            read(write("0 1\n" * 10_000 + "bad row\n"))

    def test_a_container_limit_counts_when_it_is_the_lowest(self, write, tmp_path):
        write("MemTotal: 9000 kB\nMemAvailable: 8000 kB\n", "proc/meminfo")
        write("max\n", "sys/fs/cgroup/memory.max")
        write("anon 1000\nfile 500\n", "sys/fs/cgroup/memory.stat")
        assert free_bytes(tmp_path) == 8000 * 1024
        write("5000\n", "sys/fs/cgroup/memory.max")
        assert free_bytes(tmp_path) == 4000


@pytest.mark.parametrize(
    ("kind", "undirected", "warns"),
    [("Undirected", False, 1), ("Undirected", True, 0), ("Directed", False, 0)],
)
def test_gephis_undirected_edges_are_not_directed_in_silence(write, kind, undirected, warns):
    file = write(f"Source,Target,Type\n0,1,{kind}\n1,2,{kind}\n")
    assert ["Pass `undirected`" in one for one in read(file, undirected=undirected)[1].warnings] == [
        True
    ] * warns
