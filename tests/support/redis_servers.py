"""Real Redis servers on loopback, for tests and benchmarks.

`redis_server` and `redis_cluster` are shared and emptied before each test. A test that breaks or
reconfigures a server starts its own: `with Server(tmp_path, "--maxmemory", "5mb") as server`.
"""

import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

SLOTS = 16384


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.02)


class Server:
    """One server process. `client` is a plain redis-py client of it."""

    def __init__(self, folder, *options, program="redis-server", cluster=False):
        if not shutil.which(program):
            raise RuntimeError(f"{program} is not on PATH; `make test` installs it")
        # Another process may take a port between our choosing it and the server binding it.
        for _ in range(5):
            self.port, self.bus_port = free_port(), free_port()
            home = Path(folder) / f"redis-{self.port}"
            home.mkdir(parents=True)
            command = [program, "--bind", "127.0.0.1", "--port", self.port, "--dir", home]
            command += ["--save", "", "--logfile", "log", "--repl-diskless-sync-delay", 0]
            if cluster:
                command += ["--cluster-enabled", "yes", "--cluster-port", self.bus_port]
                command += ["--cluster-announce-ip", "127.0.0.1"]
            self.process = subprocess.Popen([*map(str, [*command, *options])])
            self.client = redis.Redis("127.0.0.1", self.port, protocol=2, retry=Retry(NoBackoff(), 1))
            self.url = f"redis://127.0.0.1:{self.port}"
            if self._started(home / "log"):
                return
        raise RuntimeError(f"{program} did not start:\n{(home / 'log').read_text()}")

    def _started(self, log):
        def ready():
            return log.exists() and "Ready to accept connections" in log.read_text()

        wait_until(lambda: ready() or self.process.poll() is not None, "the server starts")
        return self.process.poll() is None

    def call(self, *command):
        """Runs a command and returns the reply as the server gave it."""
        connection = self.client.connection_pool.get_connection()
        try:
            connection.send_command(*command)
            return connection.read_response()
        finally:
            self.client.connection_pool.release(connection)

    @property
    def node_id(self):
        return self.call("CLUSTER", "MYID").decode()

    def flush(self):
        self.client.flushall()

    def stop(self):
        self.client.close()
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Cluster:
    """A cluster of `masters`, with one replica each if asked. `client` is redis-py's cluster client."""

    def __init__(self, folder, *options, masters=3, replicas=False, program="redis-server"):
        with ExitStack() as stack:
            self.servers = [
                stack.enter_context(Server(folder, *options, program=program, cluster=True))
                for _ in range(masters * (2 if replicas else 1))
            ]
            self.masters, self.replicas = self.servers[:masters], self.servers[masters:]
            self.url = self.masters[0].url
            self._join()
            self.client = stack.enter_context(redis.RedisCluster.from_url(self.url, protocol=2))
            self._stack = stack.pop_all()

    def _join(self):
        count = len(self.masters)
        for index, master in enumerate(self.masters):
            first, end = SLOTS * index // count, SLOTS * (index + 1) // count
            master.call("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
            master.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
        for index, server in enumerate(self.servers):
            for other in self.servers[:index]:
                server.call("CLUSTER", "MEET", "127.0.0.1", other.port, other.bus_port)
        self._wait_for(len(self.servers), b" connected")
        for master, replica in zip(self.masters, self.replicas, strict=False):
            replica.call("CLUSTER", "REPLICATE", master.node_id)
        self._wait_for(len(self.replicas), b"slave ")
        wait_until(
            lambda: (
                all(b"link_status:up" in replica.call("INFO", "replication") for replica in self.replicas)
                and all(b"cluster_state:ok" in server.call("CLUSTER", "INFO") for server in self.servers)
            ),
            "the cluster is up",
        )

    def _wait_for(self, count, word):
        def agreed():
            views = [server.call("CLUSTER", "NODES") for server in self.servers]
            return all(view.count(word) == count and b"handshake" not in view for view in views)

        wait_until(agreed, "the nodes know each other")

    def flush(self):
        for master in self.masters:
            master.flush()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()


@pytest.fixture(scope="session")
def _shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def _shared_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("redis")) as cluster:
        yield cluster


@pytest.fixture
def redis_server(_shared_server):
    """An empty single server: `.url` and `.client`."""
    _shared_server.flush()
    return _shared_server


@pytest.fixture
def redis_cluster(_shared_cluster):
    """An empty cluster of three masters: `.url`, `.client` and `.masters`."""
    _shared_cluster.flush()
    return _shared_cluster
