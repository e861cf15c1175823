"""The executor as the engine starts it."""

import json
import os
import signal
import subprocess
import sys

import pytest

MODULE = """
import os, sys, time
from headrace import component
from headrace.errors import CheckFailedError

@component
def double(n: int) -> int:
    return 2 * n

def modules() -> list:
    return sorted({name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names)

def fails(how: str):
    print("working")
    if how == "exit":
        sys.exit(7)
    raise CheckFailedError("3 rows are wrong") if how == "check" else KeyError("rows")

def waits():
    try:
        print("ready")
        while True:
            try:
                time.sleep(1)
            except Exception:
                pass
    finally:
        print("cleaned up")

async def awaits():
    import asyncio
    try:
        print("ready")
        await asyncio.sleep(60)
    finally:
        print("cleaned up")
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "steps.py").write_text(MODULE)

    def run(*flags, env=None, **values):
        message = {"inputs": {"parameterValues": values}, "outputs": {"outputFile": "task/output.json"}}
        return subprocess.Popen(
            [sys.executable, "-m", "headrace.executor", "--executor_input", json.dumps(message), *flags],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return run


def finish(process):
    return process.communicate()[0], process.returncode


@pytest.mark.parametrize(
    "flags",
    [
        ["--component", "steps:double", "--protocol=kfp.dsl.executor_main"],
        [
            "--function_to_execute",
            "double",
            "--component_module_path",
            "steps.py",
            "--disable_artifact_previews",
        ],
        ["--function_to_execute=double"],
    ],
)
def test_each_way_of_naming_the_function(start, tmp_path, flags):
    (tmp_path / "kfp_config.ini").write_text("[Components]\ndouble = steps.py\n")
    assert finish(start(*flags, n=2.0)) == ("", 0)
    assert (tmp_path / "task/output.json").read_text() == '{"parameterValues": {"Output": 4}}'


def test_a_task_loads_only_the_standard_library(start, tmp_path):
    assert finish(start("--component", "steps:modules"))[1] == 0
    loaded = json.loads((tmp_path / "task/output.json").read_text())["parameterValues"]["Output"]
    listing = "import sys; print(*{name.partition('.')[0] for name in sys.modules})"
    at_start = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert set(loaded) - set(at_start) == {"headrace", "steps"}


@pytest.mark.parametrize(
    ("target", "values", "code", "cause"),
    [
        ("steps:fails", {"how": "check"}, 1, "3 rows are wrong"),
        ("steps:double", {"n": "a"}, 2, 'n: expected int, got "a"'),
        ("steps:doubel", {}, 2, "steps has no function doubel. Did you mean double?"),
        ("absent:double", {}, 2, "the module absent cannot be imported"),
        ("steps:fails", {"how": "raise"}, 4, "KeyError: 'rows'"),
        ("steps:fails", {"how": "exit"}, 4, "the function called sys.exit(7)"),
    ],
)
def test_a_failure_leaves_its_cause_last_and_in_a_file(start, tmp_path, target, values, code, cause):
    (tmp_path / "task").mkdir()
    (tmp_path / "task/output.json").write_text("from an earlier attempt")
    log, returned = finish(start("--component", target, **values))
    assert returned == code
    assert log.splitlines()[-1].startswith(f"error: {cause}")
    assert ("Traceback" in log) == (code == 4)
    assert os.listdir(tmp_path / "task") == ["executor_error.json"]
    assert json.loads((tmp_path / "task/executor_error.json").read_text())["errorMessage"].startswith(cause)


def test_a_later_attempt_clears_the_earlier_error(start, tmp_path):
    finish(start("--component", "steps:double", n="a"))
    finish(start("--component", "steps:double", n=1))
    assert os.listdir(tmp_path / "task") == ["output.json"]


@pytest.mark.parametrize("function", ["waits", "awaits"])
def test_sigterm_reaches_the_function_so_that_clean_up_runs(start, tmp_path, function):
    process = start("--component", f"steps:{function}")
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGTERM)
    assert finish(process) == ("cleaned up\nerror: stopped by SIGTERM\n", 143)
    assert os.listdir(tmp_path / "task") == ["executor_error.json"]


@pytest.mark.parametrize(("role", "writes"), [("chief", True), ("workerpool0", True), ("workerpool1", False)])
def test_only_the_chief_writes_the_output(start, tmp_path, role, writes):
    cluster = {"CLUSTER_SPEC": json.dumps({"task": {"type": role}})}
    assert finish(start("--component", "steps:double", env=cluster, n=1))[1] == 0
    assert (tmp_path / "task/output.json").exists() == writes


def test_input_that_an_f_string_corrupted_is_explained(start):
    log, code = finish(start("--component", "steps:double", "--executor_input", '{"a": "say "hi""}'))
    assert code == 2
    assert "f-string" in log
