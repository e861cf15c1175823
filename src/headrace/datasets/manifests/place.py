"""Where manifests are looked for and read: the top of a dataset."""

import re

from headrace import storage
from headrace.datasets.listing import Listing
from headrace.datasets.manifests.document import Document
from headrace.datasets.options import Options

# A folder with more JSON files than this at its top holds them as data.
MAX_PEEKS = 32
_PEEK_BYTES = 4096
# Every manifest's name has one of these. Filtering once saves each format a search of a long listing.
_ANY_MANIFEST = re.compile(r"\.(json|txt|md|ya?ml|sha|tsv)|sum")


class Place:
    """`names` are the files at the top that could be manifests. `documents` are those read so far.

    `given` is the name of the manifest that the caller named, if any. `reusing` says that it is read
    for its digests and versions, to record or compare with.
    """

    def __init__(self, listing: Listing, options: Options, *, reusing: bool = False) -> None:
        self.listing, self.options, self.reusing = listing, options, reusing
        paths = () if listing.single else listing.files
        self.names = sorted(path for path in paths if "/" not in path and _ANY_MANIFEST.search(path.lower()))
        self.given = ""
        self.documents: dict[str, Document] = {}

    def peek(self, name: str) -> bytes:
        with storage.open_stream(self.listing.files[name]) as stream:
            return stream.read(_PEEK_BYTES)

    def document(self, name: str) -> Document:
        if name not in self.documents:
            self.documents[name] = Document.read(self.listing.files[name], name)
        return self.documents[name]
