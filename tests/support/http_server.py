"""A loopback file server for tests and benchmarks.

    with HttpServer(latency=0.03, bandwidth=100e6) as server:
        url = server.put("model.onnx", path_or_bytes)
        server.inject(status=503, times=2)

A benchmark uses `served_apart`, so that the server's work does not count as the client's.
"""

import gzip
import hashlib
import itertools
import json
import mmap
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from tests.support.loopback import LoopbackServer, Response, ranged_response


def contents(source):
    """Returns bytes as they are, and a file's without reading them into memory."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    with open(source, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if Path(source).stat().st_size else b""


class HttpServer(LoopbackServer):
    """Serves what was `put`. Every option is an attribute that a test may change at any time.

    Attributes:
        ranges: Whether `Range` is honoured.
        longest: The most bytes of a range that one reply carries.
        etags: Whether replies name the version; with "md5", as S3 does.
        chunked: Whether replies leave their length unsaid.
        gzip: Whether bodies are compressed, whatever the client accepts.
        authorization: The header that requests need, such as `Bearer abc`.
    """

    def __init__(
        self, *, ranges=True, longest=None, etags=True, chunked=False, gzip=False, authorization="", **line
    ):
        self.ranges, self.longest, self.etags = ranges, longest, etags
        self.chunked, self.gzip, self.authorization = chunked, gzip, authorization
        self._files, self._redirects, self._signatures = {}, {}, {}
        self._serial = itertools.count(1)
        super().__init__(**line)

    def uri(self, name=""):
        return f"{self.url}/{quote(name)}"

    def put(self, name, source):
        """Serves bytes or a file, as a new version, and returns the URL."""
        data = contents(source)
        version = hashlib.md5(data).hexdigest() if self.etags == "md5" else f"v{next(self._serial)}"
        self._files[name] = data, f'"{version}"'
        return self.uri(name)

    def put_folder(self, name, folder):
        """Serves every file below a folder, and returns the folder's URL."""
        for path in Path(folder).rglob("*"):
            if path.is_file():
                self.put(f"{name}/{path.relative_to(folder).as_posix()}", path.read_bytes())
        return self.uri(f"{name}/")

    def remove(self, name):
        del self._files[name]

    def redirect(self, name, target):
        """Returns a URL that redirects to `target`: a URL, or a function that gives one each time."""
        self._redirects[name] = target
        return self.uri(name)

    def sign(self, name, *, uses):
        """Returns a signed URL of a file, which expires after so many requests."""
        signature = f"signature{next(self._serial)}"
        self._signatures[signature] = itertools.count(uses, -1)
        return f"{self.uri(name)}?sig={signature}"

    def respond(self, request):
        name = unquote(urlsplit(request.target).path[1:])
        if self.authorization and request.headers.get("Authorization") != self.authorization:
            return Response(401)
        if "sig" in request.query and next(self._signatures.get(request.query["sig"], iter([0]))) <= 0:
            return Response(403)
        if target := self._redirects.get(name):
            return Response(302, {"Location": target() if callable(target) else target})
        if name not in self._files:
            return Response(404, body=b"no such file")
        data, etag = self._files[name]
        if request.headers.get("If-Match", etag) != etag:
            return Response(412)
        headers = {"ETag": etag} if self.etags else {}
        if self.gzip:
            data, headers = gzip.compress(data, 1, mtime=0), headers | {"Content-Encoding": "gzip"}
        if self.ranges:
            response = ranged_response(request, data, headers, longest=self.longest)
        else:
            response = Response(200, headers, data)
        response.chunked = self.chunked
        return response


@contextmanager
def served_apart(files, *, store="http", **options):
    """Serves `{name: path}` from another process, with a server's options. Yields its URL.

    With `store="gcs"` it is the GCS fake, and the files are in its bucket.
    """
    plan = json.dumps([store, {name: str(Path(path).resolve()) for name, path in files.items()}, options])
    with subprocess.Popen(
        [sys.executable, "-m", "tests.support.http_server", plan],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        url = process.stdout.readline().strip()
        if not url:
            raise RuntimeError("the server did not start")
        yield url


def _serve_until_input_ends(store, files, options):
    from tests.support.fake_gcs import FakeGcs

    with {"http": HttpServer, "gcs": FakeGcs}[store](**options) as server:
        for name, path in files.items():
            server.put(name, path)
        print(server.url, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    _serve_until_input_ends(*json.loads(sys.argv[1]))
