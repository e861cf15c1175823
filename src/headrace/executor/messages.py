"""Reads the parts of an ExecutorInput or an ExecutorOutput, in every engine's dialect."""

from collections.abc import Mapping
from typing import Any

from headrace.errors import InputError
from headrace.interface.artifacts import Artifact
from headrace.interface.json_values import sorted_keys, whole_numbers

# A failed task leaves its cause in this file, beside where its output would be.
ERROR_FILE = "executor_error.json"
# Linux's limit for one argument, which a task's parameters share with its inputs' metadata.
MAX_ARGUMENT_BYTES = 131_071


def section(message: Any, *keys: str) -> Mapping[str, Any]:
    """Returns a nested object of a message. Engines leave out empty ones, and may use snake_case."""
    for key in keys:
        message = field(message, key) or {}
        if not isinstance(message, Mapping):
            raise InputError(f"the executor input is malformed: {'.'.join(keys)} is not an object")
    return message  # type: ignore[no-any-return]


def field(message: Mapping[str, Any], key: str) -> Any:
    return message[key] if key in message else message.get(snake_case(key))


def snake_case(key: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in key)


def listed(artifacts: Mapping[str, Any], name: str) -> list[Mapping[str, Any]] | None:
    """Returns the messages given for one artifact port, or None where it is absent."""
    if artifacts.get(name) is None:
        return None
    messages = section(artifacts, name).get("artifacts") or []
    if not isinstance(messages, list) or not all(isinstance(message, Mapping) for message in messages):
        raise InputError(f"the executor input is malformed: {name} is not a list of artifacts")
    return messages


def make_artifact(message: Mapping[str, Any], cls: Any) -> Any:
    """The annotation chooses the class, since Kubeflow does not say what an upstream artifact is."""
    if cls.schema_title == Artifact.schema_title:
        title = field(section(message, "type"), "schemaTitle")
        kin = (sub for sub in cls.__subclasses__() if sub.__module__ == cls.__module__)
        cls = next((sub for sub in kin if sub.schema_title == title), cls)
    artifact = getattr(cls, "_from_executor_fields", cls)(
        name=message.get("name", ""),
        uri=message.get("uri", ""),
        metadata=sorted_keys(whole_numbers(dict(section(message, "metadata")))),
    )
    if custom_path := field(message, "customPath"):
        artifact.custom_path = custom_path
    return artifact
