"""Repositories on the Hugging Face hub. A revision is resolved to a commit, and all reads name the commit."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

from headrace.errors import InputError, NotFoundError, StoreError
from headrace.storage.backends.http import Link, Web
from headrace.storage.backends.remote import RemoteBackend
from headrace.storage.failures import changed, is_a_folder
from headrace.storage.hub_locations import HubPath, readings_of
from headrace.storage.model import Entry, location_of
from headrace.storage.ranges import RangedReader
from headrace.storage.remote.file import RemoteFile
from headrace.storage.remote.ranges import RemoteRanges
from headrace.storage.remote.retry import refusal, retried
from headrace.storage.tracking.pins import pinned_commit

_COMMIT = re.compile(r"[0-9a-f]{40}")
_NEXT_PAGE = re.compile(r'<([^>]+)>;\s*rel="?next')
_MISSING = {"RepoNotFound": "there is no such repository", "RevisionNotFound": "there is no such revision"}
_ADVICE = (
    "the repository may be misspelt, private or gated. Accept its terms on the hub, and run `hf auth login` "
    "or set HF_TOKEN"
)


def connect(scheme: str, token: str) -> RemoteBackend:
    return Hub((os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/"), token or _login())


def _login() -> str:
    """Returns the token that huggingface_hub would send."""
    setting = os.environ.get
    if setting("HF_HUB_DISABLE_IMPLICIT_TOKEN", "").upper() in ("1", "ON", "YES", "TRUE"):
        return ""
    if token := (setting("HF_TOKEN") or setting("HUGGING_FACE_HUB_TOKEN") or "").strip():
        return token
    home = setting("HF_HOME") or f"{setting('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    path = os.path.expandvars(os.path.expanduser(setting("HF_TOKEN_PATH") or f"{home}/token"))
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError:
        return ""


class Hub(RemoteBackend):
    def __init__(self, endpoint: str, token: str) -> None:
        self._endpoint = endpoint
        self._token = token

    def immutable(self, entry: Entry) -> bool:
        return bool(_COMMIT.fullmatch(entry.version))

    def stat(self, location: str) -> Entry:
        try:
            return self._file(location)
        except NotFoundError:
            with suppress(NotFoundError):
                self._folder(location)
                raise is_a_folder(location) from None
            raise

    def is_folder(self, location: str) -> bool:
        try:
            self._file(location)
        except NotFoundError:
            self._folder(location)
            return True
        return False

    def list_folder(self, location: str) -> Iterator[Entry]:
        try:
            folder, commit = self._folder(location)
        except NotFoundError:
            with suppress(NotFoundError):
                self._file(location)
                raise InputError(f"{location} is a file, not a folder") from None
            raise
        url = self._tree_url(folder, commit) + "?recursive=true"
        while url:
            items, headers = self._json(url, location)
            try:
                entries = [_listed(folder, commit, item) for item in items if item["type"] == "file"]
            except (KeyError, TypeError, ValueError):
                raise self._not_a_hub(location) from None
            yield from entries
            following = _NEXT_PAGE.search(headers.get("link", ""))
            # Only the query is taken, because a mirror may pass on links that name the hub itself.
            url = f"{url.partition('?')[0]}?{following[1].partition('?')[2]}" if following else ""

    def open_ranged(self, location: str, first: int, streaming: bool = False) -> RangedReader:
        place, *others = readings_of(location)
        commit = pinned_commit(self._revision(place))
        if streaming or others or not (commit and place.path) or location.endswith("/"):
            return super().open_ranged(location, first, streaming)
        # The commit is known, and ranges have no use for the file's digest, so nothing is asked first.
        file = RemoteFile(str(place), self._link(self._file_url(place, commit), location).get)
        file.commit = commit
        reader = RemoteRanges(file, first)
        self._pin(file)
        return reader

    @contextmanager
    def _opening(self, source: str | Entry) -> Iterator[RemoteFile]:
        entry = source if isinstance(source, Entry) else self.stat(source)
        commit = entry.version if self.immutable(entry) else ""
        link = self._link(self._file_url(readings_of(entry.location)[0], commit), location_of(source))
        # The requests are held to the file's ETag, which is not the commit.
        file = RemoteFile(replace(entry, version="") if commit else entry, link.get)
        file.commit = commit
        file.traffic.count(requests=isinstance(source, str))
        yield file

    def _link(self, url: str, location: str) -> Link:
        return Link(url, self._token, location=location, advice=_ADVICE)

    def _file_url(self, place: HubPath, commit: str) -> str:
        kind = "" if place.kind == "models" else f"{place.kind}/"
        revision = commit or quote(place.revision or "main", safe="")
        return f"{self._endpoint}/{kind}{place.repository}/resolve/{revision}/{quote(place.path)}"

    def _tree_url(self, place: HubPath, commit: str) -> str:
        path = f"/{quote(place.path, safe='')}" if place.path else ""
        return f"{self._endpoint}/api/{place.kind}/{place.repository}/tree/{commit}{path}"

    def _revision(self, place: HubPath) -> str:
        revision = quote(place.revision or "main", safe="")
        return f"{self._endpoint}/api/{place.kind}/{place.repository}/revision/{revision}"

    def _file(self, location: str) -> Entry:
        failures = []
        for place in readings_of(location):
            if place.path and not location.endswith("/"):
                try:
                    return self._describe(place, location)
                except NotFoundError as error:
                    failures.append(error)
        raise failures[0] if failures else NotFoundError(f"{location} does not exist")

    def _describe(self, place: HubPath, location: str) -> Entry:
        known = pinned_commit(self._revision(place))
        url = self._file_url(place, known)
        status, headers, _ = self._ask("HEAD", url, location)
        named = known or headers.get("x-repo-commit", "")
        commit = pinned_commit(self._revision(place), lambda: named if _COMMIT.fullmatch(named) else "")
        if commit and commit != named:
            raise changed(location)
        name = place.path.rpartition("/")[2]
        size = headers.get("x-linked-size") or (headers.get("content-length", "") if status == 200 else "")
        if not commit or not size.isdecimal():
            # A plain mirror says neither. Its files are pinned by their ETag, as on any web server.
            plain = Web(self._token).stat(self._file_url(place, commit))
            return Entry(str(place), name, plain.size, commit or plain.version, plain.digests)
        etag = headers.get("x-linked-etag") or headers.get("etag", "")
        return Entry(str(place), name, int(size), commit, _digests(etag.removeprefix("W/").strip('"')))

    def _folder(self, location: str) -> tuple[HubPath, str]:
        failures = []
        for place in readings_of(location):
            try:
                commit = self._commit(place, location)
                if place.path:
                    self._json(self._tree_url(place, commit), location)
                return place, commit
            except NotFoundError as error:
                failures.append(error)
        raise failures[0]

    def _commit(self, place: HubPath, location: str) -> str:
        def find() -> str:
            about = self._json(self._revision(place) + "?expand=sha", location)[0]
            if not isinstance(about, dict) or not _COMMIT.fullmatch(str(about.get("sha"))):
                raise self._not_a_hub(location)
            return str(about["sha"])

        return pinned_commit(self._revision(place), find)

    def _json(self, url: str, location: str) -> tuple[Any, Mapping[str, str]]:
        _, headers, body = self._ask("GET", url, location)
        try:
            return json.loads(body), headers
        except (ValueError, RecursionError):
            raise self._not_a_hub(location) from None

    def _ask(self, method: str, url: str, location: str) -> tuple[int, Mapping[str, str], bytes]:
        """Follows the redirects that stay on the hub, as those of a renamed repository do."""

        def attempt() -> tuple[int, Mapping[str, str], bytes]:
            status, headers, body = self._link(url, location).ask(method)
            if status < 400:
                return status, headers, body
            code = headers.get("x-error-code", "")
            detail = _MISSING.get(code, "") if status == 404 else code
            raise refusal(location, status, headers, advice=_ADVICE, detail=detail)

        for _ in range(5):
            status, headers, body = retried(location, attempt)
            url = urljoin(url, headers.get("location", ""))
            if status < 300 or "x-linked-size" in headers or not url.startswith(self._endpoint + "/"):
                break
        return status, headers, body

    def _not_a_hub(self, location: str) -> StoreError:
        return StoreError(f"the answer about {location} is not that of a Hugging Face hub: check HF_ENDPOINT")


def _listed(folder: HubPath, commit: str, item: Mapping[str, Any]) -> Entry:
    path = str(item["path"])
    content = item.get("lfs") or item
    relative = path.removeprefix(f"{folder.path}/")
    location = str(replace(folder, path=path))
    return Entry(location, relative, int(content["size"]), commit, _digests(str(content.get("oid"))))


def _digests(name: str) -> dict[str, str]:
    """A file in LFS is named by its SHA-256, and any other by git's id. A gated repository may hide both."""
    algorithm = {64: "sha256", 40: "git-sha1"}.get(len(name))
    return {algorithm: name} if algorithm and re.fullmatch("[0-9a-f]+", name) else {}
