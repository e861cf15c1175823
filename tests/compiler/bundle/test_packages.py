"""`packages=[...]`, installed by the real pip."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from headrace import component, storage
from headrace.errors import DefinitionError
from headrace.executor.provision import packages
from tests.compiler.bundle.test_shipping import shipped
from tests.support.commands import headrace
from tests.support.images import bare_python, containers_of, run_in

STEPS = """
    import subprocess, sys
    from headrace import component

    @component(packages=["greeting==%d"])
    def versions() -> list[int]:
        import greeting, letters

        child = subprocess.check_output([sys.executable, "-c", "import greeting; print(greeting.VERSION)"])
        return [greeting.VERSION, letters.VERSION, int(child)]
"""


def publish(index, name, version, requires=""):
    """Adds a wheel to a package index in a folder."""
    (index / name).mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(index / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"VERSION = {version}")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    links = (f'<a href="{file.name}">{file.name}</a>' for file in (index / name).glob("*.whl"))
    (index / name / "index.html").write_text("<!doctype html>" + "".join(links))


@pytest.mark.parametrize("given", ["pandas", ["--index-url", "x"], [""], [3], None])
def test_packages_are_a_list_of_requirements(given):
    with pytest.raises(DefinitionError, match="packages: expected a list"):
        component(packages=given)


def test_pip_is_not_started_for_what_is_plainly_there(monkeypatch):
    monkeypatch.setattr(packages, "_run", lambda *_: pytest.fail("pip was started"))
    packages.install(["pytest", f"pytest=={pytest.__version__}", "PyYAML>=5.10", "PyYAML==6.*"])
    assert not any(
        map(
            packages._is_surely_there,
            ["pytest>=999", "pytest==1", "pytest==1.*", "pytest[x]", "no-such-package"],
        )
    )


@pytest.mark.shipping
@pytest.mark.parametrize("has_pip", [True, False])
def test_they_come_from_pip_s_index_and_leave_the_image_alone(project, tmp_path, has_pip):
    for version in (1, 2):
        publish(tmp_path / "index", "greeting", version, "Requires-Dist: letters\n")
        publish(tmp_path / "index", "letters", version)
    python = bare_python(tmp_path / "image")
    env = {"PIP_INDEX_URL": (tmp_path / "index").as_uri(), "PIP_FIND_LINKS": "", "PIP_EXTRA_INDEX_URL": ""}
    if has_pip:
        subprocess.run([python, "-m", "ensurepip"], check=True)
    older = [sys.executable, "-m", "pip", "--python", python, "install", "greeting==1", "letters==1"]
    subprocess.run(older, env=os.environ | env, check=True)

    tasks = []
    for version in (2, 3):
        project({"steps.py": STEPS % version})
        tasks.append(containers_of(shipped("steps.py:versions"))["versions"])
    done = run_in(python, tasks[0], tmp_path, env=env)
    assert done.value == [2, 1, 2], done.stderr
    assert subprocess.check_output([python, "-c", "import greeting; print(greeting.VERSION)"]) == b"1\n"
    failed = run_in(python, tasks[1], tmp_path, env=env)
    assert (failed.returncode, "pip could not install greeting==3" in failed.stderr) == (3, True)


@pytest.mark.shipping
def test_a_user_who_is_not_root_and_has_no_home_can_install(project):
    python = shutil.which("python3", path="/usr/bin")
    able = python and not subprocess.run([python, "-c", "import pip, tomllib"]).returncode
    if not able:
        pytest.skip("needs the system's Python 3.11 or later, with pip")
    project({"steps.py": STEPS % 1})
    task = containers_of(shipped("steps.py:versions"))["versions"]
    with storage.scratch(Path("/tmp")) as folder:
        publish(folder / "index", "greeting", 1, "Requires-Dist: letters\n")
        publish(folder / "index", "letters", 1)
        folder.chmod(0o777)
        env = {"PIP_INDEX_URL": (folder / "index").as_uri(), "PIP_FIND_LINKS": "", "HOME": "/nonexistent"}
        env |= {"HEADRACE_SCRATCH": str(folder)}
        done = run_in(python, task, folder, env=env, user=65534 if os.getuid() == 0 else None)
    assert done.value == [1, 1, 1], done.stderr


TRAINING = """
    import pandas as pd
    from kfp import dsl
    from headrace import Output, Source, component, storage
    from headrace.reports import Report

    @component(packages=["requests", "pandas", "scikit-learn"])
    def score(raw: Source, report: Output[Report]) -> float:
        from sklearn.linear_model import LinearRegression

        with storage.open(raw) as file:
            table = pd.read_csv(file)
        report.table("Summary", table.describe())
        report.markdown("A **line**.")
        return round(LinearRegression().fit(table[["x"]], table.y).coef_[0], 6)
"""


@pytest.mark.shipping
def test_real_packages_give_the_result_of_a_local_run(project, tmp_path):
    project({"steps.py": TRAINING, "points.csv": "x,y\n1,3\n2,5\n3,7\n"})
    raw = str(Path("points.csv").absolute())
    task = containers_of(shipped("steps.py:score"))["score"]
    python = bare_python(tmp_path / "image", with_pip=True)
    done = run_in(python, task, tmp_path, values={"raw_uri": raw}, outputs=["report"])
    local = headrace("run", "steps.py:score", "--param", f"raw_uri={raw}", "--json").json()
    assert done.value == local["Output"] == 2, done.stderr
    assert "<strong>line</strong>" in (tmp_path / "report").read_text()
