"""`headrace.testing.run_pipeline`."""

import asyncio
import functools
from pathlib import Path
from unittest.mock import Mock

import pytest
from kfp import dsl

from headrace import component, testing
from headrace.errors import HeadraceError, InputError
from tests.local import steps


@dsl.pipeline
def summing(numbers: list[int], extra: int = 1) -> int:
    with dsl.ParallelFor(numbers) as number:
        added = steps.add(a=number, b=extra)
    return steps.total(numbers=dsl.Collected(added.output)).output


@dsl.pipeline
def writing(text: str) -> dsl.Dataset:
    return steps.write(text=text).output


@dsl.pipeline
def reading(table: dsl.Dataset) -> str:
    return steps.read(table=table).output


def test_it_gives_the_outputs_of_the_pipeline_and_of_each_task_also_inside_a_notebooks_loop():
    async def cell():
        return testing.run_pipeline(summing, numbers=[1, 2], extra=10)

    result = asyncio.run(cell())
    assert (result.outputs, result.tasks["add[1]"].outputs) == ({"Output": 23}, {"Output": 12})
    assert "3 tasks succeeded" in result.page.read_text()


def test_a_replacement_gets_the_arguments_that_it_names():
    seen = []
    result = testing.run_pipeline(
        summing, replace={steps.add: lambda a: seen.append(a) or 100}, numbers=[1, 2]
    )
    assert (result.outputs, sorted(seen)) == ({"Output": 200}, [1, 2])


@functools.wraps(steps.add.python_func, assigned=("__name__", "__qualname__", "__annotations__"))
def _doubled(**arguments):
    return 2 * steps.add.python_func(**arguments)


doubled = component(_doubled)


def test_a_wrapped_component_is_replaced_under_its_own_name():
    @dsl.pipeline
    def main() -> int:
        return doubled(a=1, b=2).output

    assert testing.run_pipeline(main, replace={doubled: lambda: 7}).outputs == {"Output": 7}


def test_of_two_stock_components_with_one_name_only_the_given_one_is_replaced():
    @dsl.component(base_image="python")
    def score() -> int:
        return 1

    first = score

    @dsl.component(base_image="python")
    def score() -> int:
        return 2

    @dsl.pipeline
    def main():
        first()
        score()

    tasks = testing.run_pipeline(main, replace={first: lambda: 10, score: lambda: 20}).tasks
    assert (tasks["score"].outputs, tasks["score-2"].outputs) == ({"Output": 10}, {"Output": 20})


def test_a_mock_can_be_a_replacement():
    add = Mock(return_value=7)
    assert testing.run_pipeline(summing, replace={steps.add: add}, numbers=[5]).outputs == {"Output": 7}
    add.assert_called_once_with(a=5, b=1)


def test_an_artifact_goes_from_a_replacement_into_another_run(tmp_path):
    def fake(table):
        Path(table.path).write_text("fake")

    table = testing.run_pipeline(writing, {steps.write: fake}, text="real", out=tmp_path / "a").artifacts[
        "Output"
    ]
    assert Path(table.path).is_relative_to(tmp_path / "a")
    assert testing.run_pipeline(reading, table=table).outputs == {"Output": "fake"}


@pytest.mark.parametrize(
    ("replace", "given", "error", "message"),
    [
        ({steps.add: lambda: "text"}, {}, HeadraceError, r"add\[0\] failed: .*expected int"),
        ({steps.add: lambda: 1 // 0}, {}, HeadraceError, r"add\[0\] failed: ZeroDivisionError"),
        ({steps.echo: lambda: ""}, {}, InputError, "no task of summing runs it"),
        ({"add": lambda: 1}, {}, InputError, "components themselves, not names"),
        ({steps.add: 3}, {}, InputError, "is not a function"),
        ({}, {"extra": "many"}, InputError, "extra"),
        ({}, {"exra": 1}, InputError, "Did you mean extra"),
    ],
)
def test_a_mistake_raises(replace, given, error, message):
    with pytest.raises(error, match=message):
        testing.run_pipeline(summing, replace, numbers=[1], **given)


def test_a_failed_task_raises_with_its_code_and_log():
    with pytest.raises(HeadraceError, match="fail failed: KeyError") as raised:
        testing.run_pipeline(steps.fail, how="raise")
    assert raised.value.exit_code == 4
    assert "Traceback" in raised.value.__notes__[0]


@pytest.mark.parametrize("value", [1.10, 7, True])
def test_a_parameter_of_text_refuses_other_values_as_kubeflow_does(value):
    with pytest.raises(InputError, match="text: expected str, got"):
        testing.run_pipeline(writing, text=value)
