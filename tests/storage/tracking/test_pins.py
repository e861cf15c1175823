"""A piece of work sees one version of each input, or fails before it publishes anything."""

import os
import threading
import time
from pathlib import Path

import pytest

from headrace import Source, component, storage, testing
from headrace.errors import ChangedError, InputError
from tests.storage.stores import FAULTY_BUCKETS, on

STORES = ["path", "file-url", "http", "gcs", "moto"]


def read(source):
    with storage.open_stream(source) as stream:
        return stream.read()


@pytest.fixture
def result(tmp_path):
    (tmp_path / "result").write_text("made of the inputs")
    return tmp_path / "result"


@on(STORES)
def test_a_second_opening_must_find_the_same_version(store):
    with pytest.raises(ChangedError), storage.pinned():  # noqa: PT012
        read(store.put("a", b"old"))
        read(store.put("a", b"newer"))


@on(STORES)
@pytest.mark.parametrize("files", [2, 20])
def test_nothing_is_published_after_one_of_several_inputs_changed(store, tmp_path, result, files):
    sources = [store.put(f"in/{number}", b"old") for number in range(files)]
    with pytest.raises(ChangedError, match="in/0 was changed"), storage.pinned():  # noqa: PT012
        for source in storage.list_folder(store.uri("in")) if storage.can_list(sources[0]) else sources:
            read(source)
        store.put("in/0", b"newer")
        storage.publish_file(result, str(tmp_path / "out"), overwrite=False)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "X/0").write_text("newer"),
        lambda folder: (folder / "X/0").unlink(),
        lambda folder: (folder / "X/1").touch(),
        lambda folder: os.utime(folder / "X/0", ns=(1, 1)),
    ],
)
def test_a_folder_that_another_library_reads_is_pinned_whole(tmp_path, change):
    (tmp_path / "in/X").mkdir(parents=True)
    (tmp_path / "in/X/0").write_text("old")
    with (
        storage.pinned(),
        storage.local_copy(str(tmp_path / "in")) as folder,
        storage.scratch(folder) as ours,
    ):
        (folder / ".DS_Store").touch()
        (ours / "part").touch()
    with pytest.raises(ChangedError), storage.pinned(), storage.local_copy(str(tmp_path / "in")) as folder:
        change(folder)


@pytest.mark.parametrize("opened_by", ["storage", "another library"])
@pytest.mark.parametrize("how", ["rename", "link"])
def test_another_file_of_the_same_size_and_time_is_a_change(tmp_path, opened_by, how):
    for version in ("v1", "v2"):
        (tmp_path / version).write_text(version)
        os.utime(tmp_path / version, ns=(1, 1))
        # The file system's clock moves in ticks.
        time.sleep(0.02)
    current = tmp_path / "current"
    current.symlink_to("v1")
    with pytest.raises(ChangedError), storage.pinned():  # noqa: PT012
        (read if opened_by == "storage" else storage.pin_path)(str(current))
        if how == "rename":
            (tmp_path / "v2").replace(tmp_path / "v1")
        else:
            current.unlink()
            current.symlink_to("v2")


def test_a_new_mode_or_hard_link_is_no_change(result):
    with storage.pinned(), storage.local_copy(str(result)):
        read(str(result))
        time.sleep(0.02)
        result.chmod(0o400)
        result.with_name("backup").hardlink_to(result)
        assert read(str(result)) == b"made of the inputs"


def test_a_linked_folder_inside_a_pinned_one_is_pinned_and_a_loop_ends(tmp_path):
    for name in ("in", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "in/X").symlink_to("../elsewhere")
    (tmp_path / "elsewhere/back").symlink_to("../in")
    (tmp_path / "elsewhere/up").symlink_to("..")
    with storage.pinned(), storage.local_copy(str(tmp_path / "in")):
        (tmp_path / "unrelated").touch()
    with pytest.raises(ChangedError), storage.pinned(), storage.local_copy(str(tmp_path / "in")):
        (tmp_path / "elsewhere/0").touch()


@on(FAULTY_BUCKETS)
def test_a_folder_that_is_still_being_uploaded_is_not_handed_out(store):
    store.put("in/X/0", b"1")
    store.inject(action=lambda: store.put("in/X/1", b"2"), match="^GET .*X(/|%2F)0")
    with pytest.raises(ChangedError), storage.local_copy(store.uri("in")):
        pytest.fail("a copy without X/1 was handed out")


@on(FAULTY_BUCKETS)
@pytest.mark.parametrize(("key", "data"), [("X/0", b"newer"), ("X/0", None), ("X/2", b"")])
def test_a_downloaded_folder_is_pinned_whole(store, key, data):
    store.put("in/X/0", b"old")
    store.put("in/X/1", b"old")
    with storage.pinned(), storage.local_copy(store.uri("in"), only=lambda path: path != "unread"):
        for harmless in ("unread", ".DS_Store"):
            store.put(f"in/{harmless}", b"1")
    with pytest.raises(ChangedError), storage.pinned(), storage.local_copy(store.uri("in")):
        store.remove(f"in/{key}") if data is None else store.put(f"in/{key}", data)


def test_the_change_is_blamed_for_what_the_reader_made_of_it(result):
    with pytest.raises(InputError), storage.pinned(), storage.local_copy(str(result)):
        raise InputError("damaged")
    with pytest.raises(ChangedError), storage.pinned(), storage.local_copy(str(result)):  # noqa: PT012
        result.write_text("half")
        raise InputError("damaged")


def test_what_a_worker_thread_opens_is_pinned(result):
    with pytest.raises(ChangedError), storage.pinned():  # noqa: PT012
        worker = threading.Thread(target=read, args=(str(result),))
        worker.start()
        worker.join()
        result.write_text("other")


def test_work_may_replace_its_own_input_and_does_not_fail_once_it_has_published(tmp_path, result):
    own, other = tmp_path / "own", tmp_path / "other"
    own.write_text("old")
    other.write_text("old")
    with storage.pinned():
        read(str(own))
        with storage.pinned(), storage.local_copy(str(own)):
            read(str(other))
            storage.publish_file(result, str(own), overwrite=True)
            other.write_text("too late to matter")
    assert own.read_text() == "made of the inputs"


def test_an_expired_signature_does_not_throw_work_away(http_server, caplog):
    with storage.pinned():
        read(http_server.put("a", b"1"))
        http_server.put("b", b"2")
        read(http_server.sign("b", uses=1))
    assert "has changed since it was read" in caplog.text


@component
def length(data: Source, rewrite: bool = False) -> int:
    """Reads without storage, as a component of one's own may."""
    size = len(Path(data).read_bytes())
    if rewrite:
        Path(data).write_text("other")
    return size


def test_a_pinned_location_holds_a_later_task_to_that_version(result, monkeypatch):
    # A result keeps its folder for as long as the process lasts.
    monkeypatch.delenv("HEADRACE_SCRATCH")
    location = storage.with_pin(str(result))
    assert testing.run(length, data=location).outputs == {"Output": 18}
    for rewrite in (True, False):
        with pytest.raises(ChangedError, match="changed after it was verified"):
            testing.run(length, data=location, rewrite=rewrite)


@on(["path", "gcs"])
def test_a_pinned_folder_may_not_gain_a_file(store):
    store.put("in/a", b"1")
    location = storage.with_pin(store.uri("in"))
    assert storage.hold_pin(location) == store.uri("in")
    store.put("in/b", b"")
    with pytest.raises(ChangedError):
        storage.hold_pin(location)


def test_a_pinned_file_may_not_vanish(result):
    location = storage.with_pin(str(result))
    result.unlink()
    with pytest.raises(ChangedError, match="changed after it was verified"):
        storage.hold_pin(location)


def test_listed_files_that_another_process_read_are_looked_at_again(result):
    with pytest.raises(ChangedError), storage.pinned():  # noqa: PT012
        storage.pin_listed(list(storage.list_folder(str(result.parent))))
        result.write_text("other")
