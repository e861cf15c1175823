"""Loops that kfp alone compiles wrongly, or not at all. Kubeflow's driver gave the same values."""

import json
from contextlib import nullcontext

import pytest
from kfp import dsl

from headrace import cli
from headrace.compiler.targets import compile_text, defining_pipelines, for_target
from headrace.errors import DefinitionError
from headrace.ir.parse import read_plan
from headrace.ir.rules.kubeflow import kubeflow_problems
from tests.compiler.typed_steps import take
from tests.local.steps import echo, letters

ROWS = [{"tag": "x", "size": 10, "parts": ["p"]}, {"tag": "y", "size": 2, "parts": ["q"]}]


def text_in_exit_handler(items: list = ["A"]):  # noqa: B006
    with dsl.ExitHandler(echo(text="bye")), dsl.ParallelFor(items) as item:
        echo(text=f"item: {item}")


def unused_item(items: list = ["A"], go: int = 1):  # noqa: B006
    with dsl.If(go == 1), dsl.ParallelFor(items):
        echo(text="once")


def members(go: int = 1):
    with dsl.If(go == 1), dsl.ParallelFor(ROWS) as row, dsl.If(row.size > 9):
        echo(text=row.tag)
        with dsl.ParallelFor(row.parts) as part:
            echo(text=f"{row.tag}/{part}/{row.size}")


def short_name(m: str = "far"):
    with dsl.ParallelFor([1]), dsl.ParallelFor([2]):
        echo(text=m)


def problems(text):
    return [problem.message for problem in kubeflow_problems(read_plan(text, "it"))]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (text_in_exit_handler, ["bye", "item: A"]),
        (unused_item, ["once"]),
        (members, ["x", "x/p/10"]),
        (short_name, ["far"]),
    ],
)
def test_an_item_reaches_each_task_that_uses_it(function, expected, tmp_path):
    with defining_pipelines():
        text = compile_text(dsl.pipeline(function))
    assert problems(text) == []
    (tmp_path / "it.yaml").write_text(text)
    assert cli._run(["run", str(tmp_path / "it.yaml"), "--out", str(tmp_path / "run")]) == 0
    results = (json.loads(file.read_text()) for file in tmp_path.rglob("executor_output.json"))
    assert sorted(result["parameterValues"]["Output"] for result in results) == expected


def test_a_round_that_uses_the_whole_list_keeps_it_on_kubeflow():
    @dsl.pipeline
    def whole(sizes: list[int]):
        with dsl.ParallelFor(sizes) as size:
            take(n=size, numbers=sizes)

    text = for_target(for_target(compile_text(whole), "it", "kubeflow"), "it", "kubeflow")
    (task,) = read_plan(text, "it").root.body.tasks
    (inner,) = task.step.body.tasks
    # The driver removes the input that it loops over.
    kept = inner.wires["numbers"].key
    assert task.loop.items.key != kept
    assert task.wires[task.loop.items.key] == task.wires[kept]
    assert len(task.wires) == 2


def test_what_kfp_alone_wrote_is_refused_with_the_cause():
    found = problems(compile_text(dsl.pipeline(text_in_exit_handler)))
    assert found[0].startswith("exit-handler-1: it asks for items-loop-item, which its group is not given")


def test_a_key_that_kfp_cannot_take_is_named():
    def named():
        with dsl.ParallelFor([{"name": "a"}]):
            echo()

    with pytest.raises(TypeError):
        dsl.pipeline(named)
    with defining_pipelines(), pytest.raises(DefinitionError, match="with the key `name`: rename it"):
        dsl.pipeline(named)


def pairs(xs: list[str] = ["a", "b"]):  # noqa: B006
    with dsl.ParallelFor(xs) as first, dsl.ParallelFor(xs) as second:
        echo(text=f"{first}{second}")


def pairs_apart(xs: list[str] = ["a", "b"], go: int = 1):  # noqa: B006
    with dsl.ParallelFor(xs) as first, dsl.If(go == 1), dsl.ParallelFor(xs) as second:
        echo(text=second)
        with dsl.If(first != second):
            echo(text=f"{first}{second}")


def pairs_of_members(rows: list[dict] = ROWS):
    with dsl.ParallelFor(rows) as first, dsl.ParallelFor(rows) as second:
        echo(text=f"{first.tag}{second.tag}")


def triples_of_an_output():
    xs = letters().output
    with (
        dsl.ParallelFor(xs) as first,
        dsl.ParallelFor(xs) as second,
        dsl.ParallelFor(xs) as third,
        dsl.If(first == "a"),
        dsl.If(second == "b"),
    ):
        echo(text=f"{first}{second}{third}")


@pytest.mark.parametrize("target", [None, "kubeflow"])
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (pairs, ["aa", "ab", "ba", "bb"]),
        (pairs_apart, ["a", "a", "ab", "b", "b", "ba"]),
        (pairs_of_members, ["xx", "xy", "yx", "yy"]),
        (triples_of_an_output, ["aba", "abb"]),
    ],
)
def test_nested_loops_over_one_list_each_have_their_item(function, expected, target, tmp_path):
    with defining_pipelines():
        text = for_target(compile_text(dsl.pipeline(function)), "it", target)
    assert problems(text) == []
    (tmp_path / "it.yaml").write_text(text)
    assert cli._run(["run", str(tmp_path / "it.yaml"), "--out", str(tmp_path / "run")]) == 0
    results = (
        json.loads(file.read_text()) for file in tmp_path.glob("run/tasks/*echo*/**/executor_output.json")
    )
    assert sorted(result["parameterValues"]["Output"] for result in results) == expected


@pytest.mark.parametrize("command", ["run", "compile --target kubeflow", "compile --target vertex"])
@pytest.mark.parametrize("between", [nullcontext, lambda: dsl.If(echo().output == "go")])
def test_such_loops_from_kfp_alone_are_refused(command, between, tmp_path, capsys):
    @dsl.pipeline
    def stock(xs: list[str] = ["a"]):  # noqa: B006
        with dsl.ParallelFor(xs) as first, between(), dsl.ParallelFor(xs):
            echo(text=first)

    (tmp_path / "it.yaml").write_text(compile_text(stock))
    assert cli._run([*command.split(), str(tmp_path / "it.yaml"), "--out", str(tmp_path / "out")]) == 2
    assert capsys.readouterr().err.count("kfp gives one name") == 1


def test_a_nested_pipeline_may_loop_over_a_list_of_the_same_name():
    @dsl.pipeline
    def inner(xs: list[str]):
        with dsl.ParallelFor(xs) as x:
            echo(text=x)

    @dsl.pipeline
    def outer(xs: list[str]):
        with dsl.ParallelFor(xs):
            inner(xs=xs)

    assert problems(compile_text(outer)) == []
