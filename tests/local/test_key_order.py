"""A dict reaches a task sorted by key, as Go's protojson writes it on Kubeflow."""

import json

from kfp import dsl

from headrace import component, testing
from headrace.compiler.targets import compile_text

WRITTEN = {"z": 1, "é": 2, "a": [{"y": 1, "x": 2, "w": 3}], "2": 4, "Z": 5, "10": 6}
SORTED = '{"10": 6, "2": 4, "Z": 5, "a": [{"w": 3, "x": 2, "y": 1}], "z": 1, "\\u00e9": 2}'


@component
def show(rules: dict = WRITTEN) -> str:
    return json.dumps(rules)


@component
def make() -> dict:
    return WRITTEN


@dsl.pipeline
def routes(given: dict, default: dict = WRITTEN, listed: list = [WRITTEN]):  # noqa: B006
    for rules in (WRITTEN, given, default, make().output):
        show(rules=rules)
    show()
    with dsl.ParallelFor(listed) as item:
        show(rules=item)


@dsl.component(base_image="python:3.11")
def stock(rules: dict) -> str:
    import json

    return json.dumps(rules)


def test_every_route_gives_the_same_order():
    replace = {show: show.python_func, make: make.python_func}
    tasks = testing.run_pipeline(routes, replace=replace, given=WRITTEN).tasks
    assert [task.outputs["Output"] for name, task in tasks.items() if name != "make"] == [SORTED] * 6


def test_a_stock_component_gets_that_order_from_the_runner(run):
    assert run(stock, rules=json.dumps(WRITTEN)).outputs == {"Output": SORTED}


def test_a_component_under_test_gets_and_gives_that_order():
    assert testing.run(show, rules=WRITTEN).outputs == testing.run(show).outputs == {"Output": SORTED}
    assert json.dumps(testing.run(make).outputs["Output"]) == SORTED


def test_the_comment_that_opens_the_yaml_has_that_order():
    shown = str(json.loads(SORTED, parse_int=float))
    text = compile_text(routes)
    assert f"default: dict [Default: {shown}]\n" in text
    assert f"listed: list [Default: [{shown}]]\n" in text


def test_a_changed_value_inside_a_dict_runs_the_task_again(project):
    project.define("@component\ndef use(rules: dict): pass", f"use(rules={WRITTEN})")
    project.run()
    project.edit("flow.py", "'z': 1", "'z': 7")
    assert project.resume().ran == {"use": "parameter rules changed"}
