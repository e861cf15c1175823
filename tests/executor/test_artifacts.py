import json
import logging
import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from kfp import dsl

import headrace
from headrace import Artifact, Dataset, Input, Metrics, Model, Output, Secret, Source, component, testing
from headrace.errors import InputError, OutputError


def given(*uris, **more):
    return {"artifacts": [{"name": "17", "type": {"instanceSchema": ""}, "uri": uri, **more} for uri in uris]}


@pytest.mark.parametrize("cls", [Model, dsl.Model])
@pytest.mark.parametrize(
    ("uri", "more", "path"),
    [
        ("gs://b/k", {}, "/gcs/b/k"),
        ("s3://b/k", {}, "/s3/b/k"),
        ("minio://b/k", {}, "/minio/b/k"),
        ("oci://reg/repo:tag", {}, "/oci/reg_repo:tag/models"),
        ("gs://b/k", {"metadata": {"_kfp_workspace": True}}, "/kfp-workspace/.artifacts/gcs/b/k"),
        ("gs://b/k", {"customPath": "/data/k"}, "/data/k"),
        ("https://example.org/k", {}, "https://example.org/k"),
    ],
)
def test_a_uri_maps_to_the_path_that_kfp_gives(execute, cls, uri, more, path):
    def function(model: Input[cls]) -> str:
        assert type(model) is cls
        return model.path

    assert execute(function, artifacts={"model": given(uri, **more)})["parameterValues"]["Output"] == path


def test_lists_optionals_and_bare_artifacts(execute):
    @component
    def function(
        many: Input[list[Dataset]],
        none: list[Dataset],
        absent: list[Dataset],
        bare: Artifact,
        maybe: Input[Model] | None = None,
    ) -> list:
        return [[a.uri for a in many], none, absent, type(bare).__name__, maybe]

    bare = given("c", type={"schemaTitle": "system.Model"})
    result = execute(function, artifacts={"many": given("a", "b"), "none": {}, "bare": bare})
    assert result["parameterValues"]["Output"] == [["a", "b"], [], [], "Model", None]


def test_several_artifacts_for_one_input_are_refused(execute):
    def function(one: Input[Dataset]): ...

    with pytest.raises(InputError, match="one: expected one artifact, got 2"):
        execute(function, artifacts={"one": given("a", "b")})


def test_a_custom_class_needs_no_base_class(execute):
    class Table:
        schema_title, schema_version = "acme.Table", "1.0.0"

        def __init__(self, name, uri, metadata):
            self.name, self.uri, self.metadata = name, uri, metadata

    @component
    def function(source: Input[Table], copy: Output[Table]):
        copy.uri = source.uri + "_copy"

    result = execute(function, artifacts={"source": given("bq://t")}, outputs=["copy"])
    assert result["artifacts"]["copy"]["artifacts"] == [
        {"name": "id-copy", "uri": "bq://t_copy", "metadata": {}}
    ]


def test_returned_artifacts_keep_the_engines_name(execute, tmp_path, capsys):
    class Made(NamedTuple):
        moved: Model
        contents: Dataset

    @component
    def function() -> Made:
        return Made(Model(name="mine", uri="gs://b/m", metadata={"n": np.int8(1)}), "a,b\n")

    artifacts = execute(function, outputs=["moved", "contents"])["artifacts"]
    assert artifacts["moved"]["artifacts"] == [{"name": "id-moved", "uri": "gs://b/m", "metadata": {"n": 1}}]
    assert (tmp_path / "contents").read_text() == "a,b\n"
    assert "the name 'mine' is not used" in capsys.readouterr().err


def unwritten(
    table: Output[Dataset], folder: Output[Dataset], metrics: Output[Metrics], value: dsl.OutputPath(int)
):
    os.makedirs(os.path.join(folder.path, "empty"), exist_ok=True)


def test_a_declared_file_that_was_never_written_fails_ours_and_warns_for_others(execute, capsys):
    names = ["table", "folder", "metrics", "value"]
    with pytest.raises(OutputError, match="the output value, table, folder but wrote no file"):
        execute(component(unwritten), outputs=names)
    assert set(execute(unwritten, outputs=names)["artifacts"]) == {"table", "folder", "metrics"}
    assert "warning: unwritten declares the output value, table, folder" in capsys.readouterr().err


def test_leaving_with_exit_code_zero_does_not_skip_the_checks(execute):
    @component
    def function() -> int:
        sys.exit(0)

    with pytest.raises(OutputError, match="expected int, got null"):
        execute(function)


def test_metadata_that_kubeflow_would_reject_or_alter_is_named(execute, capsys):
    def function(metrics: Output[Metrics]):
        metrics.metadata.update(
            none=None, loss=np.nan, id=2**60, flag=True, sizes=[1, np.inf], fine=np.float64(0.5)
        )

    metadata = execute(function, outputs=["metrics"])["artifacts"]["metrics"]["artifacts"][0]["metadata"]
    assert metadata == {"loss": "NaN", "id": str(2**60), "flag": True, "sizes": [1, "Infinity"], "fine": 0.5}
    warnings = capsys.readouterr().err
    assert [
        key for key in ("none", "loss", "id", "flag", "sizes", "fine") if f'["{key}"]' not in warnings
    ] == ["fine"]


def test_the_size_of_all_outputs_is_counted_together(execute, capsys):
    def function(size: int, metrics: Output[Metrics]) -> str:
        metrics.metadata["text"] = "x" * size
        return "y" * size

    execute(function, {"size": 65_000}, outputs=["metrics"])
    assert capsys.readouterr().err == ""
    execute(function, {"size": 66_000}, outputs=["metrics"])
    assert "Vertex AI fails a task past 128 KiB" in capsys.readouterr().err
    with pytest.raises(OutputError, match=r"the outputs together are 6\.0 MB"):
        execute(function, {"size": 3_000_000}, outputs=["metrics"])


def test_oversized_metadata_warns_and_then_fails(execute, capsys):
    def function(size: int, metrics: Output[Metrics]):
        metrics.metadata["text"] = "x" * size

    execute(function, {"size": 200_000}, outputs=["metrics"])
    assert "cannot start with more than 128 KiB" in capsys.readouterr().err
    with pytest.raises(OutputError, match=r"metrics.metadata is 5.0 MB"):
        execute(function, {"size": 5_000_000}, outputs=["metrics"])


def test_classification_metrics_match_kfps():
    ours, theirs = headrace.ClassificationMetrics(), dsl.ClassificationMetrics()
    for metrics in (ours, theirs):
        metrics.log_roc_curve([0, 1], [0.5, 1], [0.9, 0.1])
        metrics.log_confusion_matrix(["a", "b"], [[1, 2], [3, 4]])
        metrics.log_confusion_matrix_cell("b", "a", 9)
    assert ours.metadata == theirs.metadata
    sliced = headrace.SlicedClassificationMetrics()
    sliced.load_roc_readings("all", [[0.9, 0.5, 0], [0.1, 1, 1]])
    sliced.load_confusion_matrix("all", ["a", "b"], [[1, 2], [9, 4]])
    assert sliced.metadata == {
        "evaluationSlices": [{"slice": "all", "sliceClassificationMetrics": theirs.metadata}]
    }
    sliced.set_confusion_matrix_categories("some", ["a", "b"])
    sliced.log_confusion_matrix_row("some", "a", [1, 2])
    sliced.log_confusion_matrix_cell("some", "b", "a", 9)
    sliced.log_confusion_matrix_cell("some", "b", "b", 4)
    by_cell = sliced.metadata["evaluationSlices"][1]["sliceClassificationMetrics"]
    assert by_cell == {"confusionMatrix": theirs.metadata["confusionMatrix"]}


@pytest.mark.parametrize("path", ["/gcs/b/k", "/s3/b/k", "/minio/b/k", "/data/k"])
def test_a_model_s_path_and_framework_are_set_as_kfp_sets_them(path):
    ours, theirs = headrace.Model(), dsl.Model()
    for model in (ours, theirs):
        model.path, model.framework = path, "onnx"
    for name in ("uri", "path", "framework", "metadata"):
        assert getattr(ours, name) == getattr(theirs, name)


@pytest.mark.parametrize(
    "name", [n for n in headrace.__all__ if hasattr(getattr(headrace, n), "schema_title")]
)
def test_artifact_classes_have_every_attribute_of_kfps(name):
    ours, theirs = getattr(headrace, name)(), getattr(dsl, name)()
    assert {a for a in dir(theirs) if not a.startswith("_")} <= set(dir(ours))
    assert (ours.schema_title, ours.schema_version) == (theirs.schema_title, theirs.schema_version)


@component
def locate(table: Source, extra: Source | None = None) -> list:
    return [table, extra]


def test_a_source_is_a_uri_or_an_artifact(execute):
    assert execute(locate, {"table_uri": "gs://b/k", "extra_uri": ""})["parameterValues"]["Output"] == [
        "gs://b/k",
        None,
    ]
    result = execute(locate, {"table_uri": ""}, {"table": given("gs://b/k")})
    assert result["parameterValues"]["Output"] == ["/gcs/b/k", None]
    with pytest.raises(InputError, match="given both"):
        execute(locate, {"table_uri": "a"}, {"table": given("b")})
    with pytest.raises(InputError, match="table: required"):
        execute(locate, {"table_uri": ""})


@pytest.mark.parametrize("leak", ["print", "raise", "return", "metadata"])
def test_a_secrets_value_reaches_no_log_error_or_output(execute, tmp_path, capfd, monkeypatch, leak):
    monkeypatch.setenv("KEY", "open-sesame-1")
    logger = logging.Logger("held")
    logger.addHandler(logging.StreamHandler(sys.stderr))

    @component
    def function(key: Secret, metrics: Output[Metrics]) -> str:
        print("key", key.reveal())
        logger.warning("key %s", key.reveal())
        metrics.metadata["key"] = key.reveal() if leak == "metadata" else ""
        if leak == "raise":
            raise OutputError(f"cannot use {key.reveal()}")
        return key.reveal() if leak == "return" else repr(key)

    if leak == "print":
        execute(function, {"key": "env:KEY"}, outputs=["metrics"])
    else:
        with pytest.raises(OutputError):
            execute(function, {"key": "env:KEY"}, outputs=["metrics"])
    stored = "".join(path.read_text() for path in tmp_path.glob("*.json"))
    assert stored
    assert "sesame" not in stored
    assert tuple(capfd.readouterr()) == ("key ***\n", "key ***\n")


def test_a_value_given_in_place_of_a_reference_is_not_repeated(execute, tmp_path):
    def function(key: Secret): ...

    with pytest.raises(InputError, match="key: expected a reference"):
        execute(function, {"key": "hunter2"})
    assert "hunter2" not in json.loads((tmp_path / "executor_error.json").read_text())["errorMessage"]


def test_the_test_helper_chains_components(tmp_path):
    @component
    async def write(words: list[str], table: Output[Dataset], count: dsl.OutputPath(int)):
        Path(table.path).write_text("\n".join(words))
        Path(count).write_text(str(len(words)))
        table.metadata["first"] = words[0]

    @dsl.component(base_image="python")
    def read(table: dsl.Input[dsl.Dataset]) -> str:
        with open(table.path) as file:
            return table.metadata.get("first", "") + file.read()

    first = testing.run(write, words=["a", "b"], out=tmp_path)
    assert first.outputs == {"count": 2}
    assert testing.run(read, table=first.artifacts["table"]).outputs == {"Output": "aa\nb"}
    assert testing.run(read, table=tmp_path / "table").outputs == {"Output": "a\nb"}
    assert testing.run(locate, table=first.artifacts["table"]).outputs["Output"][0] == str(tmp_path / "table")
    with pytest.raises(InputError, match="Did you mean words"):
        testing.run(write, word=["a"])
    with pytest.raises(InputError, match=r"words\[1\]: expected str"):
        testing.run(write, words=["a", 2])


def test_the_test_helper_takes_no_earlier_output_for_a_new_one_and_no_none_for_a_default(tmp_path, caplog):
    @component
    def write(table: Output[Dataset], text: str | None = "old"):
        if text:
            Path(table.path).write_text(text)

    testing.run(write, out=tmp_path)
    os.utime(tmp_path / "table", (0, 0))
    table = testing.run(write, text="new", out=tmp_path).artifacts["table"]
    assert (table.path, Path(table.path).read_text(), caplog.text) == (str(tmp_path / "table"), "new", "")
    testing.run(write, text="", out=tmp_path)
    assert "was there before, and this run did not write it" in caplog.text
    testing.run(write, text=None)
    assert "cannot tell None from unset" in caplog.text
