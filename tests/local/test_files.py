"""A run's folder, and the files that pass from one task or run to another."""

import asyncio
import errno
import json
import os
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import Mock

import pytest

from headrace import storage
from headrace.errors import NotFoundError, StoreError
from headrace.ir.plan import Container, Slot, Step, Stored
from headrace.local.launcher import Launch
from headrace.local.pod.inputs import SharedInputs, TaskInputs
from headrace.local.resume.earlier import link_tree, opened_run
from headrace.local.run_folder import RUN_FOLDER, OutputFolder, new_folder, rewrite_addresses
from headrace.local.run_record import RunRecord, write_record


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def written(path, text="data"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path).absolute()


def test_a_run_that_cannot_be_published_is_kept_with_true_paths(tmp_path, monkeypatch):
    written(f"out/{RUN_FOLDER.marker}")
    os.mkdir("kept")
    monkeypatch.setattr(storage, "publish_folder", Mock(side_effect=StoreError("no room")))
    output = OutputFolder("out", RUN_FOLDER, overwrite=True)

    def run():
        with output.filling(lambda: new_folder("kept")) as folder:
            written(folder / "tasks/fit/log.txt", f"wrote {folder}/tasks/fit/artifacts/model")
            output.complete = True

    with pytest.raises(StoreError, match=r"no room\. The run is kept in kept-2"):
        run()
    assert (
        Path("kept-2/tasks/fit/log.txt").read_text() == f"wrote {tmp_path}/kept-2/tasks/fit/artifacts/model"
    )


def test_a_moved_run_corrects_the_log_of_a_task_of_any_name_and_no_artifact(tmp_path):
    files = [written(f"tasks/workspace/{name}", "/old/a") for name in ("log.txt", "artifacts/log.txt")]
    rewrite_addresses(tmp_path, {"/old": "/new"})
    assert [file.read_text() for file in files] == ["/new/a", "/old/a"]


def test_without_a_note_last_is_the_newest_run_of_that_pipeline():
    for age, (name, pipeline) in enumerate([("a", "other"), ("b", "main"), ("c", "main")]):
        folder = Path(new_folder(f"headrace-runs/{name}"))
        write_record(RunRecord(pipeline=pipeline, source="", folder="", working_folder=""), folder)
        os.utime(folder / "run.json", (1000 - age,) * 2)
    for run, pipeline, name in [
        ("last", "main", "b"),
        ("last", "", "a"),
        ("headrace-runs/c/index.html", "", "c"),
    ]:
        with opened_run(run, pipeline) as earlier:
            assert earlier.folder.name == name
    with pytest.raises(NotFoundError, match="no run of third"), opened_run("last", "third"):
        pass


def test_reused_files_are_copied_across_disks_and_only_links_to_the_outside_stay_links(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", Mock(side_effect=OSError(errno.EXDEV, "another disk")))
    folder = written("old/artifacts/file").parent
    (folder / "inside").symlink_to(folder / "file")
    (folder / "outside").symlink_to(written("dataset"))
    link_tree(folder, tmp_path / "new", tmp_path / "old")
    found = {path.name: (path.is_symlink(), path.read_text()) for path in Path("new").iterdir()}
    assert found == {"file": (False, "data"), "inside": (False, "data"), "outside": (True, "data")}


def test_an_output_that_links_to_its_input_outlives_the_tasks_copy(tmp_path):
    table = Stored(str(written("run/tasks/a/table")))
    inputs = TaskInputs(SharedInputs(tmp_path / "run", ExitStack()), tmp_path / "scratch")
    (copy,) = asyncio.run(inputs.provide({"table": (table,)}, ()))["table"]
    link = written("run/tasks/b/log.txt").with_name("same")
    link.symlink_to(copy.path)
    assert inputs.without_copies({"path": copy.path}, link.parent) == {"path": table.uri}
    os.remove(copy.path)
    assert link.read_text() == "data"


def test_an_output_at_a_custom_path_is_brought_into_the_run(tmp_path):
    container = Container("stock", (), {}, "", {}, has_hooks=False)
    launch = Launch(Step({}, {"model": Slot("ARTIFACT")}, container), container, {}, tmp_path)
    os.mkdir("artifacts")
    message = {"custom_path": str(written("elsewhere/weights").parent)}
    written("executor_output.json", json.dumps({"artifacts": {"model": {"artifacts": [message]}}}))
    assert launch.collect(0)["model"][0].uri == str(tmp_path / "artifacts/model")
    assert Path("artifacts/model/weights").read_text() == "data"
