import base64
import json

import pytest
from google.oauth2.credentials import Credentials

from headrace import Secret
from headrace.errors import DeniedError, InputError, NotFoundError
from headrace.secrets import redact
from tests.support.loopback import LoopbackServer, Response


@pytest.mark.parametrize("saved", [b"pass word-1", b"pass word-1\n", b"\xef\xbb\xbfpass word-1\r\n"])
def test_a_file_gives_the_same_value_however_it_was_saved(tmp_path, saved):
    (tmp_path / "key").write_bytes(saved)
    assert Secret(f"file:{tmp_path}/key").reveal() == "pass word-1"
    assert redact("got pass word-1.") == "got ***."


def test_a_missing_or_empty_secret_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("BLANK", "")
    for reference, message in [
        ("env:ABSENT", "not set"),
        ("env:BLANK", "empty"),
        (f"file:{tmp_path}/a", "not exist"),
    ]:
        with pytest.raises(InputError, match=f"{reference} .*{message}"):
            Secret(reference).reveal()


class SecretManager(LoopbackServer):
    def respond(self, request):
        if request.path != "/v1/projects/p/secrets/key/versions/latest:access":
            return Response(404)
        return Response(
            200, {}, json.dumps({"payload": {"data": base64.b64encode(b"from-gcp").decode()}}).encode()
        )


def test_secret_manager_is_read_with_the_default_credentials(monkeypatch):
    monkeypatch.setattr("google.auth.default", lambda **_: (Credentials("access-token"), "p"))
    with SecretManager() as server:
        monkeypatch.setenv("HEADRACE_SECRET_MANAGER_ENDPOINT", server.url)
        server.inject(status=503)
        assert Secret("gcp-secret:projects/p/secrets/key").reveal() == "from-gcp"
        assert server.log[-1].headers["Authorization"] == "Bearer access-token"
        with pytest.raises(NotFoundError, match="key/versions/2 does not exist"):
            Secret("gcp-secret:projects/p/secrets/key/versions/2").reveal()
        server.inject(status=403)
        with pytest.raises(DeniedError, match="secretAccessor"):
            Secret("gcp-secret:projects/p/secrets/key").reveal()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("redis://:p@ss@host:1/0", "redis://:***@host:1/0"),
        ("redis://user:a/b+c==@host:1", "redis://user:***@host:1"),
        ("cannot read https://h/a?X-Sig=1&b=2: denied", "cannot read https://h/a: denied"),
        ('{"url": "https://h/a?sig=1","n":1}', '{"url": "https://h/a","n":1}'),
        ("https://token@host/a", "https://***@host/a"),
        ("http://[::1]:80/a@b", "http://[::1]:80/a@b"),
        ("http://host:8080/a@b", "http://host:8080/a@b"),
        ("hf://owner/repo/file@revision", "hf://owner/repo/file@revision"),
        ("oci://registry:5000/repo@sha256:1", "oci://registry:5000/repo@sha256:1"),
        ("gs://bucket/what?.csv", "gs://bucket/what?.csv"),
    ],
)
def test_redaction_takes_passwords_and_queries_and_nothing_else(text, shown):
    assert redact(text) == shown
