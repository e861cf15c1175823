"""BagIt bags (RFC 8493, and the drafts before it)."""

import codecs
import re
import unicodedata
from dataclasses import replace

from headrace.datasets.listing import Listing
from headrace.datasets.manifests.document import Document, read_bytes
from headrace.datasets.manifests.model import HEX_LENGTHS, Draft, Expected, Manifest, is_digest, malformed
from headrace.datasets.manifests.place import Place
from headrace.datasets.names import inside
from headrace.formats.text import decode

KIND = "BagIt bag"
LIST_NAME = re.compile(r"(tag)?manifest-(\w+)\.txt")
USUAL_NAMES = [
    "bagit.txt",
    "bag-info.txt",
    "fetch.txt",
    *(f"{tag}manifest-{name}.txt" for tag in ("", "tag") for name in ("md5", "sha1", "sha256", "sha512")),
]

_LINE = re.compile(r"(\S+)[ \t]+(.+)")
_FETCH_LINE = re.compile(r"\S+[ \t]+(?:-|\d+)[ \t]+(.+)")
_DECLARATION = (
    (r"BagIt-Version: (\d{1,3})\.\d+", "BagIt-Version: M.N"),
    (r"Tag-File-Character-Encoding: (\S+)", "Tag-File-Character-Encoding: ENCODING"),
)


def find(place: Place) -> list[list[str]]:
    """A bag that has lost `bagit.txt` is still recognised by its payload and its manifests."""
    lists = filter(None, map(LIST_NAME.fullmatch, place.names))
    if "bagit.txt" in place.names or (
        any(match[2] in HEX_LENGTHS for match in lists)
        and any(path.startswith("data/") for path in place.listing.files)
    ):
        return [[name for name in place.names if name in USUAL_NAMES or LIST_NAME.fullmatch(name)]]
    return []


def recognises(place: Place, document: Document) -> bool:
    name, files = document.name, place.listing.files
    return name == "bagit.txt" or bool(LIST_NAME.fullmatch(name) and name in files and "bagit.txt" in files)


def read(place: Place, _: list[str]) -> Manifest:
    listing = place.listing
    listing.look_for(USUAL_NAMES)
    draft = Draft(Manifest(KIND, "bagit.txt", data_dir="data/", exhaustive=True, strict=True))
    final, encoding = _declaration(listing, draft)

    def tag_file(name: str) -> Document:
        try:
            return Document(name, read_bytes(listing.files[name], name).decode(encoding).lstrip("\ufeff"))
        except UnicodeError as error:
            raise malformed(name, 0, f"it is not {encoding}, which bagit.txt declares: {error}") from error

    payloads = {}
    for match in filter(None, map(LIST_NAME.fullmatch, sorted(listing.files))):
        name, tag, algorithm = match[0], match[1], match[2]
        if algorithm not in HEX_LENGTHS:
            draft.not_checked.append(f"{name}: the algorithm {algorithm} is not supported.")
            continue
        paths = _read_list(tag_file(name), algorithm, draft, payload=not tag, final=final)
        if not tag:
            payloads[name] = paths
    if not payloads:
        draft.fail("the bag has no payload manifest that can be used, such as manifest-sha512.txt")
    if final:
        listed = set().union(*payloads.values())
        for name, paths in payloads.items():
            for path in listed - paths:
                draft.fail(f"{name} leaves it out, and every manifest must list every payload file", path)
    _merge_spellings(draft, listing)
    payload = _oxum(tag_file("bag-info.txt")) if "bag-info.txt" in listing.files else None
    if "fetch.txt" in listing.files:
        _check_fetch(tag_file("fetch.txt"), draft, final=final)
        draft.not_checked.append("fetch.txt is not followed: a file that is only there counts as missing.")
    return replace(draft.finish(), payload=payload)


def _declaration(listing: Listing, draft: Draft) -> tuple[bool, str]:
    """Returns whether the bag follows the final standard, and the encoding of its tag files."""
    if "bagit.txt" not in listing.files:
        draft.files["bagit.txt"] = Expected({})
        return False, "utf-8"
    data = read_bytes(listing.files["bagit.txt"], "bagit.txt")
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        draft.fail("line 1 starts with a byte-order mark, which BagIt forbids")
    lines = [*Document("bagit.txt", decode(data, "replace")).lines(), ""]
    values = ["0", "utf-8"]
    for index, (pattern, form) in enumerate(_DECLARATION):
        if match := re.fullmatch(pattern, lines[index].rstrip()):
            values[index] = match[1]
        else:
            draft.fail(f"line {index + 1} must be `{form}`, not {lines[index][:80]!r}")
    try:
        "a".encode(values[1])
    except (LookupError, ValueError):
        raise malformed("bagit.txt", 2, f"the encoding {values[1]} is not known") from None
    return int(values[0]) >= 1, values[1]


def _check_fetch(document: Document, draft: Draft, *, final: bool) -> None:
    """Nothing is fetched, but the list may name only payload files that the manifests have."""
    for number, line in enumerate(document.lines(), 1):
        match = _FETCH_LINE.fullmatch(line)
        path = match and inside(_decoded(match[1], final))
        if not match and line.strip():
            draft.fail(f"line {number} must be `URL LENGTH PATH`, not {line[:80]!r}", document.name)
        elif match and not (path and path.startswith("data/")):
            draft.fail(f"line {number} names {match[1]}, which is outside data/", document.name)
        elif path and path not in draft.files:
            draft.fail(f"line {number} names {path}, which no payload manifest lists", document.name)


def _merge_spellings(draft: Draft, listing: Listing) -> None:
    """A bag made on macOS may list one file in two Unicode forms, of which only one exists here."""
    for path in sorted(draft.files.keys() - listing.files.keys()):
        for other in {unicodedata.normalize(form, path) for form in ("NFC", "NFD")} & listing.files.keys():
            if other in draft.files and draft.files[other].digests == draft.files[path].digests:
                draft.warn("it is listed a second time, in another Unicode form", other)
                del draft.files[path]
                break


def _decoded(path: str, final: bool) -> str:
    # Before 1.0 a percent sign stood for itself, but tools already encoded line breaks.
    return re.sub("(?i)%(0A|0D|25)" if final else "(?i)%(0A|0D)", lambda code: chr(int(code[1], 16)), path)


def _read_list(document: Document, algorithm: str, draft: Draft, *, payload: bool, final: bool) -> set[str]:
    paths = set()
    for number, line in enumerate(document.lines(), 1):
        if not line.strip():
            continue
        match = _LINE.fullmatch(line)
        if not match or not is_digest(match[1], algorithm):
            raise malformed(document.name, number, f"expected a {algorithm} and a path, found {line[:80]!r}")
        written = _decoded(match[2], final)
        path = inside(written.removeprefix("*"))
        if not path or (payload and not path.startswith("data/")):
            raise malformed(document.name, number, f"{written} is outside {'data/' if path else 'the bag'}")
        where = f"{document.name}, line {number},"
        if path != written:
            draft.warn(f"{where} writes it as {written}, which other BagIt tools may refuse", path)
        draft.add(path, Expected({algorithm: match[1].lower()}, line=number), document.name)
        if path in paths:
            (draft.fail if final else draft.warn)(f"{where} lists it a second time", path)
        paths.add(path)
    return paths


def _oxum(document: Document) -> list[int] | None:
    payload = None
    for number, line in enumerate(document.lines(), 1):
        label, _, value = line.partition(":")
        if label.rstrip().lower() == "payload-oxum":
            if not (match := re.fullmatch(r"(\d{1,19})\.(\d{1,19})", value.strip())):
                raise malformed(document.name, number, "Payload-Oxum must be BYTES.FILES")
            payload = [int(match[1]), int(match[2])]
    return payload
