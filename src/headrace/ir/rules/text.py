"""Finds text that a platform would rewrite, and placeholders that it would leave as they are."""

import re
from collections.abc import Iterator
from typing import Any

from headrace.ir.placeholders import strings_in
from headrace.ir.plan import Container, Problem, Task

_CHANNEL = re.compile(r"\{\{channel:task=([^;]*);name=([^;]*);")
_PLACEHOLDER = re.compile(r"\{\{\$.*?\}\}")
_REFERENCE = re.compile(r"\$\$|\$\(([^()]*)\)")


def unfilled_settings(task: Task) -> Iterator[Problem]:
    """kfp puts a value of the run only into a task's inputs. Anywhere else it leaves its own placeholder."""
    places: dict[str, tuple[Any, str]] = {}
    if task.loop:
        places["the loop's items"] = (task.loop.items.constant, "Let a component build the list")
    if isinstance(body := task.step.body, Container):
        advice = "Pass it as an input, and let the component set os.environ"
        places |= {f"the variable {name}": (value, advice) for name, value in body.env.items()}
        advice = "Pass a whole value without an f-string where kfp.kubernetes takes one, or else a constant"
        places |= {f"the setting {kind}": (value, advice) for kind, value in body.kubernetes.items()}
    for place, (value, advice) in places.items():
        if found := next(filter(None, map(_CHANNEL.search, strings_in(value))), None):
            name = "-".join(filter(None, found.groups()))
            yield Problem(
                f"kfp cannot put {name} into {place}, so only its placeholder arrives. {advice}.", True
            )


def unescaped_backslashes(task: Task) -> Iterator[Problem]:
    """Only YAML from an older kfp has these. Kubeflow reads a condition as CEL, which has escapes."""
    for text in task.condition.raw_texts if task.condition else ():
        if "\\" in text:
            yield Problem(
                f"Kubeflow reads the backslash in {text} as an escape, so it compares other text or fails. "
                "Compile the pipeline again with kfp 2.18.2 or later.",
                False,
            )


def changed_variables(container: Container) -> Iterator[Problem]:
    """Yields where a variable's value on Kubeflow is not the one that it has in a local run."""
    for name, value in container.env.items():
        if found := _PLACEHOLDER.search(value):
            yield Problem(
                f"Kubeflow does not fill in {found[0]} in the variable {name}. Pass it as a whole input.",
                True,
            )
        # Here `$(NAME)` is a feature of Kubernetes that the author may well mean.
        for problem in expanded(f"the variable {name}", value, container):
            yield Problem(problem.message, False)


def expanded(place: str, value: Any, container: Container) -> Iterator[Problem]:
    """Kubernetes expands a pod's command, and Kubeflow puts every input there."""
    secrets = [*container.kubernetes.get("secretAsEnv", ()), *container.kubernetes.get("configMapAsEnv", ())]
    variables = {
        *container.env,
        *(key.get("envVar") for entry in secrets for key in entry.get("keyToEnv", ())),
        *(entry.get("name") for entry in container.kubernetes.get("fieldPathAsEnv", ())),
    }
    for found in (found for text in strings_in(value) for found in _REFERENCE.finditer(text)):
        if found[1] is None:
            yield Problem(
                f"{place} holds `$$`, which Kubernetes turns into `$` when Kubeflow starts the task.", False
            )
        # --env and the cluster add variables too, and those have names in capitals.
        elif found[1] in variables or re.fullmatch(r"[A-Z_][A-Z0-9_]*", found[1]):
            when = "" if found[1] in variables else ", if the task has one"
            yield Problem(
                f"{place} holds `{found[0]}`, which Kubernetes replaces with that variable{when}. "
                "Pass such text in a file, or read the variable in the component.",
                not when,
            )
