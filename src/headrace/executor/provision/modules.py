"""Unpacks shipped modules in a local run, and says what would provide a module that is missing."""

from collections.abc import Mapping

from headrace.errors import InputError


def unpack_beside_headrace(bundle: str, location: str) -> None:
    """Serves `headrace run`, where the installed executor takes the place of the one in the bundle."""
    from headrace.executor import unpack

    stored = b""
    if location:
        from headrace import storage

        with storage.open(location) as file:
            stored = file.read()
    try:
        files = unpack.files_of(bundle, stored)
        unpack.install({name: text for name, text in files.items() if not name.startswith("headrace/")})
    except ValueError as error:
        raise InputError(str(error)) from None


def advise(error: ModuleNotFoundError, flags: Mapping[str, str]) -> None:
    """Adds to the message what would provide the module."""
    module = (error.name or "").partition(".")[0]
    known = dict(pair.partition("=")[::2] for pair in flags.get("uncovered", "").split(","))
    if module == "headrace":
        error.msg += f". It is shipped only where it is used: add `import {error.name}` to the function."
    elif module in known:
        error.msg += f'. Add "{known[module]}" to the component\'s packages, or use an image that has it.'
    elif module:
        error.msg += (
            ". If a package provides it, add that to the component's packages or install it. "
            "A module of your own is shipped only if an import statement names it."
        )
