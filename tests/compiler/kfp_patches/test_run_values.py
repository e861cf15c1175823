import pytest
import yaml
from kfp import dsl, kubernetes
from kfp.dsl.pipeline_channel import ConditionOperation

from headrace import cli
from headrace.compiler.targets import compile_text, defining_pipelines
from headrace.errors import DefinitionError
from tests.compiler.typed_steps import Trial, lists, take
from tests.support.commands import headrace


def compiled(body):
    with defining_pipelines():

        @dsl.pipeline
        def pipeline(n: int, text: str, flag: bool):
            body(n, text, flag)

    return next(yaml.safe_load_all(compile_text(pipeline)))


@pytest.mark.parametrize(
    "body",
    [
        lambda n, text, flag: take() if n > 1 else None,
        lambda n, text, flag: dsl.If(n > 1 and text == "a"),
        lambda n, text, flag: dsl.If(n > 1 or text == "a"),
        lambda n, text, flag: dsl.If(not (n > 1)),
        lambda n, text, flag: dsl.If(1 < n < 5),
        lambda n, text, flag: take(flag=text in ("a", "b")),
        lambda n, text, flag: take(n=max(take().output, 1)),
    ],
)
def test_python_may_not_decide_a_comparison(body):
    line = body.__code__.co_firstlineno
    with pytest.raises(DefinitionError, match=rf"test_run_values.py, line {line}\).*with dsl.If"):
        compiled(body)
    assert "__bool__" not in vars(ConditionOperation)


@pytest.mark.parametrize(
    "body",
    [
        lambda n, text, flag: [take() for _ in range(2) if flag],
        lambda n, text, flag: take(text=text or "default"),
        lambda n, text, flag: take(flag=not flag),
    ],
)
def test_python_testing_a_bare_value_is_warned_of_once(body, caplog):
    compiled(body)
    (warning,) = caplog.messages
    assert f"line {body.__code__.co_firstlineno})" in warning
    assert "with dsl.If(value == True)" in warning


def test_kfps_own_control_flow_is_not_warned_of(caplog):
    def body(n, text, flag):
        with dsl.If(n > 1):
            first = take(text=f"{text}-{n}").set_memory_limit(text)
        with dsl.Elif(text == "a"):
            second = kubernetes.use_secret_as_env(take(n=n), text, {"key": "KEY"})
        with dsl.Else():
            third = take(flag=flag)
        with dsl.ParallelFor(lists().outputs["trials"]) as trial, dsl.If(trial.depth > n):
            inner = take(n=trial.depth, source=text)
        take(n=dsl.OneOf(first.output, second.output, third.output), numbers=dsl.Collected(inner.output))

    assert len(compiled(body)["root"]["dag"]["tasks"]) == 4
    assert caplog.messages == []


def test_the_command_line_watches_a_users_file(tmp_path, capsys):
    source = "from kfp import dsl\n@dsl.pipeline\ndef main(n: int):\n    if n > 1:\n        pass\n"
    (tmp_path / "branching.py").write_text(source)
    assert cli._run(["compile", f"{tmp_path}/branching.py:main", "--out", str(tmp_path)]) == 2
    assert "`if n > 1:`" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda n, text, flag: take(numbers=[1, n]), r"numbers\[1\]: .* as text, not as int"),
        (lambda n, text, flag: take(trial=Trial("a", n, [])), r'trial\["depth"\]: .* not as int'),
        (lambda n, text, flag: take(trial=Trial("a", 1, lists().outputs["numbers"])), r"not as list\[int\]"),
        (lambda n, text, flag: take(trial={"name": text, "depth": "deep"}), "expected int"),
        (lambda n, text, flag: take(n=f"{n}0"), "n: .* as text, not as int"),
        (lambda n, text, flag: take(loose={text: 1}), "cannot be a key"),
    ],
)
def test_a_run_value_that_would_arrive_wrong_inside_a_container_is_refused(body, message):
    with pytest.raises(DefinitionError, match=message):
        compiled(body)


def test_text_may_go_inside_a_container(caplog):
    spec = compiled(
        lambda n, text, flag: take(trial=Trial(text, 1, [2], text), loose={"{{a}}": [text, f"{n}"]})
    )
    given = spec["root"]["dag"]["tasks"]["take"]["inputs"]["parameters"]
    text = "{{$.inputs.parameters['pipelinechannel--text']}}"
    assert given["trial"]["runtimeValue"]["constant"] == {
        "name": text,
        "depth": 1,
        "sizes": [2],
        "order": text,
    }
    assert caplog.messages == []


def test_another_type_inside_an_untyped_container_is_warned_of(caplog):
    compiled(lambda n, text, flag: take(loose={"shuffle": flag}))
    (warning,) = caplog.messages
    assert warning.startswith('loose["shuffle"]: flag arrives here as text')


def test_the_command_names_the_line_of_an_if_once(tmp_path):
    flow = "from kfp import dsl\n@dsl.pipeline\ndef main(n: int):\n    if n > 1:\n        pass\n"
    (tmp_path / "flow.py").write_text(flow)
    assert headrace("run", f"{tmp_path}/flow.py:main", code=2).stderr.count("line 4") == 1
