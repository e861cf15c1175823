"""The part of a task's command that identifies a user's code, or carries it."""

import base64
import contextlib
import hashlib
import inspect
import marshal
import sys
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from headrace.code import Finder
from headrace.code.finder import name_in_module
from headrace.compiler.bundle import drift
from headrace.compiler.bundle.contents import Bundle, bundle_of
from headrace.compiler.bundle.runtime import stripped
from headrace.errors import DefinitionError
from headrace.executor import unpack
from headrace.interface.signature import Interface
from headrace.ir.command import OUR_COMMAND, OUR_PACKAGE_FLAG, PACKAGE_FLAG, SHIPPED_COMMAND
from headrace.phrases import human_bytes
from headrace.progress import note, warn

DIGEST_FLAG = "--code_digest="
# Spelled in full, so that it can be told from an image that a component names.
PYTHON_IMAGE = f"docker.io/library/python:{sys.version_info.major}.{sys.version_info.minor}-slim"
# Kubeflow gives its driver a task's whole container as one argument, which Linux limits to 128 KiB.
MAX_INLINE_BYTES = 90 * 1024


class Start(NamedTuple):
    """How a task starts its component. `image` is the default, where that is not Headrace's own."""

    command: list[str]
    reference: str
    arguments: list[str]
    image: str | None = None


def start_of(interface: Interface, pipeline: object | None) -> Start:
    """A task cannot import a notebook or a script, so their components are always shipped.

    Source is read once for each `pipeline`, which is the one that is being defined.
    """
    function = interface.function
    if function.__qualname__ != function.__name__:
        raise DefinitionError(
            f"{interface.name} is defined inside a function or a class, where a task cannot import it. "
            "Define it at the top level of a module, a script or a notebook."
        )
    reference = f"{function.__module__}:{name_in_module(function)}"
    if reference.startswith("headrace."):
        return Start([*OUR_COMMAND], reference, [])
    finder, known = _read_for.setdefault(pipeline, (Finder(), {})) if pipeline else (Finder(), {})
    if function not in known:
        packages = [PACKAGE_FLAG + package for package in interface.settings.packages]
        if function.__module__ != "__main__":
            known[function] = Start([*OUR_COMMAND], reference, [digest_flag(interface, finder), *packages])
        elif fits_inline(bundle := bundle_of(interface, finder)):
            announce(interface.task_name, bundle)
            arguments = [*packages, *arguments_for(bundle)]
            known[function] = Start(command_for(bundle), bundle.reference, arguments, PYTHON_IMAGE)
        else:
            raise DefinitionError(
                f"{too_large(interface.name, bundle)} Move it to a module, and compile with --ship-code."
            )
        # If the source cannot be read, `digest_flag` has already warned of that.
        with contextlib.suppress(DefinitionError):
            for difference in dict.fromkeys(drift.differences(finder.of(function), finder)):
                warn(f"{interface.task_name} may not run as it does here: {difference}")
    return known[function]


_read_for: WeakKeyDictionary[object, tuple[Finder, dict[object, Start]]] = WeakKeyDictionary()


def digest_flag(interface: Interface, finder: Finder) -> str:
    """An engine's cache key covers the command, and not the code that the command imports."""
    try:
        digest = finder.of(interface.function).digest
    except DefinitionError as error:
        warn(
            f"An engine's cache will notice edits to {interface.name} itself, but to nothing it uses: {error}"
        )
        digest = hashlib.sha256(marshal.dumps(inspect.unwrap(interface.function).__code__)).hexdigest()
    return DIGEST_FLAG + digest[:32]


def fits_inline(bundle: Bundle) -> bool:
    return len(bundle.packed) <= MAX_INLINE_BYTES


def too_large(name: str, bundle: Bundle) -> str:
    return (
        f"the code of {name} is {human_bytes(len(bundle.packed))} when compressed, and the YAML can carry "
        f"{human_bytes(MAX_INLINE_BYTES)}. The biggest files are {bundle.biggest()}."
    )


def command_for(bundle: Bundle, *, inline: bool = True) -> list[str]:
    """Python is the command itself, so signals reach it. No engine expands anything in base64."""
    program = "\n".join(filter(None, stripped(Path(unpack.__file__)).split("\n")))
    carried = base64.b64encode(bundle.packed).decode() if inline else digest_of(bundle)
    *python, heading = SHIPPED_COMMAND
    return [*python, f"{heading}\n{program}\n", f"--bundle={carried}"]


def digest_of(bundle: Bundle) -> str:
    return unpack.BY_DIGEST + hashlib.sha256(bundle.packed).hexdigest()


def arguments_for(bundle: Bundle) -> list[str]:
    uncovered = ",".join(f"{module}={package}" for module, package in bundle.uncovered.items())
    ours = [OUR_PACKAGE_FLAG + package for package in bundle.our_packages]
    return [*ours, f"--uncovered={uncovered}"] if uncovered else ours


def announce(name: str, bundle: Bundle) -> None:
    own = bundle.own_files
    listed = ", ".join(own[:12]) + (f" and {len(own) - 12} more files" if len(own) > 12 else "")
    installs = f" It also needs {', '.join(bundle.our_packages)}." if bundle.our_packages else ""
    size = human_bytes(len(bundle.packed))
    note(f"{name} ships {listed}, {size} including Headrace's runtime.{installs}")
    if bundle.uncovered:
        packages = ", ".join(f'"{package}"' for package in dict.fromkeys(bundle.uncovered.values()))
        warn(
            f"{name} imports {', '.join(bundle.uncovered)}, which neither its bundle nor its packages cover. "
            f"Unless its image has that, add {packages} to packages=[...]."
        )
    for doubt in bundle.doubts:
        warn(f"{name} may need more than is shipped: {doubt}")
