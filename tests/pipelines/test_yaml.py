"""The checked-in YAML, as the platforms' own code reads it."""

import subprocess
import sys

import pytest
import yaml
from google.auth.credentials import AnonymousCredentials
from google.cloud import aiplatform
from google.protobuf import json_format
from kfp.pipeline_spec import pipeline_spec_pb2

from headrace.ir.parse import read_plan
from headrace.ir.plan import Dag
from headrace.ir.rules.kubeflow import kubeflow_problems
from headrace.ir.rules.vertex import vertex_problems
from tests.support.commands import ROOT

PIPELINES = sorted(ROOT.glob("pipelines/*.yaml"))
COMPONENTS = sorted(ROOT.glob("components/*/component.yaml"))


def tasks_of(path):
    spec = yaml.safe_load(path.read_text())
    for component in (spec["root"], *spec["components"].values()):
        for name, task in component.get("dag", {}).get("tasks", {}).items():
            if label := spec["components"][task["componentRef"]["name"]].get("executorLabel"):
                yield name, task, spec["deploymentSpec"]["executors"][label]["container"]


@pytest.mark.parametrize(
    "path", [*PIPELINES, *COMPONENTS], ids=lambda path: path.relative_to(ROOT).as_posix()
)
def test_it_parses_strictly_and_builds_a_vertex_job(path):
    (document,) = yaml.safe_load_all(path.read_text())
    spec = json_format.ParseDict(document, pipeline_spec_pb2.PipelineSpec())
    json_format.ParseDict(document["deploymentSpec"], pipeline_spec_pb2.PipelineDeploymentConfig())
    job = aiplatform.PipelineJob(
        "test",
        str(path),
        pipeline_root="gs://b/r",
        project="p",
        location="us-central1",
        credentials=AnonymousCredentials(),
    )
    assert job.job_id.startswith(spec.pipeline_info.name)
    assert {tuple(container["command"]) for _, _, container in tasks_of(path)} == {
        ("python3", "-m", "headrace.executor")
    }


@pytest.mark.parametrize("path", PIPELINES, ids=lambda path: path.stem)
def test_a_shipped_pipeline_breaks_no_rule_of_either_platform(path):
    plan = read_plan(path.read_text(), path.name)
    assert kubeflow_problems(plan) + vertex_problems(plan) == []


def test_every_task_has_safe_defaults():
    tasks = [(path.stem, *task) for path in PIPELINES for task in tasks_of(path)]
    assert len(PIPELINES) == 6
    cached = [
        (pipeline, name, task)
        for pipeline, name, task, _ in tasks
        if task["cachingOptions"].get("enableCache")
    ]
    ((pipeline, name, task),) = cached
    assert (pipeline, name) == ("cell-atlas", "export-cxg")
    inputs = task["inputs"]["parameters"]
    assert inputs["source_digest"]["taskOutputParameter"] == {
        "producerTask": "content-key",
        "outputParameterKey": "Output",
    }
    assert "destination" not in inputs
    for _, name, task, container in tasks:
        assert {
            "resourceCpuLimit",
            "resourceCpuRequest",
            "resourceMemoryLimit",
            "resourceMemoryRequest",
        } <= container["resources"].keys()
        assert name not in ("export-cxg", "gate") or "retryPolicy" not in task
        assert task.get("retryPolicy", {}).get("backoffMaxDuration") in (None, "31536000s")
        if name == "verify-dataset":
            assert task["inputs"]["parameters"]["mode"] == {"runtimeValue": {"constant": "all_checks"}}


USER = """
import pathlib, re, sys
sys.modules["headrace"] = None
import kfp

for readme in pathlib.Path("components").glob("*/README.md"):
    (usage,) = re.findall(r"(?s)```py\\n(.*?)```", readme.read_text())

    @kfp.dsl.pipeline
    def pipeline():
        exec(usage.replace("passed=...", "passed=True").replace("...", "'x'"), {"kfp": kfp})

    (task,) = pipeline.pipeline_spec.root.dag.tasks.values()
    print(task.task_info.name, task.caching_options.enable_cache)
"""


def test_each_component_loads_with_only_kfp_as_its_readme_says():
    lines = subprocess.check_output([sys.executable, "-c", USER], cwd=ROOT, text=True).splitlines()
    assert sorted(lines) == [f"{path.parent.name} False" for path in COMPONENTS]
    assert len(lines) == 14


def test_steps_and_branches_are_shown_by_what_they_are_for_and_keep_their_names():
    def titles(pipeline):
        def walk(dag):
            for task in dag.tasks:
                yield task.name, task.display_name
                if isinstance(task.step.body, Dag):
                    yield from walk(task.step.body)

        return dict(walk(read_plan((ROOT / f"pipelines/{pipeline}.yaml").read_text(), "it").root.body))

    assert titles("publish-cells")["locate-file-2"] == "locate obs"
    assert titles("refresh-graph")["condition-2"] == "update"
