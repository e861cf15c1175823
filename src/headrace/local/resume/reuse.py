"""The task runner that records each task, and reuses one for which nothing has changed."""

import asyncio
import contextlib
import dataclasses
import functools
import os
import time
from pathlib import Path
from typing import Any

from headrace import storage
from headrace.local.files import listing, moved, texts_in
from headrace.local.records import LOG, READS, USES, Options, Request, TaskRunner
from headrace.local.resume.earlier import EarlierRun, EarlierTask, link_tree
from headrace.local.resume.keys import Keys, differences, explained
from headrace.local.resume.observed import read_observed
from headrace.local.resume.versions import MOST_UNDECLARED_FILES, DoubtError, Versions, shown, stamp_of
from headrace.local.run_folder import OUTPUT_FILE, copy_with_addresses
from headrace.local.run_record import Content, Ports, RunRecord, TaskRecord, write_record
from headrace.phrases import first_few


class Reuse:
    """Wraps `inner`. Without an `earlier` run, it only records."""

    def __init__(
        self, inner: TaskRunner, run: RunRecord, options: Options, earlier: EarlierRun | None
    ) -> None:
        self._inner, self._run, self._options = inner, Path(run.folder), options
        self._earlier = earlier.lineage() if earlier else []
        self._versions = Versions(self._run)
        self._keys = Keys(self._run, options, self._versions)
        # A package that was only added, as after a failed import, leaves other tasks' results as they are.
        self._gone = {
            one: sorted(name for name, _ in one.record.distributions.items() - run.distributions.items())
            for one in self._earlier
        }

    async def __call__(self, request: Request) -> dict[str, Any]:
        place = list(request.record.place)
        kept = TaskRecord(
            name=request.record.name, place=place, state="failed", inputs=Ports.of(request.values)
        )
        try:
            try:
                kept.key = await self._keys.of(request)
            except DoubtError as doubt:
                kept.doubt = str(doubt)
            if self._earlier:
                earlier = next((one for one in self._earlier if kept.name in one.tasks), self._earlier[0])
                try:
                    old = self._candidate(earlier, request, kept)
                    reuse = functools.partial(self._reuse, earlier, old, request, kept)
                    # Handing work to a thread takes longer than reusing a task that has no files.
                    has_files = old.record.outputs.artifacts or old.record.reads or old.record.listed
                    return await asyncio.to_thread(reuse) if has_files else reuse()
                except DoubtError as reason:
                    request.record.reason = str(reason)
            started = time.time_ns()
            outputs = await self._inner(dataclasses.replace(request, watched=True))
            await self._complete(request, kept, outputs, started)
            return outputs
        finally:
            for name in (READS, USES):
                (request.folder / name).unlink(missing_ok=True)
            # If the record cannot be written, the only harm is that a resumed run repeats the task.
            with contextlib.suppress(OSError):
                write_record(kept, request.folder)

    async def _complete(
        self, request: Request, kept: TaskRecord, outputs: dict[str, Any], started: int
    ) -> None:
        kept.outputs = Ports.of(outputs)
        try:
            # The keys of later tasks cover these files, even if this task cannot be reused itself.
            if kept.outputs.artifacts:
                await asyncio.to_thread(self._look_at_strays, request, kept)
            if not kept.doubt:
                await self._keys.check_unchanged(request, kept.key)
                if withheld := kept.outputs.withheld:
                    raise DoubtError(f"its output {withheld[0]} holds a secret, so it was not kept")
                await self._look_at_uses(request, kept, started)
        except (DoubtError, OSError) as doubt:
            kept.doubt = str(doubt)
        kept.state = "succeeded"

    def _look_at_strays(self, request: Request, kept: TaskRecord) -> None:
        declared = {Path(artifact.uri) for (artifact,) in kept.outputs.artifacts.values()}
        folder = request.folder / "artifacts"
        kept.strays = {
            path.name: self._versions.content(path) for path in sorted(set(folder.iterdir()) - declared)
        }
        self._versions.strays[folder] = kept.strays

    async def _look_at_uses(self, request: Request, kept: TaskRecord, started: int) -> None:
        """Records what the task read that its key does not cover."""
        given = {text for name in request.locations for text in texts_in(request.values.get(name)) if text}
        given |= {os.path.abspath(text) for text in given} | set(map(storage.display, given))
        others = set(storage.noted_reads(request.folder / READS))
        inputs = {artifact.uri for listed in kept.inputs.artifacts.values() for artifact in listed}
        seen = read_observed(request.folder / USES, {str(self._run), *given, *others, *inputs})
        kept.unpickled, kept.pickled_code = seen.unpickled, self._keys.in_pickles(seen.unpickled, started)
        files = seen.files(self._keys.code_files(request, seen.unpickled))
        if len(files) + len(seen.listed) > MOST_UNDECLARED_FILES:
            raise DoubtError(f"it opened more than {MOST_UNDECLARED_FILES:,} files outside its `Source`s")

        def look() -> None:
            for name, (artifact,) in kept.outputs.artifacts.items():
                if Path(artifact.uri).is_relative_to(request.folder):
                    kept.contents[name] = self._versions.content(Path(artifact.uri))
                else:
                    others.add(artifact.uri)
            outside = (
                at for at in sorted((others | files) - given) if not Path(at).is_relative_to(self._run)
            )
            kept.reads = {at: self._versions.of(at, still_since=started) for at in outside}
            kept.listed = {at: self._versions.of_names(at, still_since=started) for at in sorted(seen.listed)}

        if kept.outputs.artifacts or others or files or seen.listed:
            await asyncio.to_thread(look)

    def _candidate(self, earlier: EarlierRun, request: Request, kept: TaskRecord) -> EarlierTask:
        """Returns the earlier task with the same key, or raises `DoubtError` with the reason to run."""
        if any(map(request.record.is_named_by, self._options.rerun)):
            raise DoubtError("--rerun names it")
        if kept.doubt:
            raise DoubtError(kept.doubt)
        old = _match(earlier, kept)
        if changed := differences(old.record.pickled_code, self._keys.in_pickles(old.record.unpickled)):
            raise DoubtError(f"{explained(changed)}, and it loads a pickle that uses this")
        if request.follows:
            raise DoubtError(f"it comes after {request.follows[0]}, which ran again")
        if gone := self._gone[earlier]:
            raise DoubtError(f"the installation of {first_few(gone, 3)} changed")
        return old

    def _reuse(
        self, earlier: EarlierRun, old: EarlierTask, request: Request, kept: TaskRecord
    ) -> dict[str, Any]:
        """Raises `DoubtError` if what it read or wrote is no longer as it was."""
        was_at = earlier.record.folder
        moves = {was_at: str(self._run), f"{was_at}/tasks/{old.folder.name}": str(request.folder)}
        outputs: dict[str, Any] = moved(old.record.outputs.values(), moves)
        points_back = any(str(self._run) in t.replace(str(request.folder), "") for t in texts_in(outputs))
        if (
            points_back
            and moved(old.record.inputs.values(), {was_at: str(self._run)}) != kept.inputs.values()
        ):
            raise DoubtError("it returns the path of an input that has moved")
        changed = [at for at, version in old.record.reads.items() if self._versions.of(at) != version]
        changed += [at for at, names in old.record.listed.items() if self._versions.of_names(at) != names]
        if changed:
            raise DoubtError(explained([shown(at) for at in changed]))
        artifacts = request.folder / "artifacts"
        paths = {name: Path(outputs[name][0].uri) for name in old.record.contents}
        if lost := [name for name, path in paths.items() if not path.is_relative_to(artifacts)]:
            raise DoubtError(f"its output {lost[0]} is not among its artifacts")
        expected = {paths[name]: content for name, content in old.record.contents.items()}
        expected |= {artifacts / name: content for name, content in old.record.strays.items()}
        try:
            self._take_files(earlier, old, request.folder, expected)
            for name in (LOG, OUTPUT_FILE):
                if (old.folder / name).exists():
                    copy_with_addresses(old.folder / name, request.folder / name, moves)
        except OSError as error:
            raise DoubtError(f"its earlier files cannot be taken over ({error})") from None
        taken = {path: self._versions.assume(path, content.digest) for path, content in expected.items()}
        kept.contents = {name: taken[path] for name, path in paths.items()}
        kept.strays = self._versions.strays[artifacts] = {
            name: taken[artifacts / name] for name in old.record.strays
        }
        kept.state, kept.outputs = "succeeded", Ports.of(outputs)
        kept.reads, kept.listed = old.record.reads, old.record.listed
        kept.unpickled, kept.pickled_code = old.record.unpickled, old.record.pickled_code
        request.record.reused = True
        return outputs

    def _take_files(
        self, earlier: EarlierRun, old: EarlierTask, folder: Path, expected: dict[Path, Content]
    ) -> None:
        for path, content in expected.items():
            source = old.folder / path.relative_to(folder)
            # A run that was copied or downloaded has new times, and is read to see that it is the same.
            if (
                stamp_of(listing(source)) != content.stamp
                and self._versions.content(source).digest != content.digest
            ):
                raise DoubtError(f"its earlier output {path.name} was changed or removed")
        if (old.folder / "artifacts").is_dir():
            link_tree(old.folder / "artifacts", folder / "artifacts", earlier.folder)


def _match(earlier: EarlierRun, kept: TaskRecord) -> EarlierTask:
    """A loop's round is found by its inputs, so the items may have been reordered or added to."""
    same, rounds = earlier.tasks.get(kept.name), earlier.rounds_like(kept)
    # Rounds with equal inputs may be meant as repeats, so one result never stands for several.
    for old in (same, *rounds) if same else rounds:
        record = old.record
        if record.state == "succeeded" and not record.doubt and record.key == kept.key and earlier.claim(old):
            return old
    if rounds and same not in rounds:
        same = rounds[0]
    if same is None:
        raise DoubtError("it did not run before")
    if same.record.state != "succeeded":
        raise DoubtError("it did not succeed before")
    changed = differences(same.record.key, kept.key)
    raise DoubtError(
        same.record.doubt
        or (
            explained(changed)
            if changed
            else "its earlier result was reused for another round with the same inputs"
        )
    )
