import yaml
from kfp import dsl

from headrace import component
from headrace.compiler.targets import compile_text, for_target
from tests.local import steps


@component
def notify(status: dsl.PipelineTaskFinalStatus): ...


def uncached(pipeline, target):
    spec = yaml.safe_load(for_target(compile_text(pipeline), "it", target))
    return sorted(
        name
        for group in (spec["root"], *spec["components"].values())
        for name, task in group.get("dag", {}).get("tasks", {}).items()
        if "executorLabel" in spec["components"][task["componentRef"]["name"]]
        and not task["cachingOptions"].get("enableCache")
    )


def test_the_last_tasks_of_a_branch_that_is_chosen_from_really_run_on_kubeflow():
    @dsl.pipeline
    def pipeline(n: int):
        with dsl.If(n > 1):
            first = steps.write(text=steps.echo().output)
        with dsl.Else():
            second = steps.write(text="b")
            with dsl.ParallelFor([1]) as item:
                steps.add(a=item)
        steps.read(table=dsl.OneOf(first.output, second.output))
        with dsl.If(n > 2):
            steps.facts(size=n)

    assert uncached(pipeline, "kubeflow") == ["add", "read", "write", "write-2"]
    assert uncached(pipeline, "vertex") == ["read"]


def test_so_do_those_of_a_block_whose_status_is_asked_for():
    @dsl.pipeline
    def pipeline():
        with dsl.ExitHandler(notify()):
            steps.add(a=steps.facts(size=1).outputs["size"])

    assert uncached(pipeline, "kubeflow") == ["add"]


def test_so_do_those_of_an_earlier_loop_in_that_block():
    @dsl.pipeline
    def pipeline():
        with dsl.ExitHandler(notify()):
            with dsl.ParallelFor([1]) as item:
                inner = steps.add(a=steps.facts(size=item).outputs["size"])
            steps.echo().after(inner)

    assert uncached(pipeline, "kubeflow") == ["add", "echo"]
