"""The task runner that calls a test's own function in place of a component."""

import asyncio
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from headrace.code.finder import name_in_module
from headrace.errors import HeadraceError, InputError
from headrace.executor import Executor
from headrace.executor.failure import USER_CODE_FAILED, cause_of
from headrace.interface.signature import Interface, declared_interface, interface_of
from headrace.ir.command import function_of
from headrace.ir.plan import Container, Plan
from headrace.local.launcher import Launch
from headrace.local.records import Request, TaskFailedError, TaskRunner


def replacing(plan: Plan, replace: Mapping[Any, Any]) -> tuple[Callable[[TaskRunner], TaskRunner], Plan]:
    """Returns the wrapper, and the plan with only the containers that still run.

    Each replacement runs in this process, one at a time, under the signature of what it replaces.
    """
    if names := [key for key in replace if isinstance(key, str)]:
        raise InputError(
            f"the keys of `replace` are the components themselves, not names such as {names[0]!r}"
        )
    # A mock claims to have every attribute.
    stand_ins = [(real, inspect.getattr_static(fake, "python_func", fake)) for real, fake in replace.items()]
    for real, fake in stand_ins:
        name = interface_of(real).name
        if not callable(fake):
            raise InputError(f"the replacement for {name} is not a function")
        if not any(_runs(container, real) for container in plan.containers.values()):
            raise InputError(f"{name} cannot be replaced, since no task of {plan.name} runs it")
    turn = asyncio.Lock()

    def wrap(inner: TaskRunner) -> TaskRunner:
        async def run(request: Request) -> dict[str, Any]:
            for real, fake in stand_ins:
                if _runs(request.container, real):
                    async with turn:
                        return await asyncio.to_thread(_call, request, interface_of(real), fake)
            return await inner(request)

        return run

    left = {
        label: c for label, c in plan.containers.items() if not any(_runs(c, real) for real, _ in stand_ins)
    }
    return wrap, dataclasses.replace(plan, containers=left)


def _runs(container: Container, component: Any) -> bool:
    module, function = function_of(container)
    if not (interface := declared_interface(component)):
        # A stock component names no module, so only its source tells it from another of the same name.
        spec = getattr(component, "component_spec", None)
        same_source = (
            not (spec and container.source) or container.source in spec.implementation.container.command
        )
        return (module, function) == (
            "",
            getattr(component, "python_func", component).__name__,
        ) and same_source
    # A notebook's or a script's module has another name in a task.
    own = interface.function.__module__
    is_own = module == own or (own == "__main__" and container.runs == "ours")
    return is_own and function == name_in_module(interface.function)


def _call(request: Request, real: Interface, fake: Callable[..., Any]) -> dict[str, Any]:
    takes = inspect.signature(fake).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in takes.values())

    @functools.wraps(real.function)
    def call(**arguments: Any) -> Any:
        return fake(**{name: value for name, value in arguments.items() if takes_all or name in takes})

    launch = Launch(request.task.step, request.container, request.values, request.folder)
    try:
        Executor(launch.message, SimpleNamespace(_interface=real._replace(function=call))).execute()
    except HeadraceError:
        raise
    except (Exception, SystemExit) as error:
        raise TaskFailedError(cause_of(error), USER_CODE_FAILED) from error
    return launch.collect(0)
