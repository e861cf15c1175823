"""A task's key: a digest of each thing that its result depends on."""

import asyncio
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from headrace.errors import HeadraceError
from headrace.interface.json_values import sorted_keys
from headrace.ir import placeholders
from headrace.ir.command import function_of
from headrace.ir.plan import Stored
from headrace.ir.reuse_rule import read_reuse_rule
from headrace.local.files import moved, texts_in
from headrace.local.launcher import input_message
from headrace.local.records import Options, Request
from headrace.local.resume.code_parts import CodeParts, slow_digest
from headrace.local.resume.versions import (
    ABSENT,
    MOST_UNDECLARED_FILES,
    DoubtError,
    Versions,
    changed_while_running,
    digest_of,
)
from headrace.phrases import first_few
from headrace.secrets import Secret, redact

_DEFINITION = "its definition"
_LONGEST_PATH = 4096


class Keys:
    def __init__(self, run: Path, options: Options, versions: Versions) -> None:
        self._run, self._options, self._versions = run, options, versions
        self._code = CodeParts(options.python_path)
        self._environment = dict(os.environ)

    def code_of(self, request: Request) -> dict[str, str]:
        return self._code.of(request.container, self._environment)

    def in_pickles(self, names: Iterable[tuple[str, str]], still_since: float = math.inf) -> dict[str, str]:
        return self._code.in_pickles(names, self._environment, still_since)

    def code_files(self, request: Request, unpickled: Iterable[tuple[str, str]]) -> set[str]:
        return self._code.files(request.container, unpickled)

    async def of(self, request: Request) -> dict[str, str]:
        """Raises `DoubtError` for a task that has to run whatever its key is."""
        self._check_reusable(request)
        container, step = request.container, request.task.step
        key = dict(self.code_of(request))
        env = placeholders.fill(container.env, {"inputs": input_message({}, request.values)}, request.fields)
        fields = [
            text for name, text in request.fields.items() if f"{{{{${name}}}}}" in str(container.command)
        ]
        settings = [container.command, container.image, container.packages, step.outputs, fields]
        key[_DEFINITION] = digest_of(settings)
        key["its variables"] = self._digest(sorted(env.items()))
        key |= {
            f"${name}": slow_digest(repr(self._environment.get(name))) for name in container.secret_variables
        }
        key["the working folder"] = digest_of([os.getcwd(), self._options.isolate])
        for name, value in sorted(request.values.items()):
            if isinstance(value, tuple):
                key[f"input {name}"] = digest_of([await self._artifact(stored) for stored in value])
            else:
                key[f"parameter {name}"] = self._digest(sorted_keys(value))
        for name, reference in request.secrets:
            key[f"the secret {name}"] = key.get(f"the secret {name}", "") + await asyncio.to_thread(
                _secret, reference
            )
        return key | await self._files(request, remote=True)

    async def check_unchanged(self, request: Request, key: Mapping[str, str]) -> None:
        """Raises `DoubtError` if the key, taken before the task ran, may not say what the task saw."""
        if not self.code_of(request).items() <= key.items():
            raise DoubtError("its code was edited while it ran")
        # A task that writes to a path it was given has to run each time, or that file might be missing.
        for name, version in (await self._files(request, remote=False)).items():
            if key.get(name) != version:
                raise changed_while_running(name)

    async def _files(self, request: Request, *, remote: bool) -> dict[str, str]:
        """Any parameter that names a local file or folder is taken for one that the task reads."""
        versions: dict[str, str] = {}
        declared, sources = request.locations, {f"{name}_uri": name for name in request.sources}
        for name, value in sorted(request.values.items()):
            for text in () if isinstance(value, tuple) else filter(None, texts_in(value)):
                known = name in declared or text.startswith(f"{self._run}/")
                if (remote or "://" not in text) if known else _is_path(text):
                    shown = f"{moved(redact(text), {str(self._run): 'RUN'})} ({sources.get(name, name)})"
                    most = math.inf if known else MOST_UNDECLARED_FILES
                    version = await asyncio.to_thread(self._versions.of, os.path.expanduser(text), most=most)
                    versions[shown] = versions.get(shown, "") + version
        return versions

    def _check_reusable(self, request: Request) -> None:
        container = request.container
        rule = read_reuse_rule(container.command)
        if container.runs == "host":
            raise DoubtError("it runs a container's command, whose code cannot be compared")
        if rule is None and function_of(container)[0].startswith("headrace."):
            raise DoubtError("it may act outside the run, or its caching is off")
        if rule is None and not request.task.cached:
            raise DoubtError("its caching is off")
        if outside := [name for name in (rule.unless if rule else ()) if request.values.get(name)]:
            raise DoubtError(f"it writes outside the run, to its {outside[0]}")
        if container.kubernetes.get("pvcMount"):
            raise DoubtError("it mounts a volume")
        texts = texts_in([dict(request.values), dict(container.env), container.command])
        shared = (str(self._run), "$.workspace_path", "$.pipeline_root")
        if any(mark in text.replace(f"{self._run}/tasks/", "") for text in texts for mark in shared):
            raise DoubtError("it uses the run's workspace")

    async def _artifact(self, stored: Stored) -> list[str]:
        version = await asyncio.to_thread(self._versions.of, stored.uri)
        place = "" if Path(stored.uri).is_relative_to(self._run) else stored.uri
        return [version, self._digest([place, stored.schema, stored.metadata])]

    def _digest(self, value: Any) -> str:
        value = moved(value, {str(self._run): "\0run"})
        secret = any(redact(text) != text for text in texts_in(value))
        return slow_digest(digest_of(value)) if secret else digest_of(value)


def _is_path(text: str) -> bool:
    """A lone `/` is far more often a separator."""
    text = text.removeprefix("file://")
    path = os.path.expanduser(text) if len(text) < _LONGEST_PATH and "\0" not in text else ""
    return bool(path.strip("/")) and (os.path.isfile(path) or os.path.isdir(path))


def _secret(reference: str) -> str:
    """A secret counts because it may change the result, as with a database's address."""
    try:
        return slow_digest(Secret(reference).reveal())
    except HeadraceError:
        return ABSENT


def differences(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """Names what changed, and leaves out what merely follows from that."""
    changed = [name for name in {**new, **old} if old.get(name) != new.get(name)]
    edited = [name for name in changed if name in old and name in new]
    telling = [name for name in edited if name != _DEFINITION and not name.startswith("the order of ")]
    return telling or [name for name in changed if name not in edited] or changed


def explained(changed: list[str]) -> str:
    return f"{first_few(changed, 3)} changed"
