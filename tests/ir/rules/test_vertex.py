from kfp import dsl

from headrace.compiler.targets import compile_text
from headrace.ir.parse import read_plan
from headrace.ir.rules.vertex import vertex_problems
from tests.local import steps


def test_a_task_has_at_most_a_hundred_artifacts():
    @dsl.pipeline
    def pipeline(texts: list[str]):
        with dsl.ParallelFor(texts) as text, dsl.ParallelFor([1, 2]):
            written = steps.write(text=text)
        steps.join(tables=dsl.Collected(written.output))

    plan = read_plan(compile_text(pipeline), "it")
    assert vertex_problems(plan) == vertex_problems(plan, {"texts": ["a"] * 50}) == []
    (problem,) = vertex_problems(plan, {"texts": ["a"] * 51})
    assert problem.certain
    assert problem.message.startswith("join would have 102 input and output artifacts")
