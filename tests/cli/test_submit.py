"""Both real SDK clients against loopback mocks."""

import json
import re
import socket

import pytest

from headrace import cli
from tests.support.commands import params
from tests.support.loopback import LoopbackServer, Response, self_signed

RUN = ["submit", "verify-sharded", "--image", "registry.example.org/headrace:1"]
KUBEFLOW = ["--target", "kubeflow"]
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
    """Answers for the Kubeflow API and the Vertex AI API. `polls` holds what it will say of the run."""

    polls = ()

    def respond(self, request):
        if request.method == "GET" and ("/runs/run-1" in request.path or "/pipelineJobs/" in request.path):
            return Response(200, {"Content-Type": "application/json"}, json.dumps(self.polls.pop(0)).encode())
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
    monkeypatch.setattr("headrace.compiler.submit.following.POLL_SECONDS", 0)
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
        ([*RUN, *VERTEX, *params(dataset="d"), "--label", "Team=ml"], "lower-case letters"),
        ([*RUN, *VERTEX, *params(dataset="d"), "--label", "a=1", "--label", "a=2"], "a is given twice"),
        ([*RUN, *VERTEX, *params(dataset="d"), "--network", "global/vpc"], "--network takes"),
        ([*RUN, *KUBEFLOW, *params(dataset="d"), "--network", "vpc"], "does not take --network"),
        ([*RUN, *KUBEFLOW, *params(dataset="d"), "--ca-cert", "absent.pem"], "absent.pem: No such file"),
        ([*RUN, *KUBEFLOW, *params(dataset="d"), "--ca-cert", __file__], "no certificate in PEM form"),
        (["submit", "audit-models", *RUN[2:], *KUBEFLOW, *params(models=[])], "loop over an empty list"),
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


@pytest.mark.parametrize(
    ("network", "sent", "warns"),
    [
        ("projects/123/global/networks/vpc", "projects/123/global/networks/vpc", False),
        ("vpc", "projects/my-project/global/networks/vpc", True),
    ],
)
def test_vertex_gets_the_network_and_the_labels(submit, platform, network, sent, warns):
    flags = ["--network", network, "--label", "team=ml", "--label", "nightly="]
    printed = submit(*RUN, *VERTEX, *params(dataset="gs://b/d"), *flags)
    body = json.loads(platform.log[0].body)
    assert (body["network"], body["labels"]) == (sent, {"team": "ml", "nightly": ""})
    assert ("project's number" in printed.err) == warns


def test_a_private_certificate_authority_is_trusted_only_when_named(platform, tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    certificate = self_signed(tmp_path / "ca.pem")
    with Platform(tls=certificate) as server:
        command = [*RUN, *params(dataset="s3://b/d"), "--endpoint", server.url, "--token", "env:API_TOKEN"]
        assert cli._run([*command, *VERTEX]) == 3
        assert capsys.readouterr().err.endswith(
            ": self-signed certificate. For a private certificate authority, pass --ca-cert FILE.\n"
        )
        assert server.log == []
        assert cli._run([*command, *VERTEX, "--ca-cert", certificate]) == 0
        assert cli._run([*command, *KUBEFLOW, "--ca-cert", certificate]) == 0
        assert cli._run([*command, *KUBEFLOW]) == 3
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", certificate)
        assert cli._run([*command, *KUBEFLOW]) == 0


def test_a_path_on_this_machine_is_warned_of_unless_a_volume_is_there(submit, tmp_path):
    command = [*RUN, *KUBEFLOW, *params(dataset=tmp_path), "--dry-run"]
    assert f"warning: dataset names {tmp_path}, a path on this machine" in submit(*command).err
    assert submit(*command, "--volume", f"data:{tmp_path.parent}").err == ""


def followed(printed):
    return printed.err.partition("does not stop the run.\n")[2].splitlines()


def kubeflow_run(state, **tasks):
    details = [
        {"task_id": name, "display_name": name.replace("_", "-"), "state": now} for name, now in tasks.items()
    ]
    return {"run_id": "run-1", "state": state, "run_details": {"task_details": details}}


def vertex_job(state, **tasks):
    details = [{"taskId": i, "taskName": name, "state": now} for i, (name, now) in enumerate(tasks.items())]
    return {"state": f"PIPELINE_STATE_{state}", "jobDetail": {"taskDetails": details}}


@pytest.mark.parametrize(("flags", "answer"), [(KUBEFLOW, kubeflow_run), (VERTEX, vertex_job)])
@pytest.mark.parametrize(
    ("end", "code", "last"),
    [("SUCCEEDED", 0, "The run succeeded."), ("FAILED", 1, "error: the run ended as failed. Failed: gate")],
)
def test_wait_prints_each_change_once_and_exits_with_the_result(
    submit, platform, flags, answer, end, code, last
):
    platform.polls = [
        answer("PENDING"),
        answer("RUNNING", plan="RUNNING"),
        answer("RUNNING", plan="RUNNING"),
        answer(end, plan="SUCCEEDED", gate=end),
    ]
    platform.inject(status=502, match="GET .*/(runs|pipelineJobs)/")
    printed = submit(*RUN, *flags, *params(dataset="gs://b/d"), "--wait", code=code)
    retry, *lines = followed(printed)
    assert "asked for again" in retry
    assert lines == ["plan: running", "plan: succeeded", f"gate: {end.lower()}", last]
    assert printed.out.count("\n") == 1


def test_wait_tells_the_rounds_of_a_loop_apart(submit, platform):
    platform.polls = [kubeflow_run("FAILED", fit="FAILED", other="SUCCEEDED")]
    platform.polls[0]["run_details"]["task_details"][1]["display_name"] = "fit"
    printed = submit(*RUN, *KUBEFLOW, *params(dataset="s3://b/d"), "--wait", code=1)
    assert followed(printed)[:-1] == ["fit: failed", "fit #2: succeeded"]


@pytest.mark.parametrize("command", ["run", "submit"])
def test_help_lists_the_parameters_of_the_pipeline_that_is_named(command, capsys):
    assert cli._run([command, "verify-sharded", "--help"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert re.search(r"NAME=VALUE: dataset STR [^[]+\[required\].* shards INT [^[]+\[default: \d+\]", printed)
    assert cli._run([command, "--help"]) == 0
    assert "Parameters of" not in capsys.readouterr().out


def test_wait_hides_argos_own_nodes_but_not_a_driver_that_failed(submit, platform):
    nodes = {"root": "FAILED", "a_driver": "SUCCEEDED", "a": "SUCCEEDED", "executor": "SUCCEEDED"}
    platform.polls = [kubeflow_run("FAILED", **nodes, b_driver="FAILED")]
    printed = submit(*RUN, *KUBEFLOW, *params(dataset="s3://b/d"), "--wait", code=1)
    assert followed(printed)[:-1] == ["a: succeeded", "b-driver: failed"]


@pytest.mark.parametrize("status", [401, 502])
def test_wait_does_not_take_a_lost_connection_for_a_result(submit, platform, status):
    platform.inject(status=status, times=None, match="GET .*/runs/")
    printed = submit(*RUN, *KUBEFLOW, *params(dataset="s3://b/d"), "--wait", code=3)
    assert "the run was not stopped" in printed.err
    assert "Content-Length" not in printed.err
