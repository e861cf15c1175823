"""Private inputs, volumes, timeouts and logs."""

import os

import pytest
from kfp import dsl, kubernetes

from headrace.compiler.targets import compile_text
from headrace.errors import InputError
from headrace.ir.parse import read_plan
from headrace.local.pod import inputs, volumes
from tests.local.steps import echo

TAMPERING = """
@component
def make(table: Output[Dataset]):
    Path(table.path).write_text("whole")

@component
def tamper(table: Input[Dataset]):
    Path(table.path).write_text("cut")

@component
def read(table: Input[Dataset]) -> str:
    return Path(table.path).read_text()
"""
TAMPERED = "table = make().output\nread(table=table).after(tamper(table=table))"
MOUNTING = """
@component
def copy(folder: str) -> str:
    Path(folder, "out").write_text(Path(folder, "in").read_text())
    return folder
"""


def test_a_task_that_alters_its_input_alters_its_own_copy(project):
    project.define(TAMPERING, TAMPERED)
    assert project.run().value["read"] == "whole"


def test_altering_an_input_too_large_to_copy_fails_and_is_not_resumed_from(project, monkeypatch):
    monkeypatch.setattr(inputs, "MOST_COPIED_BYTES", 1)
    project.define(TAMPERING, TAMPERED)
    assert "its input table was altered while it ran" in str(project.run(fails=True).failures[0].error)
    project.edit("steps.py", 'write_text("cut")', "read_text()")
    assert project.resume().value["read"] == "whole"


def test_an_imported_artifact_keeps_its_uri(project, gcs):
    uri = gcs.put("table", b"rows")
    steps = "@component\ndef see(table: Input[Dataset]) -> str:\n"
    steps += "    return table.uri + Path(table.path).read_text()"
    project.define(steps, f"see(table=dsl.importer('{uri}', dsl.Dataset, reimport=True).output)")
    assert project.run().value["see"] == f"{uri}rows"


def test_a_timeout_ends_the_task_and_its_log_has_what_it_logged(project):
    steps = "@component\ndef slow():\n    import time\n    time.sleep(200)\n"
    steps += "import logging\nlogging.info('loading')\n@component\ndef talk():\n    logging.info('halfway')"
    project.define(
        steps, "kubernetes.set_timeout(slow(), 1)\nkubernetes.empty_dir_mount(talk(), 'shm', '/dev/shm')"
    )
    run = project.run(fails=True)
    assert [str(record.error) for record in run.failures] == ["it ran past its timeout of 1 s"]
    assert "halfway" in (run.folder / "tasks/talk/log.txt").read_text()


@pytest.mark.parametrize("mounts", [True, False])
def test_a_folder_stands_in_for_a_claim(project, monkeypatch, mounts):
    if mounts and not volumes.can_mount():
        pytest.skip("this machine cannot mount")
    monkeypatch.setattr(volumes, "can_mount", lambda: mounts)
    project.write("disk/in", "kept")
    project.define(MOUNTING, "kubernetes.mount_pvc(copy(folder='/a-claim'), 'shared', '/a-claim')")
    with pytest.raises(InputError, match="pass --volume shared=DIR"):
        project.run()
    given = volumes.read_volumes(["shared=disk"])
    assert project.run(volumes=given).value["copy"] == "/a-claim"
    assert (project.folder / "disk/out").read_text() == "kept"
    assert not os.path.exists("/a-claim")
    assert project.resume(volumes=given).ran == {"copy": "it mounts a volume"}


def test_a_nested_pipeline_mounts_the_claim_that_it_is_given():
    @dsl.pipeline
    def inner(claim: str = "default"):
        with dsl.ParallelFor([1]):
            kubernetes.mount_pvc(echo(), claim, "/data")

    @dsl.pipeline
    def outer(other: str, claim: str = "outer"):
        inner(claim=other)
        inner(claim="constant")
        inner()
        inner(claim=echo().output)

    root, folders = read_plan(compile_text(outer), "it").root, ("given", "constant", "default", "outer")
    uses = {place[0]: use for place, *use in volumes.with_known_parameters(root, {"other": "given"})}

    def folder_of(task):
        container, known = uses[task]
        return volumes.claimed(container, {name: name for name in folders}, known)["/data"]

    assert [*map(folder_of, ["inner", "inner-2", "inner-3"])] == ["given/", "constant/", "default/"]
    with pytest.raises(InputError, match="known before the run"):
        folder_of("inner-4")


@pytest.mark.parametrize("flags", [["shared"], ["=."], ["a=.", "a=."], ["a=nowhere"]])
def test_a_bad_volume_is_refused(flags):
    with pytest.raises(InputError, match="--volume"):
        volumes.read_volumes(flags)


def test_an_isolated_task_has_an_empty_folder_and_still_finds_its_source(project):
    project.write("in.txt", "here")
    steps = "@component\ndef see(at: Source) -> str:\n    return f'{os.listdir()} {Path(at).read_text()}'"
    project.define(steps, "see(at='in.txt')")
    assert project.run(isolate=True).value["see"] == "[] here"
    assert "flow.py" in project.resume().value["see"]


def test_what_isolation_hides_or_discards_is_said(project, caplog):
    project.write("in.txt", "here")
    steps = "@component\ndef read(at: str):\n    open(at)\n@component\ndef save():\n    open('out', 'w')"
    project.define(steps, "read(at='in.txt')\nsave()")
    assert "With --isolate" in str(project.run(isolate=True, fails=True).failures[0].error)
    assert "save left out in its working folder" in caplog.text


def test_a_stock_task_that_exits_gets_a_cause(project):
    project.define("", "leave()")
    stock = "@dsl.component(base_image='a')\ndef leave():\n    import sys\n    sys.exit(1)\n"
    project.edit("flow.py", "@dsl.pipeline", f"{stock}@dsl.pipeline")
    assert str(project.run(fails=True).failures[0].error) == "the function called sys.exit(1)"
    assert "outputFile" not in (project.last / "tasks/leave/log.txt").read_text()


def test_a_secret_that_a_child_process_prints_is_not_in_the_log(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "a-token-of-some-length")
    project.define(
        "@component\ndef tell(key: Secret):\n    os.system('echo is $TOKEN')", "tell(key='env:TOKEN')"
    )
    log = (project.run().folder / "tasks/tell/log.txt").read_text()
    assert "is " in log
    assert "a-token" not in log
