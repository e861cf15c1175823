"""What a resumed run does reuse, and what its folder holds."""

import json
import shutil
from pathlib import Path

import pytest

from headrace.errors import InputError
from headrace.local.records import Record
from headrace.local.resume import versions
from headrace.local.resume.earlier import opened_run

STEPS = """
LINE = "a,b"

@component
def clean(table: Output[Dataset]):
    Path(table.path).write_text(LINE)

@component
def fit(table: Input[Dataset], depth: int) -> int:
    return len(Path(table.path).read_text()) * depth

@component
def pick(scores: list[int]) -> int:
    return max(scores)
"""
FLOW = """
table = clean().output
with dsl.ParallelFor([1, 2]) as depth:
    score = fit(table=table, depth=depth)
pick(scores=dsl.Collected(score.output))
"""


@pytest.fixture
def search(project):
    project.define(STEPS, FLOW)
    return project


def test_rerun_names_a_task_or_a_nested_pipeline_with_or_without_rounds():
    record = Record("inner/fit[1][12]", (), 0)
    assert all(map(record.is_named_by, ["inner", "inner[1]", "inner/fit", "inner/fit[1][12]"]))
    assert not any(map(record.is_named_by, ["inn", "fit", "inner[0]", "inner/fit[1][1]"]))


def test_only_what_an_edit_touches_runs_again(search, caplog):
    search.edit("steps.py", "max(", "mux(")
    search.run(fails=True)
    search.edit("steps.py", "mux(", "max(")
    run = search.resume()
    assert (run.ran, run.value["pick"]) == ({"pick": "it did not succeed before"}, 6)

    search.edit("steps.py", "LINE = ", "def unused(): ...\n# The header.\nLINE  =  ")
    assert search.resume().ran == {}

    search.edit("steps.py", '"a,b"', '"a," + "b"')
    assert search.resume().ran == {"clean": "LINE in steps.py changed"}

    search.edit("flow.py", "[1, 2]", "[5, 2, 1]")
    run = search.resume()
    assert (set(run.ran), run.value["pick"], run.value["fit[2]"]) == ({"fit[0]", "pick"}, 15, 3)

    assert search.resume(rerun=("fit[1]", "fit[7]")).ran == {"fit[1]": "--rerun names it"}
    assert ("--rerun fit[1]" in caplog.text, "--rerun fit[7] had no effect" in caplog.text) == (False, True)
    assert set(search.resume(rerun=("fit",)).ran) == {"fit[0]", "fit[1]", "fit[2]"}
    with pytest.raises(InputError, match=r"no task pik\. Did you mean pick"):
        search.resume(rerun=("pik",))
    assert len(search.run().ran) == 5


def test_a_failed_resume_keeps_the_results_that_it_did_not_reach(search):
    search.run()
    for old, new in (("write_text", "write_txt"), ("write_txt", "write_tex")):
        search.edit("steps.py", old, new)
        search.resume(fails=True)
    search.edit("steps.py", "write_tex", "write_text")
    assert search.resume().ran == {"clean": "it did not succeed before"}


def test_a_round_that_moved_names_only_what_else_changed(search):
    search.run()
    search.edit("flow.py", "[1, 2]", "[2, 1]")
    search.edit("steps.py", "* depth", "+ depth")
    assert search.resume().ran["fit[0]"] == "fit in steps.py changed"


def test_its_own_scratch_files_and_a_new_file_in_the_project_do_not_count(project):
    steps = """
    @component
    def step():
        import importlib.metadata, inspect, tempfile
        importlib.metadata.version("headrace"), inspect.getsource(step.python_func)
        Path("draft").write_text("a"), Path("draft").replace("notes").read_text()
        os.fchmod(os.open("cache.lock", os.O_RDWR | os.O_CREAT), 0o644)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "a").write_text("a"), os.listdir(folder)
    """
    project.define(steps, "step()")
    project.run()
    project.write("README", "")
    project.edit("steps.py", "@component", "def unused(): ...\n@component")
    assert project.resume().ran == {}


def test_the_new_folder_stands_alone_and_nothing_is_read_or_copied(search, monkeypatch):
    old = search.run().folder
    monkeypatch.setattr(versions, "_hash", lambda file: pytest.fail(f"{file} was read"))
    new = search.resume().folder
    table = "tasks/clean/artifacts/table"
    assert (new / table).samefile(old / table)
    shutil.rmtree(old)
    assert not any(f"{old}/" in file.read_text() for file in new.rglob("*") if file.is_file())
    given = json.loads((new / "tasks/fit.0/task.json").read_text())["inputs"]["artifacts"]["table"][0]
    assert Path(given["uri"]).read_text() == "a,b"
    assert search.resume().ran == {}


def test_a_run_that_was_copied_elsewhere_can_be_resumed(search, tmp_path):
    shutil.copytree(search.run().folder, tmp_path / "copy", copy_function=shutil.copy)
    shutil.rmtree(search.last)
    assert search.run(resume=tmp_path / "copy").ran == {}


def test_rounds_with_equal_items_keep_their_own_results(project):
    steps = "@component\ndef draw(n: int) -> str:\n    return os.urandom(8).hex()"
    project.define(steps, "with dsl.ParallelFor([1, 1]) as n:\n    draw(n=n)")
    first = project.run().value
    project.edit("flow.py", "[1, 1]", "[1, 1, 1]")
    again = project.resume().value
    assert len(set(again.values())) == 3
    assert set(first.values()) < set(again.values())


def test_a_shipped_step_is_reused_until_its_data_changes_and_what_waits_for_it_stays(project):
    project.write("data/a.csv", "x\n1\n")
    steps = "@component\ndef report(): ..."
    project.define(
        steps, "from headrace.components import record_manifest\nreport().after(record_manifest('data'))"
    )
    project.edit("flow.py", "('data')", "(dataset='data')")
    project.run()
    assert project.resume().ran == {}
    project.write("data/a.csv", "x\n2\n")
    assert list(project.resume().ran) == ["record-manifest"]


def test_the_first_version_of_a_record_is_still_read():
    with opened_run(str(Path(__file__).with_name("run-v1"))) as earlier:
        task = earlier.tasks["clean"].record
    assert (earlier.record.pipeline, task.state, list(task.contents)) == (
        "churn-search",
        "succeeded",
        ["table"],
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "does not exist"),
        ({"notes.txt": ""}, "is not a run's folder"),
        ({".headrace-run": ""}, "was made by Headrace 0.1.0"),
        ({"run.json": "{"}, "run.json"),
        ({"run.json": '{"format_version": 2}'}, "version 2"),
    ],
)
def test_what_cannot_be_resumed_is_named(project, files, message):
    for name, text in files.items():
        project.write(f"old/{name}", text)
    with pytest.raises(InputError, match=message), opened_run("old"):
        pass
