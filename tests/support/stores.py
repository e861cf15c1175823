"""Fixtures for loopback stores. The servers are plain classes, which benchmarks use too."""

import pytest

from tests.support.fake_gcs import FakeGcs
from tests.support.http_server import HttpServer


@pytest.fixture
def http_server():
    """An `HttpServer`: `http_server.put(name, bytes_or_path)` returns the URL."""
    with HttpServer() as server:
        yield server


@pytest.fixture
def gcs(monkeypatch):
    """A `FakeGcs`, which subprocesses find too: `gcs.put(key, bytes_or_path)` returns the gs:// URI."""
    with FakeGcs() as server:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.url)
        yield server


@pytest.fixture
def pauses(monkeypatch):
    """Makes retries in this process go on at once. The list gathers the seconds that they would have waited.

    For a subprocess, set `HEADRACE_RETRY_SECONDS=0.2` instead.
    """
    skipped = []
    monkeypatch.setattr("headrace.storage._retry.sleep", skipped.append)
    return skipped
