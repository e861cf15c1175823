"""References to secrets, and keeping their values out of what is printed or stored."""

import os
import re

from headrace.errors import DeniedError, InputError, NotFoundError, StoreError, UnreachableError

__all__ = ["Secret"]

# A shorter value would be found in ordinary words and numbers.
_SHORTEST_HIDDEN = 6
_hidden: set[str] = set()

# A pasted password may hold a slash, but `:8080/` is a port.
_URL_PASSWORD = r"""(://[^\s/:"]*):(?![0-9]+/|[0-9a-fA-F:]*\])[^\s"]+@"""
_URL_TOKEN = r"""(?i)(https?://)[^\s/:@"?#]+@"""
_URL_QUERY = r"""(?i)\b((?:https?|rediss?|valkeys?)://[^\s?"]*)\?[^\s"]*[^\s.,:;)'"]"""
_GCP_NAME = r"projects/[\w.:-]+/secrets/[\w-]+(/versions/[\w-]+)?"


class Secret:
    """A reference to a secret: `env:NAME`, `file:PATH` or `gcp-secret:projects/P/secrets/S[/versions/V]`.

    Only the reference travels through YAML and logs; `reveal()` resolves it inside the task.

    Raises:
        InputError: The text is not a reference. It is not repeated, since it may be the value.
    """

    def __init__(self, reference: str) -> None:
        kind, _, name = reference.partition(":")
        known = re.fullmatch(_GCP_NAME, name) if kind == "gcp-secret" else kind in ("env", "file") and name
        if not known:
            raise InputError(
                "expected a reference to a secret, not its value: write env:NAME, file:PATH or "
                "gcp-secret:projects/PROJECT/secrets/NAME"
            )
        self.reference = reference

    def __repr__(self) -> str:
        return f"Secret({self.reference!r})"

    def reveal(self) -> str:
        """Returns the value. A file's last line end is not part of it.

        Raises:
            InputError: The secret is missing or empty.
            StoreError: It could not be read.
        """
        kind, _, name = self.reference.partition(":")
        value = {"env": _from_environment, "file": _from_file, "gcp-secret": _from_gcp}[kind](name)
        if not value:
            raise InputError(f"the secret {self.reference} is empty")
        hide(value)
        return value


def hide(value: str) -> None:
    """Makes `redact` remove `value` from now on."""
    if len(value) >= _SHORTEST_HIDDEN:
        _hidden.add(value)


def hidden_values() -> list[str]:
    """Returns the values revealed so far, longest first, so that none leaves a remainder."""
    return sorted(_hidden, key=len, reverse=True)


def mask(text: str) -> str:
    """Removes the values revealed so far."""
    for value in hidden_values():
        text = text.replace(value, "***")
    return text


def redact(text: str) -> str:
    """Removes revealed secrets, URL passwords and URL queries from text that will be shown or stored."""
    text = mask(text)
    if "://" not in text:
        return text
    for pattern, kept in ((_URL_PASSWORD, r"\1:***@"), (_URL_TOKEN, r"\1***@"), (_URL_QUERY, r"\1")):
        text = re.sub(pattern, kept, text)
    return text


def holds_password(text: str) -> bool:
    """Says whether the text has a URL with a password in it."""
    return any(re.search(pattern, text) for pattern in (_URL_PASSWORD, _URL_TOKEN, r"://\S*[?&]password="))


def _from_environment(name: str) -> str:
    if name not in os.environ:
        raise NotFoundError(f"the secret env:{name} is not set in this task's environment")
    return os.environ[name]


def _from_file(path: str) -> str:
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig") as file:
            return file.read().removesuffix("\n")
    except FileNotFoundError:
        raise NotFoundError(f"the secret file:{path} does not exist") from None
    except UnicodeDecodeError:
        raise InputError(f"the secret file:{path} is not UTF-8 text") from None
    except OSError as error:
        raise DeniedError(f"the secret file:{path} cannot be read: {error.strerror}") from None


def _from_gcp(name: str) -> str:
    import base64

    import google.auth
    import google.auth.exceptions
    import requests
    from google.auth.transport.requests import AuthorizedSession
    from urllib3.util import Retry

    version = name if "/versions/" in name else f"{name}/versions/latest"
    endpoint = os.environ.get("HEADRACE_SECRET_MANAGER_ENDPOINT", "https://secretmanager.googleapis.com")
    retry = Retry(total=4, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))
    try:
        credentials, _ = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
        with AuthorizedSession(credentials) as session:
            session.mount(endpoint, requests.adapters.HTTPAdapter(max_retries=retry))
            reply = session.get(f"{endpoint}/v1/{version}:access", timeout=10)
    except google.auth.exceptions.GoogleAuthError as error:
        raise DeniedError(f"no usable Google credentials to read gcp-secret:{name}: {error}") from None
    except requests.RequestException as error:
        raise UnreachableError(f"Secret Manager did not answer for gcp-secret:{name}: {error}") from None
    if reply.status_code == 404:
        raise NotFoundError(f"the secret gcp-secret:{name} does not exist")
    if reply.status_code in (401, 403):
        raise DeniedError(f"access to gcp-secret:{name} was denied: grant roles/secretmanager.secretAccessor")
    if not reply.ok:
        raise StoreError(f"Secret Manager answered {reply.status_code} for gcp-secret:{name}")
    try:
        return base64.b64decode(reply.json()["payload"].get("data", "")).decode()
    except (KeyError, ValueError):
        raise InputError(f"the secret gcp-secret:{name} is not UTF-8 text") from None
