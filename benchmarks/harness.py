"""What every benchmark shares: timing, whole-process measurement, and ratios beside their targets."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

os.environ.update(NO_GCE_CHECK="true", AWS_EC2_METADATA_DISABLED="true")
os.environ["PATH"] += os.pathsep + str(Path(__file__).parents[1] / ".cache" / "tools" / "bin")

HEADRACE = str(Path(sys.executable).with_name("headrace"))

# A child's peak memory starts at its parent's, so a small process in between does the spawning.
_SPAWN = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - started
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(sys.argv[1], "w") as file:
    print(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def run_process(command, **options):
    """Runs a command to its end and returns what it used. A failure raises, with its output."""
    with tempfile.NamedTemporaryFile("r") as figures:
        done = subprocess.run(
            [sys.executable, "-S", "-c", _SPAWN, figures.name, *map(str, command)],
            capture_output=True,
            text=True,
            **options,
        )
        if done.returncode:
            raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return Usage(*map(float, figures.read().split()))


def seconds(work):
    """Times one call."""
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(*measures, repeats=3):
    """Calls each measure in turn, `repeats` times over, so that drift falls on all sides alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [statistics.median(values) for values in zip(*rounds, strict=True)]


def show(name, value, unit="x", *, at_most=None, at_least=None, detail=""):
    """Prints one figure beside its target, if it has one."""
    if at_most is not None:
        verdict, target = "met" if value <= at_most else "MISSED", f"at most {at_most:g}{unit}"
    elif at_least is not None:
        verdict, target = "met" if value >= at_least else "MISSED", f"at least {at_least:g}{unit}"
    else:
        verdict = target = ""
    figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    print(f"{verdict:<7}{name:<66}{figure + unit:>11}  {target:<18}{detail}".rstrip(), flush=True)
