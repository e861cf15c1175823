"""Does for one task what Kubeflow's launcher does: build its input and command, read its output."""

import contextlib
import json
import os
import shutil
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from headrace.errors import InputError
from headrace.executor.failure import USER_CODE_FAILED
from headrace.executor.messages import ERROR_FILE, MAX_ARGUMENT_BYTES, field, listed, section
from headrace.interface.json_values import sorted_keys, whole_numbers
from headrace.interface.text_values import from_text
from headrace.ir import placeholders
from headrace.ir.command import OUR_COMMAND, STOCK_MODULE
from headrace.ir.plan import Container, Slot, Step, Stored
from headrace.local.records import LOG, TaskFailedError
from headrace.local.run_folder import OUTPUT_FILE
from headrace.secrets import redact

_STOCK_STARTER = str(Path(__file__).with_name("pod") / "stock.py")
# A browser needs the ending to show a file.
_ENDINGS = {"system.HTML": ".html", "system.Markdown": ".md"}


def input_message(slots: Mapping[str, Slot], values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the `inputs` of an ExecutorInput."""
    parameters, artifacts = {}, {}
    for name, value in values.items():
        if isinstance(value, tuple):
            artifacts[name] = {"artifacts": [_artifact_message(name, stored) for stored in value]}
        else:
            is_float = name in slots and slots[name].kind == "NUMBER_DOUBLE" and type(value) is int
            parameters[name] = float(value) if is_float else value
    return {"parameterValues": sorted_keys(parameters), "artifacts": sorted_keys(artifacts)}


def _artifact_message(name: str, stored: Stored) -> dict[str, Any]:
    schema = {"schemaTitle": stored.schema}
    copy = {"customPath": stored.path} if stored.path else {}
    return {"name": name, "type": schema, "uri": stored.uri, "metadata": dict(stored.metadata), **copy}


class Launch:
    """One attempt at one task, in its own folder."""

    def __init__(self, step: Step, container: Container, values: Mapping[str, Any], folder: Path) -> None:
        self._step, self._container, self._folder = step, container, folder
        self._log = folder / LOG
        self._output_file = folder / OUTPUT_FILE
        self.offered = {
            name: Stored(str(folder / "artifacts" / (name + _ENDINGS.get(slot.schema, ""))), slot.schema)
            for name, slot in step.outputs.items()
            if slot.is_artifact
        }
        self._files = {name: folder / "values" / name for name in step.outputs.keys() - self.offered.keys()}
        self.message = {
            "inputs": input_message(step.inputs, values),
            "outputs": {
                "parameters": {name: {"outputFile": str(file)} for name, file in self._files.items()},
                "artifacts": {n: {"artifacts": [_artifact_message(n, s)]} for n, s in self.offered.items()},
                "outputFile": str(self._output_file),
            },
        }

    def prepare(self, fields: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        """Empties the folder, and returns the task's command and its own variables."""
        text = json.dumps(
            self.message, ensure_ascii=sys.getfilesystemencoding() != "utf-8", separators=(",", ":")
        )
        fields = {**fields, "": text, ".outputs.output_file": str(self._output_file)}
        self._clear()
        command = self._program() + placeholders.fill_command(self._container.command, self.message, fields)
        if (size := max(len(os.fsencode(word)) for word in command)) > MAX_ARGUMENT_BYTES:
            raise InputError(
                f"its parameters and input metadata come to {size:,} bytes, and no task can start with "
                f"more than {MAX_ARGUMENT_BYTES:,}: put bulk data in an artifact"
            )
        env = placeholders.fill(self._container.env, self.message, fields)
        return command, env | ({"_KFP_RUNTIME": "true"} if self._container.source else {})

    def redact_log(self) -> None:
        """Only our own executor masks the passwords that a task prints."""
        if self._container.runs != "ours" and self._log.exists():
            text = json.dumps(self.message)
            if redact(text) != text:
                self._log.write_text(redact(self._log.read_text(errors="replace")))

    def collect(self, code: int) -> dict[str, Any]:
        """Given its exit code, returns the task's outputs or raises a `HeadraceError` with its cause."""
        if code:
            raise self._failure(code)
        return self._outputs()

    def _clear(self) -> None:
        """A retry starts from nothing but the log."""
        for path in self._folder.iterdir():
            if path != self._log:
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        if self.offered:
            (self._folder / "artifacts").mkdir()
        if self._files and self._container.runs == "host":
            (self._folder / "values").mkdir()

    def _program(self) -> list[str]:
        if self._container.runs == "host":
            return []
        # -P keeps a file in the current folder from being imported in place of the project's.
        if self._container.runs == "ours":
            return [sys.executable, "-P", *OUR_COMMAND[1:]]
        stock = [sys.executable, "-P", "-B", _STOCK_STARTER, str(self._folder / ERROR_FILE), STOCK_MODULE]
        if not self._container.source:
            return stock
        file = self._folder / "ephemeral_component.py"
        file.write_text(self._container.source, encoding="utf-8")
        return [*stock, "--component_module_path", str(file)]

    def _failure(self, code: int) -> TaskFailedError:
        if code < 0:
            hint = ", perhaps for using too much memory" if code == -signal.SIGKILL else ""
            return TaskFailedError(f"it was killed ({signal.strsignal(-code)}){hint}", USER_CODE_FAILED)
        with contextlib.suppress(OSError, ValueError, KeyError):
            cause = json.loads((self._folder / ERROR_FILE).read_text())["errorMessage"]
            return TaskFailedError(cause, code if self._container.runs == "ours" else USER_CODE_FAILED)
        last = next(iter(log_tail(self._log, 1)), "")
        cause = f"it exited with code {code}" + (f": {last}" if last else "")
        if last.startswith("ModuleNotFoundError") and self._container.packages:
            cause += f". A local run installs nothing: pip install {' '.join(self._container.packages)}"
        return TaskFailedError(cause, USER_CODE_FAILED)

    def _document(self) -> dict[str, Any]:
        # Other programs may write each value to a file of its own instead.
        if self._container.runs != "ours" and not self._output_file.exists():
            return {}
        text = self._output_file.read_text(encoding="utf-8")
        if redact(text) != text:
            # The next task gets a signed URL whole, but the run's folder does not keep it.
            self._output_file.write_text(redact(text), encoding="utf-8")
        document = json.loads(text, parse_constant=_not_json)
        if not isinstance(document, dict):
            raise ValueError("it is not a JSON object")
        return document

    def _outputs(self) -> dict[str, Any]:
        try:
            document = self._document()
            values = section(document, "parameterValues")
            outputs = {name: self._value(name, values.get(name)) for name in self._files}
            for name, offered in self.offered.items():
                message = next(iter(listed(section(document, "artifacts"), name) or ()), {})
                outputs[name] = (_upload(offered, message),)
        except (InputError, ValueError, OSError) as error:
            raise TaskFailedError(f"its output cannot be used: {error}", USER_CODE_FAILED) from None
        return {name: value for name, value in outputs.items() if value is not None}

    def _value(self, name: str, value: Any) -> Any:
        if value is not None:
            return whole_numbers(value)
        if self._files[name].exists():
            return from_text(
                self._files[name].read_text(encoding="utf-8"), self._step.outputs[name].kind, name, ""
            )
        # Our executor leaves out only a value that is declared optional.
        if self._container.runs != "ours":
            raise ValueError(f"it gave no value for {name}")
        return None


def _not_json(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON, so Kubeflow would reject it")


def _upload(offered: Stored, message: Mapping[str, Any]) -> Stored:
    uri, elsewhere = message.get("uri") or offered.uri, field(message, "customPath")
    if elsewhere and "://" not in uri and os.path.abspath(elsewhere) != uri:
        (shutil.copytree if os.path.isdir(elsewhere) else shutil.copy)(elsewhere, uri)
    return Stored(uri, offered.schema, whole_numbers(dict(section(message, "metadata"))))


def log_tail(log: Path, lines: int) -> list[str]:
    """Returns the last lines that hold something."""
    if not log.exists():
        return []
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 65_536))
        return [line for line in file.read().decode(errors="replace").splitlines() if line.strip()][-lines:]
