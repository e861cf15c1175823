"""Runs the installed command as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
HEADRACE = str(Path(sys.executable).with_name("headrace"))


def headrace(*arguments, code=0, cwd=None, env=None):
    """Returns the finished process, with `.last` as its last line and `.json()` for its output."""
    done = subprocess.run(
        [HEADRACE, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env={**os.environ, **(env or {})},
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert ("Traceback" in done.stderr) <= (code == 4), done.stderr
    done.last = done.stderr.rstrip().rpartition("\n")[2]
    done.json = lambda: json.loads(done.stdout)
    return done


def params(**values):
    return [
        word
        for name, value in values.items()
        for word in ("--param", f"{name}={json.dumps(value) if isinstance(value, list | dict) else value}")
    ]
