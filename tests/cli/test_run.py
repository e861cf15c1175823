"""`headrace run` and `headrace compile` on a user's own file."""

import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.commands import HEADRACE, ROOT, headrace, params

FLOW = """
from __future__ import annotations
from pathlib import Path
from headrace import Dataset, Output, component

@component
def repeat(source: Path, times: int, table: Output[Dataset]) -> int:
    Path(table.path).write_text(source.read_text() * times)
    table.metadata["loss"] = float("nan")
    return 6 // times
"""
PIPELINE = """
from typing import NamedTuple
from kfp import dsl
from mine import repeat
from tests.local import steps

Out = NamedTuple("Out", share=int, table=dsl.Dataset)

@dsl.pipeline
def main(times: int = 2) -> Out:
    task = repeat(source="in.txt", times=times)
    return Out(task.outputs["Output"], task.outputs["table"])

@dsl.pipeline
def located() -> str:
    return steps.where(table=steps.write(text="here").output).output

@dsl.pipeline
def slow(folder: str):
    steps.echo().after(steps.linger(folder=folder))
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/mine.py").write_text(FLOW)
    (tmp_path / "code/flow.py").write_text(PIPELINE)
    (tmp_path / "in.txt").write_text("ab")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def test_a_run_is_replaced_only_on_request_and_only_by_one_that_succeeded(tmp_path):
    run = ["run", "code/flow.py:main", "--out", "out", "--json"]
    done = headrace(*run)
    table = Path(done.json()["artifacts"]["table"])
    assert (done.json()["share"], table.read_text()) == (3, "abab")
    assert 'warning: table.metadata["loss"]' in done.stderr

    assert "--overwrite" in headrace(*run, code=2).last
    failed = headrace(*run, "--overwrite", *params(times=0), code=4)
    assert failed.last == "error: repeat failed: ZeroDivisionError: integer division or modulo by zero"
    assert table.read_text() == "abab"
    assert len(list(tmp_path.glob("headrace-runs/*/index.html"))) == 1

    (tmp_path / "run.yaml").write_text("times: 3\n")
    assert headrace(*run, "--overwrite", "--params", "run.yaml").json()["artifacts"] == {"table": str(table)}
    assert table.read_text() == "ababab"
    assert "not" in headrace("run", "code/flow.py:main", "--out", "code", "--overwrite", code=2).last


def test_a_returned_path_stays_right_when_a_run_replaces_another():
    for _ in range(2):
        result = headrace("run", "code/flow.py:located", "--out", "out", "--overwrite", "--json").json()
        assert Path(result["Output"]).read_text() == "here"


def test_compiled_yaml_runs_and_can_be_kept_in_a_bucket(gcs, monkeypatch):
    assert headrace("compile", "code/flow.py:main", "--image", "mine:1").stdout == "compiled/main.yaml\n"
    monkeypatch.setenv("PYTHONPATH", "code")
    out = gcs.put("runs/other", b"").removesuffix("other") + "1"
    table = headrace("run", "compiled/main.yaml", "--out", out, "--json").json()["artifacts"]["table"]
    assert table == f"{out}/tasks/repeat/artifacts/table"
    assert gcs.get("runs/1/tasks/repeat/artifacts/table") == b"abab"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["code/flow.py:main", "--param", "time=1"], "no parameter time. Did you mean times?"),
        (["code/flow.py"], "code/flow.py:FUNCTION"),
        (["cell-atlass"], "Did you mean cell-atlas?"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, arguments, message):
    assert message in headrace("run", *arguments, code=2).last
    assert not (tmp_path / "headrace-runs").exists()


def test_text_survives_an_ascii_locale(tmp_path):
    (tmp_path / "run.yaml").write_text("text: café", encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = headrace("run", f"{ROOT}/tests/local/steps.py:echo", "--params", "run.yaml", env=ascii_only)
    assert done.stdout == "Output: caf\\xe9\n"


def test_a_fault_in_the_users_file_points_at_its_line(tmp_path):
    (tmp_path / "code/flow.py").write_text(PIPELINE.replace("times=times", "times='x'"))
    assert (
        "code/flow.py, line 11: repeat(): times: expected int"
        in headrace("compile", "code/flow.py:main", code=2).last
    )
    (tmp_path / "code/flow.py").write_text("1 / 0")
    assert "ZeroDivisionError" in headrace("compile", "code/flow.py:main", code=4).last


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_every_child_and_a_terminal_shows_live_status(tmp_path, number):
    screen, terminal = pty.openpty()
    command = [HEADRACE, "run", "code/flow.py:slow", "--out", "out", *params(folder=tmp_path)]
    process = subprocess.Popen(command, stderr=terminal, env={**os.environ, "TERM": "xterm"})
    shown = b""
    while b"running     linger" not in shown or not (tmp_path / "pids").exists():
        shown += os.read(screen, 4096)
    time.sleep(0.1)
    process.send_signal(number)
    assert process.wait() == 128 + number
    os.close(screen)
    os.close(terminal)
    assert (tmp_path / "cleaned").exists()
    assert not any(map(alive, (tmp_path / "pids").read_text().split()))
    assert "Interrupted" in (tmp_path / "out/index.html").read_text()
