"""`@component`: a plain typed function becomes a pipeline step."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, overload

from headrace.errors import DefinitionError
from headrace.interface.signature import Settings, read_interface

if TYPE_CHECKING:
    from kfp.dsl.pipeline_task import PipelineTask

__all__ = ["Component", "component"]

P = ParamSpec("P")
R = TypeVar("R")


class Component(Generic[P, R]):
    """What `@component` returns. Calling it inside a `@dsl.pipeline` makes an ordinary kfp task.

    Attributes:
        python_func: The bare function.
        name: Its name in a pipeline and on the command line, such as `sample-rows`.
    """

    def __init__(self, function: Callable[P, R], settings: Settings) -> None:
        self._interface = read_interface(function, strict=True)._replace(settings=settings)
        self.python_func = function
        self.name = self._interface.task_name
        functools.update_wrapper(self, function, updated=())

    def __repr__(self) -> str:
        return f"<component {self.name}>"

    def __call__(self, *positional: Any, **arguments: Any) -> "PipelineTask":
        from headrace.compiler.tasks import make_task

        if positional:
            raise DefinitionError(f"{self._interface.name}() takes its inputs by name in a pipeline")
        return make_task(self._interface, arguments)


@overload
def component(function: Callable[P, R], /) -> Component[P, R]: ...
@overload
def component(
    *,
    image: str | None = None,
    cache: bool | None = None,
    retries: int = 0,
    cpu: str | float | None = None,
    memory: str | None = None,
    packages: Sequence[str] = (),
) -> Callable[[Callable[P, R]], Component[P, R]]: ...
def component(
    function: Callable[P, R] | None = None,
    /,
    *,
    image: str | None = None,
    cache: bool | None = None,
    retries: int = 0,
    cpu: str | float | None = None,
    memory: str | None = None,
    packages: Sequence[str] = (),
) -> Component[P, R] | Callable[[Callable[P, R]], Component[P, R]]:
    """Makes a component of a typed function. The settings are defaults, which a task can override.

    Args:
        function: The function, where the decorator is used without parentheses.
        image: The task's image. By default, `--image` or `HEADRACE_IMAGE`.
        cache: Whether the engine may reuse an earlier result. By default it may, unless the function
            takes a `Source`, a `Path` or an imported artifact, whose bytes are not in the cache key.
        retries: How many times to retry a failed task. Use it only if the function is safe to run again.
        cpu: The request and limit, such as `"2"` or `"500m"`.
        memory: The request and limit, such as `"1G"`.
        packages: What pip installs when the task starts, such as `["lightgbm==4.5"]`. A local run uses your
            environment instead.

    Raises:
        DefinitionError: An annotation, a default or a setting is not supported.
    """
    if isinstance(retries, bool) or not isinstance(retries, int) or retries < 0:
        raise DefinitionError(f"retries: expected a count, got {retries!r}")
    if cache not in (None, True, False):
        raise DefinitionError(f"cache: expected True or False, got {cache!r}")
    if cpu is not None and not re.fullmatch(r"[0-9]*\.?[0-9]+|[0-9]+m", str(cpu)):
        raise DefinitionError(f'cpu: expected a quantity such as "2" or "500m", got {cpu!r}')
    if memory is not None and not re.fullmatch(r"[0-9]+[KMGT]i?", str(memory)):
        raise DefinitionError(f'memory: expected a quantity such as "1G" or "512Mi", got {memory!r}')
    if not isinstance(packages, list | tuple) or not all(
        isinstance(package, str) and re.fullmatch(r"[^\s-].*", package) for package in packages
    ):
        raise DefinitionError(
            f'packages: expected a list such as ["lightgbm==4.5"], with no options for pip, got {packages!r}'
        )
    settings = Settings(image, cache, retries, str(cpu) if cpu else None, memory, tuple(packages))
    if function is None:
        return lambda function: Component(function, settings)
    return Component(function, settings)


def reusable(unless: Sequence[str] = ()) -> Callable[[Component[P, R]], Component[P, R]]:
    """Lets `headrace run --resume` reuse a built-in component, which otherwise always runs. Internal.

    It must write nothing outside the run, and read nothing from outside but through `headrace.storage`.
    `unless` names the inputs that make it write outside when they are given.
    """

    def declare(made: Component[P, R]) -> Component[P, R]:
        if unknown := set(unless) - made._interface.inputs.keys():
            raise DefinitionError(f"{made.name} has no input {min(unknown)}")
        settings = made._interface.settings._replace(reusable_unless=tuple(unless))
        made._interface = made._interface._replace(settings=settings)
        return made

    return declare
