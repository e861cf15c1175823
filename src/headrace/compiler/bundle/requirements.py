"""Works out the packages that a shipped task installs, and the imports that nothing covers."""

import ast
import functools
import importlib.metadata
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from headrace.code import Statement
from headrace.code.modules import named_import
from headrace.interface.signature import Interface

# Which store a location is on is known only at run time. A component that names one client gets no others.
_CLIENTS = {"google-cloud-storage": (), "boto3": ("requests",), "requests": ()}
_NEEDS = {"storage": ("google-crc32c",), "reports": ("jinja2", "markdown-it-py")}
# It lies inside kfp's folder, and comes from a package of its own.
_KUBERNETES = "kfp.kubernetes"
# For those who have not installed the package where they compile.
_PROVIDERS = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "yaml": "pyyaml",
    _KUBERNETES: "kfp-kubernetes",
}


def packages_for(interface: Interface, parts: Collection[str]) -> list[str]:
    """Returns what the typed data and those `parts` of Headrace need, unless the component names it."""
    named = set(map(_name, interface.settings.packages))
    ports = (*interface.inputs.values(), *interface.outputs.values())
    needed = [name for port in ports if port.codec for name in port.codec.packages]
    needed += [name for part, names in _NEEDS.items() if part in parts for name in names]
    if "storage" in parts:
        chosen = named & _CLIENTS.keys()
        needed += [name for client in sorted(chosen or _CLIENTS) for name in (client, *_CLIENTS[client])]
    return [_with_version(name) for name in sorted(set(needed) - named)]


def uncovered(
    statements: Iterable[Statement], shipped: Collection[str], packages: Iterable[str]
) -> dict[str, str]:
    """Returns each module that is imported but not provided, with the package that would provide it."""
    covered = _with_dependencies(packages)
    names = (name for s in statements if not _is_optional(s) for name in _absolute_imports(s))
    imported = {
        _KUBERNETES if f"{name}.".startswith(f"{_KUBERNETES}.") else name.partition(".")[0] for name in names
    }
    found = {}
    for module in sorted(imported - sys.stdlib_module_names - {*shipped, ""}):
        providers = _providers().get(module) or [_PROVIDERS.get(module, module)]
        if covered.isdisjoint(map(canonicalize_name, providers)):
            found[module] = min(providers)
    return found


def beyond_headrace(missing: Mapping[str, str]) -> dict[str, str]:
    """Returns those of the `uncovered` imports that Headrace's own image lacks too."""
    there = _with_dependencies(["headrace"])
    return {module: package for module, package in missing.items() if canonicalize_name(package) not in there}


def _absolute_imports(statement: Statement) -> Iterator[str]:
    for node in ast.walk(statement.node):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif name := named_import(statement, node):
            yield name


def _is_optional(statement: Statement) -> bool:
    handlers = getattr(statement.node, "handlers", ())
    return any(not isinstance(handler.body[-1], ast.Raise) for handler in handlers)


def _name(requirement: str) -> str:
    """A URL or a path has no name that can be read from it."""
    try:
        return canonicalize_name(Requirement(requirement).name)
    except InvalidRequirement:
        return requirement


def _requires(name: str) -> list[Requirement]:
    try:
        return [Requirement(text) for text in importlib.metadata.requires(name) or ()]
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return []


def _with_version(name: str) -> str:
    """Adds a lower bound, so that pip upgrades an old release. An image's packages rely on its own NumPy."""
    if name == "numpy":
        return name
    # The same code gives other results under pandas 2 and 3, as with `frame.a.fillna(0, inplace=True)`.
    if name == "pandas":
        return f"pandas=={importlib.metadata.version(name).partition('.')[0]}.*"
    ours = (one for one in _requires("headrace") if canonicalize_name(one.name) == name)
    return name + next((str(bound) for one in ours for bound in one.specifier if bound.operator == ">="), "")


def _with_dependencies(packages: Iterable[str]) -> set[str]:
    """Dependencies are known only of what is installed here."""
    found = [_name(package) for package in packages]
    for name in found:
        always = (one for one in _requires(name) if not one.marker or one.marker.evaluate({"extra": ""}))
        found += {canonicalize_name(one.name) for one in always} - set(found)
    return set(found)


@functools.cache
def _providers() -> dict[str, list[str]]:
    return dict(importlib.metadata.packages_distributions())
