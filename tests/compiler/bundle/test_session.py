"""Components of notebooks and scripts. Most cases use a namespace with a history, as IPython keeps it."""

import contextlib
import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from headrace.code.statements import read_cells
from headrace.compiler.targets import compile_text
from headrace.errors import DefinitionError
from headrace.executor import unpack
from tests.support.images import containers_of, run_in


def from_cells(*cells):
    cells = ["from headrace import component", *map(textwrap.dedent, cells)]
    namespace = {"__name__": "__main__", "_ih": cells}
    for cell in cells:
        with contextlib.suppress(ZeroDivisionError):
            exec(cell, namespace)
    return containers_of(compile_text(namespace["step"]))["step"]


def step(body):
    return f"@component\ndef step() -> str:\n    return repr({body})"


def source_in(task):
    files = unpack.files_of(task["command"][-1].removeprefix("--bundle="))
    return b"".join(text for name, text in files.items() if not name.startswith("headrace/")).decode()


def test_imports_constants_and_helpers_travel_and_experiments_do_not(python, tmp_path):
    task = from_cells(
        "from __future__ import annotations\nimport os, re, enum, functools\nimport pandas as pd",
        "os.environ['NOTEBOOK_TEST'] = 'hunter2'; del os.environ['NOTEBOOK_TEST']",
        "from dataclasses import dataclass\nRATE = 1\nCOLUMNS = ['a']\nCOLUMNS.append('b')",
        "df = pd.DataFrame({'a': [1], 'b': [2]}, columns=COLUMNS)\nprint(df[COLUMNS])",
        """
        class Mode(enum.Enum):
            FAST = 1
        @dataclass
        class Settings:
            rate: float
            mode: Mode = Mode.FAST
        @functools.cache
        def helper(text):
            return re.sub(PATTERN, os.sep, text)
        """,
        "RATE = 0.5\nSETTINGS = Settings(RATE * 2)\nPATTERN = re.compile('-')",
        "df.columns.map(helper)",
        step("(SETTINGS.rate, SETTINGS.mode.name, COLUMNS, helper('a-b'))"),
    )
    assert run_in(python, task, tmp_path).value == "(1.0, 'FAST', ['a', 'b'], 'a/b')"
    assert not [word for word in ("pandas", "hunter2", "df") if word in source_in(task)]


def test_a_record_or_a_list_may_hold_a_path():
    made = "X = [Place(Path('a'))]\nX.append(Path('b'))"
    record = "class Place(NamedTuple):\n    path: Path"
    task = from_cells("from pathlib import Path\nfrom typing import NamedTuple", record, made, step("X"))
    assert made in source_in(task)


def test_trying_a_component_out_brings_no_warnings(caplog):
    from_cells(
        step("1"), "text = eval('1')", "print(step.python_func(), text)\nstep.python_func().count(str(text))"
    )
    assert not caplog.text


def test_running_cells_again_changes_nothing():
    assert from_cells("N = 1", step("N")) == from_cells("N = 2", step("0"), "N = 1", "print", step("N"))
    assert from_cells("N = 1", step("N")) != from_cells("N = 2", step("N"))


SCALER = "import dataclasses\n@dataclasses.dataclass\nclass Scaler:\n    def fit(self): self._mean = 5"


def test_an_unchanged_array_set_and_object_travel_also_from_a_timed_cell():
    timed = "get_ipython().run_cell_magic('time', '', 'N = 7\\n')"
    assert [statement.normal for statement in read_cells([timed])] == ["N = 7"]
    values = "ALL = np.arange(6), np.array([None, 'a b']), {1, 2}, Scaler()"
    assert values in source_in(from_cells(SCALER, "import numpy as np", values, step("ALL")))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            ["import pandas as pd\ndf = pd.DataFrame()", step("df")],
            r"df: this DataFrame .*`df = pd.DataFrame\(\)`",
        ),
        (["import random\nN = 1\nN = random.random()", step("N")], "N: this float depends on the session"),
        (["import random\nL = list(range(99))\nrandom.shuffle(L)", step("L")], r"L: .*random.shuffle\(L\)"),
        (["import sys\nN = len(sys.argv)", step("N")], "N: this int depends"),
        (["import time\nT = time.time()\ndef helper(): return T", step("helper()")], "T: this float"),
        (["import time\nT = time.time()\n@component\ndef step(t: float = T): ..."], "T: this float"),
        (["import numpy as np\nA = np.arange(6)", "A = A.reshape(2, 3)", step("A")], "A: this ndarray"),
        (["import numpy as np\nA = np.zeros(2)", "A = A.astype('int64')", step("A")], "A: this ndarray"),
        (["S = {1}", "S.clear()", step("S")], "S: this set"),
        ([SCALER, "S = Scaler()", "S.fit()", step("S._mean")], "S: this Scaler"),
        (["N = 1", "1 / 0\nN = 2", step("N")], "N: this int"),
        (
            ["def helper(): return 1", "1 / 0\ndef helper(): return 2", step("helper()")],
            "helper: it is not what",
        ),
        ([step("1"), "1 / 0\n" + step("2")], "step: it is not what its latest source defines"),
        ([step("display(1)")], "display: it exists only in a notebook's kernel"),
        ([step("later")], "later: it is not defined yet"),
    ],
)
def test_what_cannot_travel_is_refused_by_name(cells, message):
    with pytest.raises(DefinitionError, match=message):
        from_cells(*cells)


def test_a_task_that_loads_a_pickle_gets_what_another_may_have_put_in_it():
    task = from_cells(
        "import pickle\nclass Model: ...\ndef passed(): ...\ndef called(): ...\nclass Unused: ...",
        "@component\ndef fit() -> str:\n    return pickle.dumps([Model(), passed, called()]).hex()",
        step("pickle.loads(b'')"),
    )
    assert [name for name in ("Model", "passed", "called", "Unused") if name in source_in(task)] == [
        "Model",
        "passed",
    ]


def test_a_wrapper_that_is_applied_by_a_call_travels(python, tmp_path):
    task = from_cells(
        "import functools\ndef loud(f): return functools.wraps(f)(lambda: f().upper())",
        "def step() -> str: return 'a'",
        "step = component(loud(step))",
    )
    assert run_in(python, task, tmp_path).value == "A"


def test_an_object_of_an_imported_class_that_the_session_changed_is_refused(project, monkeypatch):
    project({"scaling.py": SCALER})
    monkeypatch.syspath_prepend(".")
    cells = ["from scaling import Scaler", "S = Scaler()"]
    assert "S = Scaler()" in source_in(from_cells(*cells, step("S")))
    with pytest.raises(DefinitionError, match="S: this Scaler"):
        from_cells(*cells, "S.fit()", step("S"))


def test_what_stays_in_the_session_is_warned_of(project, caplog, monkeypatch):
    project({"settings.py": "import types\nFIT = types.SimpleNamespace(depth=1)"})
    monkeypatch.syspath_prepend(".")
    monkeypatch.setenv("STAGE", "prod")
    cells = ["import os\nfrom settings import FIT", "FIT.depth = 2", "STAGE = os.getenv('STAGE', 'test')"]
    from_cells(*cells, step("(FIT.depth, STAGE)"))
    assert "`FIT.depth = 2` is left behind" in caplog.text
    assert "the variable STAGE is set here" in caplog.text


def test_a_script_ships_its_component_and_none_of_its_work(project, python, tmp_path):
    script = """
        from kfp import compiler, dsl
        from headrace import component
        from maths import FACTOR

        print(open("local.txt").read())

        @component
        def scale(n: int) -> int:
            return helper(n)

        @dsl.pipeline
        def main():
            scale(n=1)

        def helper(n):
            return FACTOR // n

        compiler.Compiler().compile(main, "main.yaml")
    """
    project({"my-train.py": script, "maths.py": "FACTOR = 6", "local.txt": ""})
    subprocess.run([sys.executable, "my-train.py"], check=True)
    task = containers_of(Path("main.yaml").read_text())["scale"]
    assert run_in(python, task, tmp_path, values={"n": 2}).value == 3
    assert 'File "my-train.py", line 16, in helper' in run_in(python, task, tmp_path, values={"n": 0}).stderr


@pytest.mark.shipping
def test_a_component_of_a_real_kernel_runs_and_ships(project, python, tmp_path, monkeypatch):
    from jupyter_client import KernelManager

    project({"maths.py": "FACTOR = 6"})
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    manager = KernelManager(ip="127.0.0.1")
    manager.start_kernel()
    client = manager.client()
    client.start_channels()

    def cell(code):
        reply = client.execute_interactive(textwrap.dedent(code), timeout=120, output_hook=lambda _: None)
        return reply["content"].get("evalue")

    pipeline = "@dsl.pipeline\ndef main(n: int = 2) -> int:\n    return scale(n=n).output"
    try:
        client.wait_for_ready(timeout=120)
        assert not cell("%xmode Plain\nimport json, math\nfrom kfp import compiler, dsl, local")
        assert not cell("import headrace.testing\nfrom headrace import component\nfrom maths import FACTOR")
        assert not cell("%%time\nOFFSET = 1\ndef helper(n):\n    return math.floor(FACTOR / n) + OFFSET")
        assert not cell("@component\ndef scale(n: int) -> int:\n    return helper(n)")
        assert not cell(pipeline)
        assert not cell("compiler.Compiler().compile(main, 'main.yaml')")
        assert not cell("seen = [headrace.testing.run_pipeline(main).outputs['Output']]")
        assert not cell("local.init(local.SubprocessRunner(use_venv=False), enable_caching=True)")
        for code in ("seen.append(main().output)", "OFFSET = 10", pipeline, "seen.append(main().output)"):
            assert not cell(code)
        assert not cell("with open('seen.json', 'w') as file: json.dump(seen, file)")
        assert not cell("import random\nOFFSET = random.random()")
        assert "OFFSET: this float depends on the session" in cell(pipeline)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert json.loads(Path("seen.json").read_text()) == [4, 4, 13]
    Path("maths.py").unlink()
    task = containers_of(Path("main.yaml").read_text())["scale"]
    assert run_in(python, task, tmp_path, values={"n": 3}).value == 3
    assert '_cell_of_helper.py", line 4, in helper' in run_in(python, task, tmp_path, values={"n": 0}).stderr
