from kfp import dsl

from headrace.compiler.targets import compile_text, for_target
from headrace.ir.parse import read_plan
from headrace.ir.plan import Dag
from headrace.local.records import Options
from headrace.local.run import run_plan
from tests.local import steps
from tests.support.commands import ROOT


@dsl.pipeline
def grid(trials: list[dict]) -> str:
    with dsl.ParallelFor(trials) as trial, dsl.ParallelFor(trial.words, parallelism=1) as word:
        written = steps.write(text=word)
    return steps.join(tables=dsl.Collected(written.output)).output


def loops(step):
    for task in step.body.tasks if isinstance(step.body, Dag) else ():
        if task.loop:
            yield task
        yield from loops(task.step)


def test_no_loop_picks_a_member_itself_on_kubeflow_and_the_result_is_the_same(tmp_path):
    text = for_target(compile_text(grid), "it", "kubeflow")
    assert for_target(text, "it", "kubeflow") == text
    before, after = read_plan(compile_text(grid), "it"), read_plan(text, "it")
    assert any(wire.selector for loop in loops(before.root) for wire in loop.wires.values())
    assert not any(wire.selector for loop in loops(after.root) for wire in loop.wires.values())
    assert [loop.loop for loop in loops(after.root)] == [loop.loop for loop in loops(before.root)]

    trials = [{"words": ["a", "bb"]}, {"words": ["c"]}]
    run = run_plan(after, {"trials": trials}, tmp_path / "run", Options("", (str(ROOT),), 2))
    assert run.outputs == {"Output": "a:1|bb:2|c:1"}
