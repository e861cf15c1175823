"""Starts a run through the platform's own SDK. Caching is left unset, or it would override each task's."""

import contextlib
import logging
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from headrace import storage
from headrace.compiler.submit.following import RunState, kubeflow_state, vertex_state
from headrace.compiler.submit.request import Request, Where
from headrace.errors import DeniedError, HeadraceError, InputError, StoreError, UnreachableError
from headrace.secrets import Secret, redact

_TIMEOUT_SECONDS = 60
_CA_VARIABLE = "REQUESTS_CA_BUNDLE"


class Started(NamedTuple):
    """`look` asks the platform how the run is doing."""

    link: str
    look: Callable[[], RunState]


def submit(request: Request, token: Secret | None) -> Started:
    with storage.scratch() as folder, _sdk(request.where):
        file = folder / "pipeline.yaml"
        file.write_text(request.pipeline, encoding="utf-8")
        send = _to_kubeflow if request.where.target == "kubeflow" else _to_vertex
        started = send(request, file, token.reveal() if token else None)

    def look() -> RunState:
        with _sdk(request.where):
            return started.look()

    return Started(started.link, look)


def _to_kubeflow(request: Request, file: Path, token: str | None) -> Started:
    import kfp

    where = request.where
    client = kfp.Client(
        host=where.endpoint,
        namespace=where.namespace or "kubeflow",
        existing_token=token,
        ssl_ca_cert=os.environ.get(_CA_VARIABLE),
    )
    run_id = client.create_run_from_pipeline_package(
        str(file),
        arguments=dict(request.parameters),
        run_name=request.run_name,
        experiment_name=where.experiment,
        namespace=where.namespace,
        pipeline_root=where.pipeline_root,
        service_account=where.service_account,
    ).run_id
    if not run_id:
        raise StoreError(
            f"{where.endpoint} answered without a run id: is it the Pipelines API, and are you signed in?"
        )

    def look() -> RunState:
        # Not `client.get_run`, which would wait for ever on a connection that has gone silent.
        run = client._run_api.run_service_get_run(run_id=run_id, _request_timeout=_TIMEOUT_SECONDS)
        if not run.run_id:
            raise StoreError(f"{where.endpoint} answered without the run: are you still signed in?")
        return kubeflow_state(run)

    return Started(f"{redact(str(where.endpoint)).rstrip('/')}/#/runs/details/{run_id}", look)


def _to_vertex(request: Request, file: Path, token: str | None) -> Started:
    try:
        from google.cloud import aiplatform
    except ImportError:
        raise InputError(
            "Vertex AI needs the vertex extra: pip install '.[vertex]' in Headrace's folder"
        ) from None
    from google.oauth2.credentials import Credentials

    where = request.where
    aiplatform.init(
        project=where.project,
        location=where.region,
        credentials=Credentials(token) if token else None,
        api_endpoint=where.endpoint,
        api_transport="rest",
    )
    job = aiplatform.PipelineJob(
        display_name=request.run_name,
        template_path=str(file),
        pipeline_root=where.pipeline_root,
        parameter_values=dict(request.parameters),
        labels=dict(request.labels),
    )
    # Not `job.submit()`, which also calls Resource Manager, and may create a bucket and edit its policy.
    job._gca_resource.service_account = where.service_account or ""
    job._gca_resource.network = request.network
    parent = f"projects/{where.project}/locations/{where.region}"
    job.api_client.create_pipeline_job(
        parent=parent, pipeline_job=job._gca_resource, pipeline_job_id=job.job_id, timeout=_TIMEOUT_SECONDS
    )

    def look() -> RunState:
        name = f"{parent}/pipelineJobs/{job.job_id}"
        return vertex_state(job.api_client.get_pipeline_job(name=name, timeout=_TIMEOUT_SECONDS))

    path = f"locations/{where.region}/pipelines/runs/{job.job_id}"
    return Started(f"https://console.cloud.google.com/vertex-ai/{path}?project={where.project}", look)


@contextlib.contextmanager
def _trusting(ca_cert: str | None) -> Iterator[None]:
    """Vertex AI's SDK takes a certificate authority only from the environment."""
    before = os.environ.get(_CA_VARIABLE)
    if ca_cert:
        os.environ[_CA_VARIABLE] = ca_cert
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_CA_VARIABLE, None)
        else:
            os.environ[_CA_VARIABLE] = before


@contextlib.contextmanager
def _sdk(where: Where) -> Iterator[None]:
    """Keeps an SDK's chatter off standard output, and sorts its failures into ours."""
    server = where.endpoint or "Vertex AI"
    logging.disable(logging.WARNING)
    try:
        with (
            _trusting(where.ca_cert),
            contextlib.redirect_stdout(sys.stderr),
            warnings.catch_warnings(action="ignore", category=FutureWarning),
        ):
            yield
    except HeadraceError:
        raise
    except Exception as error:
        status = getattr(error, "status", None) or getattr(error, "code", None)
        # kfp's own text for an error lists the response's headers, which may hold a session cookie.
        said = (error.body or getattr(error, "reason", "")) if hasattr(error, "body") else error
        detail = " ".join(str(said).split())[:500]
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            reason = re.search(r"certificate verify failed: (.*?)\.? \(_ssl", str(error))
            raise DeniedError(
                f"{server} has a certificate that is not trusted: {reason[1] if reason else detail}. "
                "For a private certificate authority, pass --ca-cert FILE."
            ) from None
        if status in (401, 403) or type(error).__module__.startswith("google.auth"):
            raise DeniedError(f"{server} denied access: {detail}. Pass --token, or sign in.") from None
        if status == 400 or isinstance(error, ValueError):
            raise InputError(f"{server} refused the run: {detail}") from None
        if isinstance(status, int):
            raise StoreError(f"{server} answered {status}: {detail}") from None
        if isinstance(error, OSError) or type(error).__module__.startswith("urllib3"):
            raise UnreachableError(f"{server} did not answer: {detail}") from None
        raise
    finally:
        logging.disable(logging.NOTSET)
