"""Which changes break a model's clients."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from headrace import components
from headrace.components._reports.compare_models import _in_turns
from headrace.errors import CheckFailedError, InputError
from headrace.models import Change, compare_models, fetch_header
from headrace.models.header import failed_summary
from headrace.testing import run
from tests.models import builders, writers

SAMPLES = Path(__file__).parent / "samples"
X, Y = ("x", 1, ["n", 4]), ("y", 1, ["n", 2])


@pytest.fixture
def save(tmp_path):
    def model(name, inputs=(X,), outputs=(Y,), **options):
        made = builders.linear(**options)
        for values, given in ((made.graph.input, inputs), (made.graph.output, outputs)):
            del values[:]
            values.extend(helper.make_tensor_value_info(*one) for one in given)
        (tmp_path / name).write_bytes(made.SerializeToString())
        return str(tmp_path / name)

    return model


@pytest.mark.parametrize(
    ("new", "kind", "breaking"),
    [
        ({"inputs": [X, ("mask", 9, [])]}, "input_added", True),
        ({"inputs": []}, "input_removed", True),
        ({"inputs": [("z", 1, ["n", 4])]}, "input_renamed", True),
        ({"outputs": []}, "output_removed", True),
        ({"outputs": [("z", 1, ["n", 2])]}, "output_renamed", True),
        ({"outputs": [Y, ("z", 1, [])]}, "output_added", False),
        ({"outputs": [("y", 10, ["n", 2])]}, "type_changed", True),
        ({"inputs": [("x", 1, ["n", 4, 1])]}, "rank_changed", True),
        ({"inputs": [("x", 1, None)]}, "rank_changed", False),
        ({"inputs": [("x", 1, [1, 4])]}, "dimension_fixed", True),
        ({"inputs": [("x", 1, ["n", 5])]}, "dimension_changed", True),
        ({"inputs": [("x", 1, ["n", "width"])]}, "dimension_freed", False),
        ({"inputs": [("x", 1, ["batch", 4])]}, "symbol_renamed", False),
        ({"inputs": [("x", 1, [None, 4])]}, "symbol_renamed", False),
        ({"opset": 18}, "opset_changed", False),
        ({"width": 700}, "parameter_count_changed", False),
    ],
)
def test_each_change_of_a_graph(save, new, kind, breaking):
    found = compare_models(save("old"), save("new", **new))
    assert kinds(found) == [(kind, breaking)]
    assert found.compatible is not breaking


def test_weights_are_compared_by_tensor_and_precision_breaks_nothing(tmp_path, save):
    old = writers.safetensors_folder(tmp_path / "old", writers.arrays(3))
    half = compare_models(old, writers.safetensors_folder(tmp_path / "half", writers.arrays(3, "float16"), 2))
    assert half.compatible
    assert str(half.changes[0]) == "precision changed (float32 to float16)"
    assert str(half.changes[-1]) == "tensor type changed for 'layer.2.weight' (float32 to float16)"
    other = {
        "layer.0.weight": np.ones((1, 32), "f"),
        "layer.1.weight": np.ones((32, 2), "f"),
        "b": np.ones(1, "f"),
    }
    found = compare_models(old, writers.safetensors_folder(tmp_path / "new", other))
    assert [(one.kind, one.name) for one in found.changes if one.breaking] == [
        ("tensor_reshaped", "layer.1.weight"),
        ("tensor_removed", "layer.2.weight"),
        ("tensor_added", "b"),
    ]
    assert not compare_models(old, save("graph")).compatible


def test_a_saved_summary_stands_for_its_model(saved, tmp_path):
    path = saved(builders.linear())
    (tmp_path / "now.json").write_text(json.dumps(fetch_header(path).summary(), sort_keys=True), "utf-16")
    for summary in (SAMPLES / "summary-1.json", tmp_path / "now.json"):
        assert compare_models(summary, path).changes == ()
    (tmp_path / "failed.json").write_text(json.dumps(failed_summary("m", "it is truncated")))
    with pytest.raises(InputError, match="could not be read: it is truncated"):
        compare_models(tmp_path / "failed.json", path)


def test_the_component_stores_its_changes_and_fails_unless_enforce_is_off(save, tmp_path):
    given = {"old": save("old"), "new": save("new", inputs=[("x", 1, [1, 4])], operator="Gemm")}
    with pytest.raises(CheckFailedError, match="1 breaking change: dimension fixed for 'x'"):
        run(components.compare_models, **given)
    result = run(components.compare_models, **given, enforce=False)
    text = Path(result.artifacts["changes"].path).read_text().replace(f"{tmp_path}/", "")
    assert json.loads(text) == json.loads((SAMPLES / "changes-1.json").read_text())
    assert result.outputs["compatible"] is False


def kinds(found):
    return [(one.kind, one.breaking) for one in found.changes if one.kind != "size_changed"]


@pytest.mark.parametrize(
    ("old", "new", "breaking"),
    [
        ([["batch", "seq"]], [["seq", "batch"]], ["axes_reordered"]),
        ([["s0", "s1"]], [["s1", "s0"]], []),
        ([["batch", "seq"]], [["n", "batch"]], []),
        ([["seq"], ["total"]], [["seq"], ["seq"]], ["dimensions_tied"]),
        ([["x_batch"], ["z_batch"]], [["batch"], ["batch"]], []),
        ([["batch"], ["unk__3"]], [["batch"], ["batch"]], []),
        ([["batch"], ["batch"]], [["batch"], ["other"]], []),
    ],
)
def test_symbols_that_change_places_are_not_merely_renamed(save, old, new, breaking):
    paths = [
        save(name, inputs=[(f"x{at}", 1, shape) for at, shape in enumerate(shapes)])
        for name, shapes in (("old", old), ("new", new))
    ]
    assert [kind for kind, breaks in kinds(compare_models(*paths)) if breaks] == breaking


def test_an_output_that_loses_a_size_draws_a_warning_unless_an_input_decides_it(save):
    found = compare_models(save("old"), save("new", outputs=[("y", 1, ["n", "d"])]))
    assert (found.compatible, "no longer states a size" in found.message) == (True, True)
    fixed = save("fixed", inputs=[("x", 1, [1, 4])], outputs=[("y", 1, [1, 2])])
    assert compare_models(fixed, save("old")).warnings == ()


def test_inputs_with_a_default(save, saved):
    plain, optional = save("plain"), save("optional", inputs=[X, ("w", 1, [4, 600])])
    found = compare_models(optional, plain)
    assert kinds(found) == [("optional_input_removed", False)]
    assert "overrides the default" in found.message
    required = onnx.load(optional)
    required.graph.initializer[0].name = "unused"
    assert kinds(compare_models(saved(required), optional)) == [("input_made_optional", False)]
    assert kinds(compare_models(optional, saved(required))) == [("input_added", True)]


def test_a_changed_input_with_a_default_is_reported_and_draws_a_warning(save):
    old, new = (save(name, inputs=[X, ("w", 1, [4, size])]) for name, size in (("old", "n"), ("new", 600)))
    found = compare_models(old, new)
    assert kinds(found) == [("dimension_fixed", False)]
    assert "overrides the default of a changed input may fail" in found.message
    assert compare_models(new, old).warnings == ()


def test_the_shape_inside_a_sequence_and_the_metadata_are_compared(saved):
    paths = []
    for size, names in ((3, "cat, dog"), (4, "dog, cat")):
        model = builders.linear()
        model.graph.input.append(helper.make_tensor_sequence_value_info("s", 1, [size]))
        helper.set_model_props(model, {"names": names})
        paths.append(saved(model, f"{size}.onnx"))
    stored = saved(json.dumps(fetch_header(paths[0]).summary()).encode(), "summary.json")
    for old in (paths[0], stored):
        assert list(map(str, compare_models(old, paths[1]).changes)) == [
            "dimension changed for 's' ([3] to [4])",
            "metadata changed for 'names' (cat, dog to dog, cat)",
        ]


def test_the_first_rows_of_a_report_show_every_kind_of_change():
    changes = [Change(kind, str(n), None, None, True) for kind in ("removed", "added") for n in range(30)]
    shown = _in_turns(changes)
    assert ([one.kind for one in shown[:2]], len(shown)) == (["removed", "added"], 60)


def test_an_incomplete_model_is_compared_with_a_warning(tmp_path):
    writers.safetensors_folder(tmp_path / "old", writers.arrays())
    (whole,) = (tmp_path / "old").glob("*.safetensors")
    (tmp_path / "cut.safetensors").write_bytes(whole.read_bytes()[:-1])
    found = compare_models(whole, tmp_path / "cut.safetensors")
    assert (found.compatible, found.warnings[0]) == (True, "the new model is incomplete")
