"""Runs one task of a KFP v2 pipeline.

python3 -m headrace.executor --executor_input JSON --component MODULE:FUNCTION
python3 -m headrace.executor --executor_input JSON --function_to_execute NAME [--component_module_path FILE]
"""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from headrace.errors import InputError
from headrace.executor import loading, local_hooks
from headrace.executor.failure import report_failure, terminable
from headrace.executor.task import Executor, output_file_of, recording_failure
from headrace.progress import showing_log

_FLAGS = (
    *("--executor_input", "--component", "--function_to_execute", "--component_module_path"),
    *("--bundle", "--bundle_file", "--uncovered"),
)
_PACKAGE_FLAGS = ("--package=", "--our_package=")


def _parse(arguments: list[str]) -> dict[str, str]:
    """By hand, to spare each task the import of argparse. Like the stock one, it skips other flags."""
    flags = {}
    remaining = iter(arguments)
    for argument in remaining:
        flag, equals, value = argument.partition("=")
        if flag in _FLAGS:
            flags[flag.removeprefix("--")] = value if equals else next(remaining, "")
    return flags


def _run(flags: dict[str, str], is_users: bool) -> None:
    if "executor_input" not in flags or ("component" in flags) == ("function_to_execute" in flags):
        raise InputError("pass --executor_input, and one of --component and --function_to_execute")
    try:
        executor_input = json.loads(flags["executor_input"])
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"--executor_input is not JSON ({error}). Kubeflow does not escape a value that a pipeline "
            "puts into an f-string, so pass values that may hold quotes, backslashes or line ends whole."
        ) from None
    with recording_failure(output_file_of(executor_input)), terminable(), _advising(flags):
        _provide(flags)
        if "component" in flags:
            # Our own components keep the default level, or their storage clients would fill the log.
            if is_users:
                # A module that logs on import installs a handler, after which `basicConfig` does nothing.
                logging.getLogger().setLevel(logging.INFO)
            target = loading.from_module(flags["component"])
            # After the import, so that a module's own `basicConfig` counts.
            if is_users:
                _log_like_stock()
        else:
            _log_like_stock()
            name, path = flags["function_to_execute"], flags.get("component_module_path")
            target = loading.from_file(path, name) if path else loading.from_config(name)
        Executor(executor_input, target).execute()


def _provide(flags: dict[str, str]) -> None:
    if "bundle" in flags:
        from headrace.executor.provision.modules import unpack_beside_headrace

        unpack_beside_headrace(flags["bundle"], flags.get("bundle_file", ""))
    if requirements := [word.partition("=")[2] for word in sys.argv if word.startswith(_PACKAGE_FLAGS)]:
        from headrace.executor.provision.packages import install

        install(requirements)


@contextmanager
def _advising(flags: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if not flags.get("component", "headrace.").startswith("headrace."):
            from headrace.executor.provision.modules import advise

            advise(error, flags)
        raise


def _log_like_stock() -> None:
    """Components count on `logging.info` being shown."""
    logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")


@showing_log()
def main() -> int:
    if {"-h", "--help"} & set(sys.argv[1:]):
        print(__doc__)
        return 0
    # A log is read while the task runs, and in order.
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    flags = _parse(sys.argv[1:])
    is_users = not flags.get("component", "").startswith("headrace.")
    if is_users:
        local_hooks.log_what_is_used()
    try:
        _run(flags, is_users)
    except BaseException as error:
        # `headrace debug` ends with the cause itself.
        debugged = is_users and local_hooks.POST_MORTEM in os.environ
        code = report_failure(error, users_code=is_users, brief=debugged)
        local_hooks.post_mortem(error)
        return code
    return 0


if __name__ == "__main__":
    sys.exit(main())
