"""Each case is what Kubeflow's compiler and driver did with such a pipeline, at commit 7b70c7b."""

import pytest
from kfp import dsl

from tests.compiler.kubeflow.test_group_states import notify
from tests.compiler.typed_steps import take
from tests.ir.rules.test_kubeflow import problems


def always(*earlier, **inputs):
    return take(**inputs).after(*earlier).ignore_upstream_failure()


def after_one():
    always(take())


def takes_an_output():
    always(n=take().output)


def after_two():
    always(take(), take())


def after_a_chain():
    always(take().after(take()))


def after_a_task_that_imports():
    always(take(data=dsl.importer("s3://b/k", dsl.Dataset).output))


def two_after_one():
    first = take()
    always(first)
    always(first)


def after_a_loop():
    with dsl.ParallelFor([1]) as n:
        inner = take(n=n)
    always(inner)


def after_an_importer():
    always(dsl.importer("s3://b/k", dsl.Dataset))


def after_nothing():
    take()
    always()


def after_another():
    always(always(take()))


def followed():
    take().after(always(take()))


@dsl.pipeline
def guarded():
    after_one()


def followed_outside_its_pipeline():
    take().after(guarded())


def inside_a_loop():
    with dsl.ParallelFor([1, 2]) as n:
        always(take(n=n))


def alone_inside_a_condition(go: int):
    first = take()
    with dsl.If(go == 1):
        always(first)


def exit_handler():
    with dsl.ExitHandler(take()):
        take().after(take())
        with dsl.ParallelFor([1]) as n:
            take(n=n)


def exit_handler_after_a_task():
    first = take()
    with dsl.ExitHandler(take()):
        take().after(first)


NEVER = "Kubeflow never runs a task that ignores upstream failures"
CASES = [
    (after_one, None),
    (takes_an_output, "warned: take-2: Kubeflow does not give n its default after an upstream failure"),
    (after_two, "refused: take-3: Kubeflow runs this task once after each of take"),
    (after_a_chain, "warned: take-3: Kubeflow does not run this task if take-2 fails"),
    (after_a_task_that_imports, None),
    (two_after_one, "refused: take-2: Kubeflow never runs this task. Of the tasks that ignore the failure"),
    (after_a_loop, f"refused: take-2: {NEVER} if it follows a loop"),
    (after_an_importer, f"refused: take: {NEVER} if it follows a loop, an importer"),
    (after_nothing, f"refused: take-2: {NEVER} unless it follows a task of its own block"),
    (after_another, f"refused: take-3: {NEVER} if it follows a loop, an importer or another such task"),
    (followed, "refused: take-3: Kubeflow lets no task follow one that ignores upstream failures"),
    (followed_outside_its_pipeline, None),
    (inside_a_loop, None),
    (alone_inside_a_condition, f"refused: condition-1/take-2: {NEVER} unless it follows"),
    (exit_handler, None),
    (exit_handler_after_a_task, "warned: take-2: Kubeflow does not run this task if take fails"),
]


@pytest.mark.parametrize(("function", "expected"), CASES)
def test_a_task_that_ignores_failures_is_held_to_what_an_exit_hook_can_do(function, expected):
    found = problems(function)
    assert [line[: len(expected or "")] for line in found] == ([expected] if expected else []), found


@dsl.pipeline
def maybe(n: int):
    with dsl.If(n == 2):
        take()


def status_of_a_skip(n: int):
    with dsl.ExitHandler(notify()), dsl.If(n == 1):
        take()


def status_of_an_earlier_skip(n: int):
    with dsl.ExitHandler(notify()):
        take().after(maybe(n=n))


def status_of_an_elif(n: int):
    with dsl.ExitHandler(notify()):
        with dsl.If(n == 1):
            take()
        with dsl.Elif(n == 2):
            take()


def status_of_an_else(n: int):
    with dsl.ExitHandler(notify()):
        with dsl.If(n == 1):
            take()
        with dsl.Elif(n == 2):
            take()
        with dsl.Else():
            take()


def status_of_a_loop(items: list[int]):
    with dsl.ExitHandler(notify()), dsl.ParallelFor(items) as n:
        take(n=n)


def no_status(n: int):
    with dsl.ExitHandler(take()), dsl.If(n == 1):
        take()


def chosen_from_a_skip(n: int):
    with dsl.If(n > 1):
        first = take()
    with dsl.Else():
        second = take()
        maybe(n=n)
    take(n=dsl.OneOf(first.output, second.output))


@pytest.mark.parametrize(
    ("function", "parameters", "cause"),
    [
        (status_of_a_skip, None, "condition-2 is skipped"),
        (status_of_an_earlier_skip, None, "condition-1 is skipped"),
        (status_of_an_elif, None, "condition-3 is skipped"),
        (status_of_an_else, None, None),
        (status_of_a_loop, {"items": [1]}, None),
        (status_of_a_loop, {"items": []}, "for-loop-2 has no items"),
        (no_status, None, None),
        (chosen_from_a_skip, None, "condition-1 is skipped"),
    ],
)
def test_a_block_that_kubeflow_leaves_running_is_warned_of(function, parameters, cause):
    found = problems(function, parameters)
    expected = [True] if cause else []
    assert [line.startswith("warned") and f"running if {cause}." in line for line in found] == expected, found
