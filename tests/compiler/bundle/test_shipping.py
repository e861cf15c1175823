"""`--ship-code`, and the digest that stands for code which is not shipped."""

import ast
import importlib.metadata
import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from headrace.cli.deploy import compile_files
from headrace.cli.sources import compiled
from headrace.compiler.bundle import runtime
from headrace.compiler.bundle.shipping import Shipper
from headrace.compiler.submit.request import Where, prepare
from headrace.compiler.targets import for_target
from headrace.errors import DefinitionError, InputError
from headrace.executor import unpack
from tests.support.commands import headrace
from tests.support.images import command_of, containers_of, run_in

SHOP = {
    "shop/__init__.py": "",
    "shop/maths.py": """
        FACTOR = 2

        def scale(n):
            return FACTOR * 10 // n
    """,
    "shop/registry.py": "import os\nos.environ['REGISTERED'] = '1'\n",
    "shop/unused.py": "",
    "shop/prices.csv": "1,2\n",
    ".env": "TOKEN=abc\n",
    "shop/flow.py": """
        import os, time
        import yaml
        from kfp import dsl

        import shop.registry as _registry
        from headrace import component
        from .maths import scale

        @component
        def price(n: int) -> int:
            return scale(n) + int(os.environ["REGISTERED"])

        @component
        def dump(n: int) -> str:
            return yaml.dump(n)

        @component
        def wait():
            try:
                print("waiting")
                time.sleep(60)
            finally:
                print("cleaning up")

        @dsl.pipeline
        def main(n: int = 5) -> int:
            with dsl.If(n == 99):
                dump(n=n)
                wait()
            return price(n=n).output
    """,
}


def shipped(pipeline="shop/flow.py:main", root=None, **settings):
    source, shipper = compiled(pipeline), Shipper(root)
    text = for_target(source.text, source.name, "kubeflow", shipper=shipper, **settings)
    shipper.upload()
    return text


def files_in(container):
    return unpack.files_of(container["command"][-1].removeprefix("--bundle="))


def test_a_task_runs_in_an_image_that_has_only_python(project, python, tmp_path, caplog):
    project(SHOP)
    caplog.set_level("INFO", "headrace")
    tasks = containers_of(shipped())
    shutil.rmtree("shop")
    assert subprocess.run([python, "-c", "import headrace"], capture_output=True).returncode
    (scratch := tmp_path / "scratch").mkdir()
    env = {"HEADRACE_SCRATCH": str(scratch)}
    assert run_in(python, tasks["price"], tmp_path / "task", values={"n": 5}, env=env).value == 5
    assert not list(scratch.iterdir())

    own = [name for name in files_in(tasks["price"]) if not name.startswith("headrace/")]
    assert own == ["shop/__init__.py", "shop/flow.py", "shop/maths.py", "shop/registry.py"]
    assert not [name for name in files_in(tasks["price"]) if "storage" in name or "reports" in name]
    assert "price ships shop/__init__.py, shop/flow.py, shop/maths.py" in caplog.text
    assert tasks["price"]["image"].startswith("docker.io/library/python:3.")
    # Argo, Kubernetes and the launcher each expand one of these.
    assert not [word for word in tasks["price"]["command"] if "$" in word or "{{" in word]

    failed = run_in(python, tasks["price"], tmp_path / "task", values={"n": 0})
    assert failed.returncode == 4
    assert 'File "shop/flow.py", line 11, in price\n    return scale(n)' in failed.stderr
    assert 'File "shop/maths.py", line 4, in scale' in failed.stderr

    assert "dump imports yaml, which neither" in caplog.text
    assert "price imports" not in caplog.text
    lacking = run_in(python, tasks["dump"], tmp_path / "task", values={"n": 1})
    assert "No module named 'yaml'. Add \"PyYAML\" to the component's packages" in lacking.stderr
    assert "PyYAML" in (tmp_path / "task" / "executor_error.json").read_text()

    with subprocess.Popen(command_of(tasks["wait"], python, tmp_path), stdout=subprocess.PIPE) as waiting:
        assert waiting.stdout.readline() == b"waiting\n"
        waiting.terminate()
        assert waiting.stdout.read() == b"cleaning up\n"
    assert waiting.returncode == 128 + signal.SIGTERM


def test_the_same_source_gives_the_same_bytes_anywhere(project, tmp_path, monkeypatch):
    project(SHOP)
    first = shipped()
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    project(dict(reversed(SHOP.items())))
    os.utime("shop/maths.py", (0, 0))
    assert shipped() == first


@pytest.mark.parametrize(
    "make", [shipped, lambda: compiled("shop/flow.py:main").text], ids=["shipped", "not"]
)
def test_an_edit_changes_the_command_of_the_tasks_that_it_affects(project, make):
    def after(name, old, new):
        project(SHOP | {name: SHOP[name].replace(old, new)})
        return containers_of(make())

    before = after("shop/unused.py", "", "")
    for edit, affected in [
        (("shop/maths.py", "= 2", "= 3"), {"price"}),
        (("shop/flow.py", "sleep(60)", "sleep(61)"), {"wait"}),
        (("shop/registry.py", "'1'", "'2'"), {"price", "dump", "wait"}),
        (("shop/unused.py", "", "x = 1"), set()),
    ]:
        assert {name for name, task in after(*edit).items() if task != before[name]} == affected


def test_a_local_run_needs_no_source_and_names_missing_packages(project):
    needing = '@component(packages=["no-such-package==1", "pyyaml>=1"])\n        def price'
    project(SHOP | {"shop/flow.py": SHOP["shop/flow.py"].replace("@component\n        def price", needing)})
    Path("main.yaml").write_text(shipped())
    shutil.rmtree("shop")
    done = headrace("run", "main.yaml", "--json", env={"PIP_NO_INDEX": "1"})
    assert done.json()["Output"] == 5
    assert "installs nothing: pip install no-such-package==1\n" in done.stderr


def test_a_module_that_another_imports_keeps_its_names(project, python, tmp_path):
    steps = """
        from kfp import dsl
        from headrace import component

        LIMIT = 7

        @component
        def limit() -> int:
            import helper
            return helper.LIMIT

        @dsl.pipeline
        def main():
            limit()
    """
    project({"steps.py": steps, "helper.py": "from steps import LIMIT"})
    assert run_in(python, containers_of(shipped("steps.py:main"))["limit"], tmp_path).value == 7


def test_child_processes_find_the_code(project, python, tmp_path):
    steps = """
        import multiprocessing
        from headrace import component

        def square(n):
            return n * n

        @component
        def squares() -> list[int]:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pool.map(square, [2, 3])
    """
    project({"steps.py": steps})
    assert run_in(python, containers_of(shipped("steps.py:squares"))["squares"], tmp_path).value == [4, 9]


READER = """
    import pandas as pd
    from headrace import Output, Source, component, storage
    from headrace.reports import Report

    @component(packages=%r)
    def read(raw: Source, report: Output[Report]) -> pd.DataFrame:
        with storage.open(raw) as file:
            return pd.read_csv(file)
"""


@pytest.mark.parametrize(("own", "clients"), [([], 2), (["boto3", "Pandas==2.3"], 0)])
def test_storage_and_reports_come_with_what_they_need(project, own, clients, caplog):
    project({"steps.py": READER % own})
    task = containers_of(shipped("steps.py:read"))["read"]
    assert {"headrace/storage/backends/s3.py", "headrace/reports/page.html"} <= files_in(task).keys()
    added = {w.partition("=")[2].partition(">")[0] for w in task["args"] if w.startswith("--our_package=")}
    assert {"jinja2", "pyarrow", "requests"} <= added
    ours = f"pandas=={importlib.metadata.version('pandas')[0]}.*"
    assert (ours in added, len(added & {"boto3", "google-cloud-storage"})) == (not own, clients)
    assert not caplog.text


def large(decorator="@dsl.pipeline"):
    return SHOP | {
        "shop/maths.py": SHOP["shop/maths.py"]
        + f"\n        TABLE = '{random.Random(0).randbytes(100_000).hex()}'",
        "shop/flow.py": SHOP["shop/flow.py"].replace("@dsl.pipeline", decorator),
    }


def test_large_code_is_refused_with_its_biggest_files_named(project):
    project(large())
    with pytest.raises(InputError, match=r"biggest files are shop/maths\.py \(.*pipeline_root"):
        shipped()


def test_large_code_goes_to_the_pipeline_s_root_under_its_digest(project, python, tmp_path):
    project(large(f"@dsl.pipeline(pipeline_root={str(tmp_path / 'root')!r})"))
    compile_files("shop/flow.py:main", "kubeflow", "out", False, ship_code=True)
    shutil.rmtree("shop")
    (stored,) = (tmp_path / "root" / "headrace-code").iterdir()
    task = containers_of(Path("out/main.yaml").read_text())["price"]
    assert task["command"][-1] == f"--bundle=sha256:{stored.name}"
    given = {"values": {"n": 5}, "inputs": {"headrace_code": stored}}
    assert run_in(python, task, tmp_path, **given).value == 5
    assert headrace("run", "out/main.yaml", "--json").json()["Output"] == 5
    stored.write_bytes(stored.read_bytes()[:-1])
    assert "does not match its digest" in run_in(python, task, tmp_path, **given).stderr


SWEEP = {
    "steps.py": """
        from kfp import dsl, kubernetes
        from headrace import component

        @component
        def tell(status: dsl.PipelineTaskFinalStatus): ...

        @component
        def spare():
            print(kubernetes)
    """,
    "flow.py": """
        from kfp import dsl
        from headrace import component
        from steps import spare, tell

        @component
        def fit(n: int): ...

        @dsl.pipeline
        def main(sizes: list[int] = [1]):
            with dsl.ExitHandler(tell()), dsl.ParallelFor(sizes) as n:
                fit(n=n)
    """,
}


def test_a_name_that_nothing_uses_does_not_bring_its_module(project):
    project(SWEEP)
    assert "steps.py" not in files_in(containers_of(shipped("flow.py:main"))["fit"])


def test_only_what_the_image_lacks_is_warned_of(project, caplog):
    project(SWEEP)
    shipped("steps.py:spare", image="example.org/headrace:1")
    assert 'add "kfp-kubernetes" to packages' in caplog.text
    shipped("flow.py:main", image="example.org/headrace:1")
    assert "tell imports" not in caplog.text
    shipped("flow.py:main")
    assert "tell imports kfp," in caplog.text


def test_a_loop_over_a_default_list_counts_its_items(project, caplog):
    project(SWEEP)
    source = compiled("flow.py:main")
    for_target(source.text, "main", "kubeflow", shipper=Shipper())
    assert "1 MiB" not in caplog.text
    for_target(source.text, "main", "kubeflow", shipper=Shipper(given=["sizes"]))
    assert "about 11 tasks, counting" in caplog.text


def test_many_tasks_would_overfill_kubeflow_s_workflow(project, tmp_path, caplog):
    loop = "with dsl.ParallelFor(list(range(20))):\n                price(n=n)\n            with dsl.If"
    project(SHOP | {"shop/flow.py": SHOP["shop/flow.py"].replace("with dsl.If", loop)})
    source = compiled("shop/flow.py:main")
    for_target(source.text, "main", "vertex", shipper=Shipper())
    assert "1 MiB" not in caplog.text
    assert files_in(containers_of(shipped())["price"])
    assert "about 23 tasks, counting" in caplog.text
    tasks = containers_of(shipped(root=str(tmp_path / "root")))
    assert all(task["command"][-1].startswith("--bundle=sha256:") for task in tasks.values())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"helper.py": f"KEY = '''-----BEGIN PRIVATE KEY-----\n{'A' * 64}'''"},
            "helper.py holds a private key",
        ),
        ({"helper.so": "x"}, "helper.so is not Python source"),
    ],
)
def test_what_is_not_code_is_refused(project, files, message):
    project({"steps.py": "from headrace import component\n@component\ndef f():\n    import helper", **files})
    with pytest.raises(DefinitionError, match=message):
        shipped("steps.py:f")


def test_what_cannot_be_seen_is_warned_of(project, caplog):
    steps = """
        import importlib
        from headrace import component

        @component
        def f(name: str):
            importlib.import_module(name), open(__file__ + ".json")
    """
    project({"steps.py": steps})
    shipped("steps.py:f")
    assert "loads code with importlib.import_module" in caplog.text
    assert "steps.py, line 4, looks for a file beside the code" in caplog.text


def test_yaml_is_shipped_only_with_the_source_that_it_came_from(project):
    project(SHOP)
    Path("main.yaml").write_text(compiled("shop/flow.py:main").text)
    assert shipped("main.yaml") == shipped()
    project({"shop/maths.py": "def scale(n): return 0"})
    with pytest.raises(InputError, match=r"shop\.flow:price has changed since"):
        shipped("main.yaml")


@pytest.mark.parametrize(
    ("image", "ships", "warns"),
    [
        ("registry.example.org/ml/headrace:1", False, True),
        ("ml/headrace:1", True, False),
        ("ml/shop:1", False, False),
    ],
)
def test_submit_warns_of_the_plain_image(project, image, ships, warns, caplog):
    project(SHOP)
    source = compiled("shop/flow.py:main")
    text = for_target(source.text, "main", "kubeflow", image=image, shipper=Shipper() if ships else None)
    assert {task["image"] for task in containers_of(text).values()} == {image}
    prepare(text, "main", Where("kubeflow", "http://127.0.0.1:1"), {}, None)
    assert ("shop.flow:price runs in" in caplog.text) == warns


@pytest.mark.parametrize("bundle", ["", "not base64", "eJzT09NPZKgAAAPIAWU="])
def test_a_damaged_bundle_is_refused(bundle):
    with pytest.raises(ValueError, match="damaged"):
        unpack.files_of(bundle)


def test_headrace_s_part_keeps_its_lines_and_needs_only_the_standard_library():
    from headrace.compiler.bundle.requirements import uncovered

    files = runtime.files_for([])
    root = Path(unpack.__file__).parents[2]
    for name, content in files.items():
        kept, whole = (
            [(type(node), node.lineno) for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)]
            for text in (content, (root / name).read_text())
        )
        assert kept == whole
    at_once = [s for name in files for s in runtime.statements_in(name) if not s.is_definition]
    assert not uncovered(at_once, ["headrace"], [])
    assert not [name for name in files if name.split("/")[1] in ("storage", "formats", "reports")]


WRAPPED = """
    import functools
    from headrace import component

    def doubled(function):
        @functools.wraps(function)
        def wrapper():
            return 2 * function()
        return wrapper

    def plain() -> int:
        return 21
"""


def test_a_wrapper_that_is_applied_by_a_call_runs_too(project, python, tmp_path):
    project({"steps.py": WRAPPED + "    step = component(doubled(plain))"})
    assert run_in(python, containers_of(shipped("steps.py:step"))["plain"], tmp_path).value == 42


def test_a_wrapper_that_a_task_cannot_reach_is_refused(project):
    flow = "from steps import *\nstep = component(doubled(plain))"
    project({"steps.py": WRAPPED, "flow.py": flow})
    with pytest.raises(DefinitionError, match="would run it without the wrapper"):
        shipped("flow.py:step")


MODEL = "class Model:\n    def predict(self): return 7\n"
FIT = "@component\ndef fit() -> str:\n    return pickle.dumps(Model()).hex()\n"
SCORE = "@component\ndef score(model: str) -> int:\n    return pickle.loads(bytes.fromhex(model)).predict()\n"
TOP = "import pickle\nfrom headrace import component\n"
FLOW = "from kfp import dsl\n@dsl.pipeline\ndef main():\n    score(model=fit().output)\n"
IMPORT = "from lib.models import Model\n"
APART = {"flow.py": "from a import fit\nfrom b import score\n" + FLOW, "b.py": TOP + SCORE}


@pytest.mark.parametrize(
    "files",
    [
        {"flow.py": TOP + MODEL + FIT + SCORE + FLOW},
        {"flow.py": TOP + IMPORT + FIT + SCORE + FLOW},
        {**APART, "a.py": TOP + MODEL + FIT},
        {**APART, "a.py": TOP + IMPORT + FIT},
    ],
)
def test_a_task_that_loads_a_pickle_gets_its_classes(project, python, tmp_path, files):
    files = {"lib/__init__.py": "", "lib/models.py": MODEL, **files}
    project(files)
    tasks = containers_of(shipped("flow.py:main"))
    model = run_in(python, tasks["fit"], tmp_path).value
    project({name: text.replace("return 7", "return 80") for name, text in files.items()})
    edited = containers_of(shipped("flow.py:main"))
    assert [
        run_in(python, one["score"], tmp_path, values={"model": model}).value for one in (tasks, edited)
    ] == [7, 80]


SETTINGS = {
    "settings.py": """
        RATE, _CALLS = 1, 0
        DEPTH = 3
        COLUMNS = ["a"]
        CACHE = {}
        class Limits:
            rows: int = 10
        def helper():
            CACHE["a"] = 1
            return DEPTH in {1, 2}
    """,
    "steps.py": """
        import settings
        from headrace import component
        settings.COLUMNS.append("b")

        @component
        def step() -> bool:
            return settings.helper()
    """,
}


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("settings.helper()", ""),
        ("settings.DEPTH = 5", "settings.DEPTH is 5 here, and 3 in a task"),
        ("settings.Limits.rows = 5", "settings.Limits.rows is 5 here, and 10 in a task"),
        (
            "open('settings.py', 'w').write('def helper(): return 0')",
            "helper in settings.py was edited after it was imported",
        ),
    ],
)
def test_what_differs_here_from_the_source_is_warned_of(project, caplog, line, warning):
    project({**SETTINGS, "flow.py": f"import settings\nfrom steps import step\n{line}"})
    compiled("flow.py:step")
    assert warning in caplog.text
    assert caplog.text.count("may not run as it does here") == bool(warning)


def test_a_file_that_the_code_names_is_warned_of_and_a_named_module_is_followed(project, caplog):
    steps = """
        import importlib, os
        from headrace import component

        @component
        def f() -> bool:
            return os.path.exists("conf/a.json") and importlib.import_module(".extra", package="lib").ON
    """
    project({"steps.py": steps, "conf/a.json": "{}", "lib/extra.py": "ON = True"})
    assert "lib/extra.py" in files_in(containers_of(shipped("steps.py:f"))["f"])
    assert "names the file conf/a.json, and only code is shipped" in caplog.text
