"""Each case is what Kubeflow's compiler, driver and launcher did with such a pipeline, at commit 7b70c7b."""

from typing import Optional

import pytest
import yaml
from kfp import dsl, kubernetes

from headrace import cli
from headrace.compiler.targets import compile_text
from headrace.ir.parse import read_plan
from headrace.ir.placeholders import fill
from headrace.ir.rules.kubeflow import kubeflow_problems
from headrace.ir.rules.vertex import vertex_problems
from tests.compiler.typed_steps import count, lists, take
from tests.local import steps

MaybeInt = Optional[int]  # noqa: UP045 (kfp does not read `int | None`)


def problems(function, parameters=None):
    found = kubeflow_problems(read_plan(compile_text(dsl.pipeline(function)), "it"), parameters)
    return [("refused: " if problem.certain else "warned: ") + problem.message for problem in found]


@dsl.pipeline
def passes_on(n: MaybeInt = None, text: str = ""):
    take(n=n, text=text)


@dsl.pipeline
def passes_artifact(data: Optional[dsl.Dataset] = None):  # noqa: UP045
    count(data=data)


@dsl.pipeline
def each_artifact(parts: list[dsl.Dataset]):
    with dsl.ParallelFor(parts) as part:
        take(data=part)


def bare_list():
    with dsl.ParallelFor(lists().outputs["bare"]) as item:
        take(n=item)


def bare_items_compared():
    with dsl.ParallelFor(lists().outputs["bare"]) as item, dsl.If(item > 9):
        take()


def list_with_gaps():
    with dsl.ParallelFor(lists().outputs["gaps"]) as item:
        take(n=item)


def number_for_boolean():
    with dsl.ParallelFor(lists().outputs["numbers"]) as item:
        take(flag=item)


def given_items(items: list[int]):
    with dsl.ParallelFor(items) as item:
        done = take(n=item)
    take(numbers=dsl.Collected(done.output))


def nothing_collected(items: list[int]):
    with dsl.ParallelFor(items) as item:
        done = take(n=item)
    take().after(done)


def nested_collected():
    with dsl.ParallelFor([1, 2]) as n, dsl.ParallelFor([3]):
        done = take(n=n)
    take(numbers=dsl.Collected(done.output))


def filtered_collected():
    with dsl.ParallelFor([1, 20]) as n, dsl.If(n > 9):
        done = take(n=n)
    take(numbers=dsl.Collected(done.output))


def one_of(n: int):
    with dsl.If(n > 1):
        first = take()
    with dsl.Else():
        second = take()
    take(n=dsl.OneOf(first.output, second.output))


def artifact_loop():
    with dsl.ParallelFor(["a"]) as text:
        written = steps.write(text=text)
    each_artifact(parts=dsl.Collected(written.output))


def optional_to_task(n: MaybeInt = None):
    take(n=n)
    passes_on()


def optional_to_required(n: MaybeInt = None):
    steps.add(a=n)


def optional_to_group(go: int = 1, n: MaybeInt = None):
    with dsl.If(go == 1):
        take(n=n)


def optional_to_pipeline(n: MaybeInt = None):
    passes_on(n=n)


def optional_artifact():
    passes_artifact()


def imported_from_task():
    dsl.importer(steps.echo().output, dsl.Dataset)


def imported_from_text(bucket: str):
    dsl.importer(f"s3://{bucket}/k", dsl.Dataset)


def imported_into_pipeline():
    passes_artifact(data=dsl.importer("s3://b/k", dsl.Dataset).output)


def in_text(text: str):
    take(text=f"{text}!")


def whole(text: str):
    take(text=text)


def list_in_text():
    take(text=f"{lists().outputs['words']}!")


def typed_list_in_text(sizes: list[int]):
    take(text=f"{sizes}!")


def text_into_pipeline(text: str):
    passes_on(text=f"{text}!")


def job_name():
    take(text=dsl.PIPELINE_JOB_NAME_PLACEHOLDER)


def job_name_in_text():
    take(text=f"run-{dsl.PIPELINE_JOB_NAME_PLACEHOLDER}")


@dsl.pipeline
def chooses(n: int) -> int:
    with dsl.If(n > 1):
        first = take()
    with dsl.Else():
        second = take()
    return dsl.OneOf(first.output, second.output)


def choice_collected():
    with dsl.ParallelFor([1, 2]) as n:
        chosen = chooses(n=n)
    take(numbers=dsl.Collected(chosen.output))


def choice_passed_on():
    with dsl.ParallelFor([1, 2]) as n:
        chosen = take(n=chooses(n=n).output)
    take(numbers=dsl.Collected(chosen.output))


def beside_variable(text: str):
    take(text=text).set_env_variable("stage", "dev")


def value_in_variable(stage: str):
    take().set_env_variable("STAGE", f"{stage}")


def job_name_in_variable():
    take().set_env_variable("JOB", dsl.PIPELINE_JOB_NAME_PLACEHOLDER)


def dollars_in_variable():
    take().set_env_variable("PRICE", "$$")


def value_in_label(team: str):
    kubernetes.add_pod_label(take(), "team", f"{team}")


def value_in_items(text: str):
    with dsl.ParallelFor([f"{text}!"]) as item:
        take(text=item)


def secret_by_name(name: str):
    kubernetes.use_secret_as_env(take(), name, {"key": "KEY"})
    kubernetes.use_secret_as_volume(take(), name, "/secret")
    kubernetes.use_config_map_as_env(take(), name, {"key": "KEY"})
    kubernetes.mount_pvc(take(), name, "/data")


def pairs(sizes: list[int]):
    with dsl.ParallelFor(sizes) as first, dsl.ParallelFor(sizes) as second:
        take(n=first)
        take(n=second)


CASES = [
    (pairs, None, "refused: for-loop-1/for-loop-2: kfp gives one name to the items of two nested loops"),
    (choice_collected, None, "refused: take: numbers is collected from a dsl.OneOf"),
    (choice_passed_on, None, None),
    (beside_variable, {"text": "run $(stage)"}, "refused: take: text holds `$(stage)`"),
    (beside_variable, {"text": "run $(OTHER)"}, "warned: take: text holds `$(OTHER)`"),
    (beside_variable, {"text": "echo $(date) $stage"}, None),
    (value_in_variable, None, "refused: take: kfp cannot put stage into the variable STAGE"),
    (job_name_in_variable, None, "refused: take: Kubeflow does not fill in {{$.pipeline_job_name}} in the"),
    (dollars_in_variable, None, "warned: take: the variable PRICE holds `$$`"),
    (value_in_label, None, "refused: take: kfp cannot put team into the setting podMetadata"),
    (value_in_items, None, "refused: for-loop-2: kfp cannot put text into the loop's items"),
    (secret_by_name, None, None),
    (
        bare_list,
        None,
        "refused: for-loop-1/take: Kubeflow's driver refuses text for n, which takes a number. A",
    ),
    (
        bare_items_compared,
        None,
        "warned: for-loop-1/condition-2: Kubeflow compares lists-bare-loop-item with 9",
    ),
    (list_with_gaps, None, "refused: for-loop-1/take: Kubeflow's driver refuses text for n"),
    (number_for_boolean, None, "refused: for-loop-1/take: Kubeflow's driver refuses a number for flag"),
    (given_items, None, None),
    (given_items, {"items": [1, 2.5]}, None),
    (
        given_items,
        {"items": [1, "2"]},
        "refused: for-loop-1: Kubeflow's driver refuses text for items-loop-item",
    ),
    (given_items, {"items": []}, "refused: take-2: numbers is collected from a loop over an empty list"),
    (nothing_collected, {"items": []}, None),
    (nested_collected, None, "warned: take-2: numbers is collected from nested loops"),
    (filtered_collected, None, "warned: take-2: numbers comes from inside a dsl.If"),
    (one_of, None, None),
    (artifact_loop, None, "refused: each-artifact/for-loop-1: Kubeflow cannot loop over artifacts"),
    (optional_to_task, {}, None),
    (optional_to_required, {}, "refused: add: n is unset"),
    (optional_to_group, None, "warned: condition-1: n may be unset"),
    (optional_to_group, {}, "refused: condition-1: n is unset"),
    (optional_to_group, {"n": 0}, None),
    (optional_to_pipeline, {}, "refused: passes-on: n is unset"),
    (optional_artifact, None, "refused: passes-artifact/count: data is unset"),
    (imported_from_task, None, "refused: importer: Kubeflow's importer cannot take its URI from a task"),
    (imported_from_text, None, "refused: importer: Kubeflow's importer cannot take its URI"),
    (imported_into_pipeline, None, "warned: passes-artifact/count: data is imported"),
    (in_text, {"text": "plain é"}, None),
    (in_text, {"text": 'a "b"'}, "refused: take: Kubeflow writes text into text without escaping"),
    (in_text, {"text": "C:\\temp"}, "refused: take: Kubeflow writes text into text without escaping"),
    (whole, {"text": 'a "b"\\'}, None),
    (whole, {"text": "a$$b"}, "warned: take: text holds `$$`"),
    (list_in_text, None, "warned: take: Kubeflow writes lists-words into text"),
    (typed_list_in_text, None, "refused: take: kfp cannot put a typed list or dict inside text"),
    (
        text_into_pipeline,
        None,
        "refused: passes-on: Kubeflow does not fill text into text of a nested pipeline",
    ),
    (job_name, None, None),
    (job_name_in_text, None, "refused: take: Kubeflow does not fill in {{$.pipeline_job_name}}"),
]


@pytest.mark.parametrize(("function", "parameters", "expected"), CASES)
def test_what_kubeflow_does_is_known_beforehand(function, parameters, expected):
    found = problems(function, parameters)
    assert [line[: len(expected or "")] for line in found] == ([expected] if expected else []), found


def test_an_unfilled_variable_is_refused_for_vertex_too():
    (problem,) = vertex_problems(read_plan(compile_text(dsl.pipeline(value_in_variable)), "it"))
    assert problem.certain
    assert problem.message.startswith("take: kfp cannot put stage into the variable STAGE")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1e-5, "0.00001"),
        (1e22, "1" + "0" * 22),
        (100.0, "100"),
        ([1, 1e-5, 1e-7, 2.5], "[1,0.00001,1e-7,2.5]"),
    ],
)
def test_a_local_run_writes_a_value_into_text_as_kubeflow_does(value, text):
    assert fill("{{$.inputs.parameters['x']}}", {"inputs": {"parameterValues": {"x": value}}}, {}) == text


def test_deploying_refuses_such_a_pipeline_and_a_local_run_warns_and_goes_on(tmp_path, capsys):
    @dsl.pipeline
    def untyped(items: list):
        with dsl.ParallelFor(items) as item:
            steps.add(a=item)

    (tmp_path / "it.yaml").write_text(compile_text(untyped))
    file, given = str(tmp_path / "it.yaml"), ["--param", "items=[1]"]
    message = "for-loop-1/add: Kubeflow's driver refuses text for a"
    to_kubeflow = ["--target", "kubeflow", "--image", "registry.example.org/headrace:1"]
    for command, code, said in [
        (["compile", file, *to_kubeflow, "--out", str(tmp_path / "kubeflow")], 2, f"error: {message}"),
        (["submit", file, *to_kubeflow, *given, "--endpoint", "http://127.0.0.1:9", "--dry-run"], 2, message),
        (["compile", file, "--target", "vertex", "--out", str(tmp_path / "vertex")], 0, ""),
        (["run", file, *given, "--out", str(tmp_path / "run")], 0, f"warning: {message}"),
    ]:
        assert cli._run(command) == code
        assert said in capsys.readouterr().err
    assert not (tmp_path / "kubeflow").exists()


def test_a_backslash_in_a_condition_is_warned_of_only_where_kfp_did_not_escape_it():
    def compares(path: str):
        with dsl.If(path == r"C:\new"):
            take(text=path)

    assert problems(compares) == []
    documents = yaml.safe_load(compile_text(dsl.pipeline(compares)))
    policy = documents["root"]["dag"]["tasks"]["condition-1"]["triggerPolicy"]
    policy["condition"] = policy["condition"].replace(r'"C:\\new"', r"'C:\new'")
    (problem,) = kubeflow_problems(read_plan(yaml.safe_dump(documents), "it"))
    assert r"the backslash in 'C:\new' as an escape" in problem.message
