import pytest
import yaml
from kfp import dsl

from headrace.compiler.targets import compile_text
from headrace.ir.parse import read_plan
from headrace.ir.rules.kubeflow import kubeflow_problems
from tests.compiler.typed_steps import lists, take


def item_types(text):
    components = yaml.safe_load(text)["components"]
    return {
        name.removeprefix("pipelinechannel--lists-"): slot["parameterType"]
        for loop in components.values()
        for name, slot in loop.get("inputDefinitions", {}).get("parameters", {}).items()
        if name.endswith("-loop-item")
    }


@pytest.mark.parametrize(
    ("output", "port", "declared"),
    [
        ("numbers", "n", "NUMBER_INTEGER"),
        ("numbers", "rate", "NUMBER_INTEGER"),
        ("rates", "rate", "NUMBER_DOUBLE"),
        ("words", "text", "STRING"),
        ("flags", "flag", "BOOLEAN"),
        ("trials", "trial", "STRUCT"),
        ("rows", "numbers", "LIST"),
    ],
)
def test_a_loops_item_has_the_type_of_its_lists_items(output, port, declared):
    @dsl.pipeline
    def pipeline():
        with dsl.ParallelFor(lists().outputs[output]) as item:
            take(**{port: item})

    text = compile_text(pipeline)
    assert item_types(text) == {f"{output}-loop-item": declared}
    assert kubeflow_problems(read_plan(text, "it")) == []


def test_members_and_inner_loops_keep_their_types():
    @dsl.pipeline
    def pipeline():
        with (
            dsl.ParallelFor(lists().outputs["trials"]) as trial,
            dsl.If(trial.depth > 9),
            dsl.ParallelFor(trial.sizes) as size,
        ):
            take(n=size, text=trial.name)

    text = compile_text(pipeline)
    assert item_types(text)["trials-loop-item-subvar-sizes-loop-item"] == "NUMBER_INTEGER"
    loop = yaml.safe_load(text)["components"]["comp-for-loop-1"]
    condition = loop["dag"]["tasks"]["condition-2"]["triggerPolicy"]["condition"]
    assert condition.endswith("-subvar-depth']) > 9"), "as text, 10 would be less than 9"
    assert kubeflow_problems(read_plan(text, "it")) == []


def test_a_field_called_name_is_that_field():
    @dsl.pipeline
    def pipeline(rows: list[dict]):
        with dsl.ParallelFor(lists().outputs["trials"]) as trial:
            take(text=trial.name)
        with dsl.ParallelFor(rows) as row:
            take(text=row.value)

    first, second = (
        task.step.body.tasks[0]
        for task in read_plan(compile_text(pipeline), "it").root.body.tasks
        if task.loop
    )
    assert {first.wires["text"].selector, second.wires["text"].selector} == {"name", "value"}


def test_a_typed_list_is_still_found_inside_an_f_string():
    @dsl.pipeline
    def pipeline():
        take(text=f"sizes: {lists().outputs['numbers']}")

    inputs = yaml.safe_load(compile_text(pipeline))["root"]["dag"]["tasks"]["take"]["inputs"]["parameters"]
    assert set(inputs) == {"text", "pipelinechannel--lists-numbers"}


def test_a_loops_item_reaches_a_source_as_its_uri():
    @dsl.pipeline
    def pipeline(uris: list[str]):
        with dsl.ParallelFor(uris) as uri:
            take(source=uri)

    task = yaml.safe_load(compile_text(pipeline))["components"]["comp-for-loop-1"]["dag"]["tasks"]["take"]
    assert list(task["inputs"]["parameters"]) == ["source_uri"]
