"""S3 on loopback: moto, and two real stores from conda-forge, each behind a proxy that can inject faults."""

import http.client
import json
import os
import shutil
import subprocess
import uuid
from contextlib import closing, contextmanager, suppress

from tests.support.downloads import made_once
from tests.support.loopback import LoopbackServer, Response

KEY, SECRET = "testing", "testing-secret"


class S3Proxy(LoopbackServer):
    """Stands before a store. The code under test goes through `url`; `client` reaches the store directly."""

    def __init__(self, port, client, scheme):
        self._port, self.client, self.scheme = port, client, scheme
        super().__init__()

    def start_afresh(self):
        """Moves on to a new bucket, `name`. Tests share a proxy, as a new address needs a new client."""
        self.name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=self.name)
        self.log, self.faults = [], []
        self.hang_up()

    def uri(self, key=""):
        return f"{self.scheme}://{self.name}/{key}"

    def put(self, key, data, **options):
        self.client.put_object(Bucket=self.name, Key=key, Body=data, **options)
        return self.uri(key)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def remove(self, key):
        self.client.delete_object(Bucket=self.name, Key=key)

    def keys(self, prefix=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
        return sorted(item["Key"] for page in pages for item in page.get("Contents", ()))

    def respond(self, request):
        # The Host header passes unchanged, so signatures hold.
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            connection.request(request.method, request.target, request.body or None, dict(request.headers))
            reply = connection.getresponse()
            ours = ("connection", "transfer-encoding")
            headers = {name.title(): value for name, value in reply.getheaders() if name.lower() not in ours}
            return Response(reply.status, headers, reply.read())


def _client(port):
    import boto3
    from botocore.config import Config

    config = Config(request_checksum_calculation="when_required", retries={"total_max_attempts": 1})
    return boto3.Session(KEY, SECRET, region_name="us-east-1").client(
        "s3", endpoint_url=f"http://127.0.0.1:{port}", config=config
    )


@contextmanager
def moto():
    """Yields the port and a client."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        port = server.get_host_and_port()[1]
        yield port, _client(port)
    finally:
        server.stop()


def _installed(program, package):
    if found := shutil.which(program):
        return found
    with made_once(package) as (folder, missing):
        if missing:
            conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
            create = [
                conda,
                "create",
                "-qy",
                "-p",
                folder / "env",
                "--override-channels",
                "-c",
                "conda-forge",
            ]
            if not conda or subprocess.run([*create, package]).returncode:
                raise RuntimeError(
                    f"these tests need `{program}` on PATH: install conda-forge's {package}, or install "
                    "micromamba and they fetch it themselves"
                )
    return folder / "env" / "bin" / program


@contextmanager
def _running(command, folder, port, **environment):
    from botocore.exceptions import BotoCoreError, ClientError

    from tests.support.redis_servers import wait_until

    client = _client(port)

    def ready():
        if process.poll() is not None:
            raise RuntimeError(f"{command[0]} did not start:\n{(folder / 'log').read_text()}")
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket=(name := f"ready-{uuid.uuid4().hex[:12]}"))
            return client.put_object(Bucket=name, Key="ready", Body=b"yes")
        return False

    environment = os.environ | {"HOME": str(folder)} | environment
    with (
        open(folder / "log", "w") as log,
        subprocess.Popen(
            [*map(str, command)], cwd=folder, env=environment, stdout=log, stderr=log
        ) as process,
    ):
        try:
            wait_until(ready, f"{command[0]} starts", 120)
            yield port, client
        finally:
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


def minio(folder):
    from tests.support.redis_servers import free_port

    port = free_port()
    return _running(
        [_installed("minio", "minio-server"), "server", "--address", f"127.0.0.1:{port}", folder / "data"],
        folder,
        port,
        MINIO_ROOT_USER=KEY,
        MINIO_ROOT_PASSWORD=SECRET,
        MINIO_BROWSER="off",
        MINIO_UPDATE="off",
    )


def seaweedfs(folder):
    """The store that Kubeflow bundles. Each of its services is given a free port on loopback."""
    from tests.support.redis_servers import free_port

    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    identity = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    services = ("master", "volume", "filer", "s3")
    ports = {f"{service}.{port}": free_port() for service in services for port in ("port", "port.grpc")}
    command = [_installed("weed", "seaweedfs"), "server", f"-dir={folder}", "-s3", "-s3.config=s3.json"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    # Every bucket takes volumes of its own.
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=2000"]
    return _running(
        [*command, *(f"-{name}={port}" for name, port in ports.items())], folder, ports["s3.port"]
    )
