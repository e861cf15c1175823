"""Installs a component's `packages` when its task starts.

They go into a temporary virtual environment that sees the image's packages. So pip needs no root, keeps what
the image already has, and never removes or changes anything there.
"""

import importlib
import importlib.metadata
import importlib.util
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence

from headrace.errors import StoreError
from headrace.executor.unpack import put_first, temporary_folder
from headrace.progress import note


def install(requirements: Sequence[str]) -> None:
    """Makes `requirements` importable here and in child processes. pip reads its usual settings."""
    if all(map(_is_surely_there, requirements)):
        return
    note(f"Installing {', '.join(requirements)}")
    try:
        folder = temporary_folder("headrace-packages-")
        venv.EnvBuilder(symlinks=True).create(folder)
    except (OSError, ValueError) as error:
        raise StoreError(f"there is no place to install packages: {error}") from None
    library = sysconfig.get_path("purelib", "venv", {"base": folder, "platbase": folder})
    link = os.path.join(library, "image.pth")
    with open(link, "w", encoding="utf-8") as file:
        file.writelines(f"{os.path.abspath(entry)}\n" for entry in sys.path if entry)
    if os.path.isfile(settings := os.path.join(sys.prefix, "pip.conf")):
        shutil.copy(settings, folder)

    python = os.path.join(folder, "bin", "python")
    if not importlib.util.find_spec("pip") and _run(python, "-m", "ensurepip"):
        raise StoreError(f"the image has no pip to install {', '.join(requirements)} with")
    options = ("--quiet", "--no-input", "--no-cache-dir", "--no-compile", "--disable-pip-version-check")
    if _run(python, "-m", "pip", "install", *options, "--no-warn-script-location", *requirements):
        raise StoreError(
            f"pip could not install {', '.join(requirements)}, for the reason above. "
            "To use another index, give the task PIP_INDEX_URL."
        )
    # They come before the image's packages, and after shipped code and the rest of PYTHONPATH.
    sys.path.insert(
        next((at for at, entry in enumerate(sys.path) if entry.endswith("-packages")), 0), library
    )
    site.addsitedir(library)
    importlib.invalidate_caches()
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), library]))
    put_first("PATH", os.path.dirname(python))


def _run(*command: str) -> int:
    # An image may send pip elsewhere, where the task would not look.
    places = {"PIP_USER": "0", "PIP_ROOT_USER_ACTION": "ignore"}
    env = {key: value for key, value in os.environ.items() if key not in ("PIP_TARGET", "PIP_PREFIX")}
    return subprocess.run(command, env=env | places, stdin=subprocess.DEVNULL).returncode


def _is_surely_there(requirement: str) -> bool:
    """Spares pip's start for the plainest requirements. All others are pip's to judge."""
    if not (plain := re.fullmatch(r"([\w.-]+)(?:(==|>=)([0-9]+(?:\.[0-9]+)*)(\.\*)?)?", requirement)):
        return False
    name, sign, wanted, series = plain.groups()
    try:
        version = importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return False
    if series:
        return sign == "==" and version.startswith(f"{wanted}.")
    if sign == ">=" and re.fullmatch(r"[0-9]+(\.[0-9]+)*", version):
        return [*map(int, version.split("."))] >= [*map(int, wanted.split("."))]
    return not sign or version == wanted
