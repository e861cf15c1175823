"""Both real SDK clients against loopback mocks."""

import json
import socket

import pytest

from headrace import cli
from tests.support.commands import params
from tests.support.loopback import LoopbackServer, Response

RUN = ["submit", "verify-sharded", "--image", "registry.example.org/headrace:1"]
VERTEX = [
    "--target",
    "vertex",
    "--project",
    "my-project",
    "--region",
    "us-central1",
    "--pipeline-root",
    "gs://bucket/root",
]


class Platform(LoopbackServer):
    """Answers for the Kubeflow API and the Vertex AI API."""

    def respond(self, request):
        name = f"projects/my-project/locations/us-central1/pipelineJobs/{request.query.get('pipelineJobId')}"
        answers = {
            ("GET", "/apis/v2beta1/healthz"): {"multi_user": False},
            ("GET", "/apis/v2beta1/experiments"): {},
            ("POST", "/apis/v2beta1/experiments"): {"experiment_id": "experiment-1"},
            ("POST", "/apis/v2beta1/runs"): {"run_id": "run-1"},
            ("POST", "/v1/projects/my-project/locations/us-central1/pipelineJobs"): {"name": name},
        }
        answer = answers.get((request.method, request.path))
        return Response(
            404 if answer is None else 200, {"Content-Type": "application/json"}, json.dumps(answer).encode()
        )


@pytest.fixture
def platform(monkeypatch):
    resolve = socket.getaddrinfo

    def loopback_only(host, *rest, **options):
        assert host == "127.0.0.1"
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    # gRPC resolves names by itself, past that guard.
    monkeypatch.setattr("grpc.secure_channel", lambda target, *_, **__: pytest.fail(f"it dialled {target}"))
    monkeypatch.setenv("API_TOKEN", "bearer-value")
    with Platform() as server:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.url)
        yield server


@pytest.fixture
def submit(platform, capsys):
    def run(*flags, code=0):
        returned = cli._run([*flags, "--endpoint", platform.url, "--token", "env:API_TOKEN"])
        printed = capsys.readouterr()
        assert returned == code, printed.err
        assert "bearer-value" not in printed.out + printed.err
        return printed

    return run


def cached(spec):
    return {
        name: task.get("cachingOptions", {}).get("enableCache", False)
        for name, task in spec["root"]["dag"]["tasks"].items()
    }


def test_kubeflow_gets_typed_parameters_secrets_and_each_tasks_caching(submit, platform):
    given = params(dataset="s3://b/d", h5ad="a.h5ad", model="m", redis_url="redis://r", password="env:KEY")
    flags = [
        "--target",
        "kubeflow",
        "--namespace",
        "team",
        "--experiment",
        "cells",
        "--secret",
        "KEY=redis:password",
    ]
    printed = submit("submit", "cell-atlas", *RUN[2:], *given, *flags)
    assert printed.out == f"{platform.url}/#/runs/details/run-1\n"
    request = platform.log[-1]
    body = json.loads(request.body)
    assert request.headers["Authorization"] == "Bearer bearer-value"
    assert body["runtime_config"]["parameters"]["password"] == "env:KEY"
    spec = body["pipeline_spec"]["pipeline_spec"]
    assert [name for name, caches in cached(spec).items() if caches] == ["export-cxg"]
    assert {e["container"]["image"] for e in spec["deploymentSpec"]["executors"].values()} == {RUN[3]}
    assert (
        "exec-load-graph-to-redis"
        in body["pipeline_spec"]["platform_spec"]["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    )
    assert json.loads(platform.log[-2].body)["namespace"] == "team"


def test_vertex_gets_typed_parameters_and_each_tasks_caching(submit, platform):
    printed = submit(
        *RUN, *VERTEX, *params(dataset="gs://b/d", shards=4), "--service-account", "a@example.org"
    )
    (request,) = platform.log
    body = json.loads(request.body)
    assert f"/us-central1/pipelines/runs/{request.query['pipelineJobId']}?project=my-project" in printed.out
    assert body["runtimeConfig"] == {
        "gcsOutputDirectory": "gs://bucket/root",
        "parameterValues": {"dataset": "gs://b/d", "shards": 4},
    }
    assert body["serviceAccount"] == "a@example.org"
    assert not any(cached(body["pipelineSpec"]).values())


def test_a_dry_run_shows_the_request_and_sends_nothing(submit, platform):
    request = json.loads(submit(*RUN, *VERTEX, *params(dataset="d", shards=4), "--dry-run").out)
    assert (request["project"], request["parameters"]) == ("my-project", {"dataset": "d", "shards": 4})
    assert request["pipeline_spec"]["pipelineInfo"]["name"] == "verify-sharded"
    assert platform.log == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*RUN, *VERTEX, *params(dataset="d", shards="many")], 'shards: expected int, got "many"'),
        ([*RUN, *VERTEX, *params(dataset="d", shard=1)], "Did you mean shards?"),
        ([*RUN, *VERTEX, *params(dataset="https://me:hunter2@host/d")], "as `password`"),
        ([*RUN, *VERTEX[:2], *params(dataset="d")], "needs --project, --region, --pipeline-root"),
        ([*RUN[:2], *VERTEX, *params(dataset="d")], "pass --image or set HEADRACE_IMAGE"),
        (
            ["submit", "audit-models", *RUN[2:], *VERTEX, *params(models=[], token="hunter2")],
            "token: expected a reference",
        ),
    ],
)
def test_a_mistake_is_caught_before_anything_is_sent(submit, platform, flags, message):
    error = submit(*flags, code=2).err
    assert message in error
    assert "hunter2" not in error
    assert platform.log == []


def test_kubeflow_needs_an_explicit_endpoint(platform, capsys):
    assert cli._run([*RUN, "--target", "kubeflow", *params(dataset="d")]) == 2
    assert "needs --endpoint" in capsys.readouterr().err


@pytest.mark.parametrize("flags", [["--target", "kubeflow"], VERTEX])
@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        ({"status": 403}, 3, "denied access"),
        ({"status": 400}, 2, "refused the run"),
        ({"reset": True}, 3, "did not answer"),
    ],
)
def test_a_platforms_refusal_is_a_plain_error(submit, platform, flags, fault, code, message):
    platform.inject(**fault, times=None, match="POST .*/(runs|pipelineJobs)")
    assert message in submit(*RUN, *flags, *params(dataset="d"), code=code).err.splitlines()[-1]
