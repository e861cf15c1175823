"""Checkpoints are described without being unpickled. `make test-models` compares with torch itself."""

import collections
import pickle  # noqa: TID251 (only to write one)
import zipfile

import pytest

from headrace.errors import InputError
from headrace.models import Policy, fetch_header
from headrace.models.policy import judge
from tests.models.writers import Call, Stored, checkpoint, view

A, B = Stored("0", 12), Stored("1", 100)
STATE = {"embed": view(A, 3, 4), "head": view(A, 3, 4), "halves": [view(B, 50), view(B, 5, 10, offset=50)]}


@pytest.mark.parametrize("legacy", [False, True])
def test_tensors_are_named_by_their_keys_and_tied_ones_count_once(saved, legacy):
    header = fetch_header(saved(checkpoint({"model": STATE, "epoch": 3}, legacy=legacy), "model.pt"))
    assert [(one.name, one.shape) for one in header.tensors] == [
        ("model.embed", (3, 4)),
        ("model.head", (3, 4)),
        ("model.halves.0", (50,)),
        ("model.halves.1", (5, 10)),
    ]
    assert (header.format, header.parameter_count, header.weight_bytes) == ("pytorch", 112, 448)
    assert "collections.OrderedDict" in header.pickle_globals
    assert judge(Policy(allow_pickle=False), header) == ([], [])


def test_a_remote_archive_takes_its_head_and_its_tail(http_server):
    header = fetch_header(http_server.put("m.pt", checkpoint({"w": view(Stored("0", 10**6), 10**6)})))
    assert (header.requests, header.rounds, header.parameter_count) == (2, 2, 10**6)
    assert http_server.bytes_sent <= 2 * 256 * 1024


def test_a_call_in_the_pickle_is_listed_and_not_made(saved, tmp_path):
    header = fetch_header(saved(checkpoint(STATE | {"x": Call("os.mkdir", (str(tmp_path / "made"),))})))
    assert not (tmp_path / "made").exists()
    assert judge(Policy(), header)[0] == []
    assert judge(Policy(allow_pickle=False), header)[0] == [
        "its pickle refers to code that tensors do not need (1): os.mkdir"
    ]


@pytest.mark.parametrize(
    ("raw", "name"),
    [
        *((pickle.dumps([collections.deque([1])], n), "collections.deque") for n in range(6)),
        (b"(ifractions\nFraction\n.", "fractions.Fraction"),
        (b"cmath\nsqrt\n0N.", "math.sqrt"),
        (b"\x8c\x04mathq\x010\x8c\x05torch0h\x01\x8c\x03cos\x93.", "math.cos"),
        (b"\x82\x07.", "copyreg.extension(7)"),
    ],
    ids=range(10),
)
def test_every_way_to_name_a_global_is_seen(saved, raw, name):
    assert name in fetch_header(saved(checkpoint(raw=raw))).pickle_globals


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (checkpoint(STATE)[:-30], "truncated"),
        (checkpoint(STATE)[:700] + checkpoint(STATE)[740:], "truncated or damaged"),
        (checkpoint(STATE, legacy=True)[:100], "truncated"),
        (checkpoint(raw=b"cbuiltins\nstr\n)R\x8c\x01a\x93."), "computes the name"),
        (checkpoint(raw=b"N" + b"\x85" * 100_000 + b"."), "deep"),
        (checkpoint(raw=b"cmath\nsqrt\n\xff"), "cannot be followed"),
        (checkpoint({"w": view(A, -1)}), "lacks a valid"),
    ],
    ids=range(7),
)
def test_a_checkpoint_that_cannot_be_followed_is_refused(saved, data, why):
    with pytest.raises(InputError, match=why):
        fetch_header(saved(data))


def test_a_second_pickle_cannot_hide_behind_the_first(saved):
    path = saved(checkpoint(STATE))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("model/DATA.pkl", b"cmath\nsqrt\n.")
    with pytest.raises(InputError, match="two files of one name"):
        fetch_header(path)


def test_objects_that_repeat_or_hold_themselves_end_quickly(saved):
    nested = [view(A, 12)]
    nested.append(nested)
    for _ in range(60):
        nested = [nested, nested]
    assert fetch_header(saved(checkpoint(nested))).parameter_count == 12


@pytest.mark.parametrize(
    ("data", "why", "complete"),
    [
        (checkpoint(STATE, without="1"), "lacks the data of a tensor: halves.0", False),
        (checkpoint(STATE, legacy=True)[:-1], "is truncated", False),
        (checkpoint({"w": view(A, 13)}), "past the end of its storage", True),
    ],
    ids=range(3),
)
def test_absent_data_is_damage(saved, data, why, complete):
    header = fetch_header(saved(data))
    assert why in header.damage[0]
    assert header.complete is complete


def test_parameters_subclasses_meta_tensors_and_python_2s_dicts_are_described(saved):
    dense, rebuild = view(A, 3, 4), "torch._utils._rebuild_"
    subclass = Call(dense.name), Call("torch.Tensor"), view(B, 100).arguments, {}
    pairs = [
        ["parameter", Call(f"{rebuild}parameter", (dense, True, {}))],
        ["subclass", Call("torch._tensor._rebuild_from_type_v2", subclass)],
        ["meta", Call(f"{rebuild}meta_tensor_no_storage", (Call("torch.float16"), (5,), (1,), False))],
    ]
    header = fetch_header(saved(checkpoint(Call("collections.OrderedDict", (pairs,))), "model.pt"))
    assert [(one.name, one.dtype, one.shape) for one in header.tensors] == [
        ("parameter", "float32", (3, 4)),
        ("subclass", "float32", (100,)),
        ("meta", "float16", (5,)),
    ]
    assert header.damage == ("The checkpoint lacks the data of a tensor: meta",)
