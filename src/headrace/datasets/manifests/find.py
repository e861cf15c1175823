"""Reads the manifest that was given, or finds one in the dataset."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from headrace import storage
from headrace.datasets.findings import ManifestError
from headrace.datasets.listing import Listing
from headrace.datasets.manifests import (
    bagit,
    checksums,
    croissant,
    frictionless,
    hub,
    huggingface,
    own,
    save_to_disk,
    tfds,
)
from headrace.datasets.manifests.document import Document
from headrace.datasets.manifests.model import Draft, Expected, Manifest
from headrace.datasets.manifests.place import MAX_PEEKS, Place
from headrace.datasets.names import inside
from headrace.datasets.options import Options
from headrace.errors import DeniedError, InputError
from headrace.phrases import first_few


class ManifestFormat(NamedTuple):
    """How the manifests of one format are found, told from others and read.

    Attributes:
        find: Returns the names of the files of each such manifest at the top of a dataset.
        recognises: Tells a manifest that was given by its content, since an artifact has no name to go by.
        read: Reads the manifest that these files make up.
        usual_names: What to ask a server for that cannot list.
    """

    find: Callable[[Place], list[list[str]]]
    recognises: Callable[[Place, Document], bool]
    read: Callable[[Place, list[str]], Manifest]
    usual_names: Sequence[str] = ()


# The first that fits is used, so those that can prove the most come first. Any text could be a checksum
# list, so only the last row takes one that was given.
FORMATS = (
    ManifestFormat(own.find, own.recognises, own.read, ["manifest.json"]),
    ManifestFormat(bagit.find, bagit.recognises, bagit.read, ["bagit.txt"]),
    ManifestFormat(checksums.find, lambda *_: False, checksums.read, ["SHA256SUMS", "SHA512SUMS", "MD5SUMS"]),
    ManifestFormat(save_to_disk.find, save_to_disk.recognises, save_to_disk.read, ["dataset_dict.json"]),
    ManifestFormat(tfds.find, tfds.recognises, tfds.read),
    ManifestFormat(huggingface.find, huggingface.recognises, huggingface.read, huggingface.NAMES),
    ManifestFormat(croissant.find, croissant.recognises, croissant.read, ["croissant.json", "metadata.json"]),
    ManifestFormat(frictionless.find, frictionless.recognises, frictionless.read, frictionless.NAMES[:1]),
    ManifestFormat(tfds.find_downloads, tfds.recognises_downloads, tfds.read_downloads),
    ManifestFormat(checksums.find_sidecars, lambda _, document: not document.is_json, checksums.read),
)
_NAMED = {name for format in FORMATS for name in format.usual_names if name.endswith(".json")}
_STARTS_AS_LIST = re.compile(
    rb"(\xef\xbb\xbf)?\\?([0-9a-fA-F]{32,128} [ *]\S|(MD5|SHA[\d-]+) ?\(|-----BEGIN PGP SIGNED)"
)


def load_manifest(listing: Listing, given: str | None, options: Options) -> Manifest:
    """Returns the manifest to check against: one with no `kind` if there is none."""
    given = given or (_beside(listing.location) if listing.single else None)
    if not given:
        listing.look_for(name for format in FORMATS for name in format.usual_names)
    place = Place(listing, options)
    found = [(format, names) for format in FORMATS for names in format.find(place)]
    # Lists in subfolders are the manifest only if there is no other kind at the top.
    outside = given and listing.path_of(given) is None
    if not (listing.single or outside) and all(format is FORMATS[-1] for format, _ in found):
        scattered = checksums.find_scattered(place)
        found = (
            [(FORMATS[-1], scattered)]
            if scattered and not (given and listing.path_of(given) not in scattered)
            else found
        )
    described, seals = [name for _, names in found for name in names], seals_of(place)
    manifest, used = Manifest(), []
    if given:
        manifest, used = read_given(place, given), [listing.path_of(given) or ""]
        if manifest.kind in (own.KIND, checksums.KIND) and not (
            checksums.SIDECAR.fullmatch(used[0]) or used[0].endswith(".asc")
        ):
            seals += used
    elif found:
        format, used = found[0]
        manifest = format.read(place, used)
        merged = () if manifest.exhaustive else checksums.find_scattered(place)
        if others := [name for name in described if name not in used and name not in merged]:
            note = f"Other manifests ({', '.join(others[:5])}): give one as `manifest` to check against it."
            manifest = replace(manifest, not_checked=[*manifest.not_checked, note])
    if options.config and manifest.kind != huggingface.KIND:
        raise InputError(
            f"`config` needs Hugging Face metadata, but the manifest is {manifest.name or 'missing'}"
        )
    sources = sorted({*used, *described})
    return replace(manifest, seals=seals, sources=sources + checksums.signatures_of(sources, listing.files))


def with_checksum_files(manifest: Manifest, listing: Listing, options: Options) -> Manifest:
    """Adds the digests of files such as `train.csv.sha256` to a card or the like, which may have none."""
    if manifest.exhaustive or manifest.kind in ("", checksums.KIND) or listing.single:
        return manifest
    place = Place(listing, options)
    if not (names := checksums.find_scattered(place)):
        return manifest
    draft = Draft(manifest)
    try:
        lists = checksums.read(place, names)
    except ManifestError as error:
        draft.warn(f"the checksum files were not used: {error}", names[0])
        return draft.finish()
    absent = []
    for key, expected in lists.files.items():
        if (path := inside(key) or key) not in listing.files:
            absent.append(path)
            continue
        old = draft.files.get(path, Expected({}))
        if any(old.digests.get(name, digest) != digest for name, digest in expected.digests.items()):
            draft.fail(f"its checksum file and {manifest.name} give different digests", path)
        draft.files[path] = old._replace(digests=expected.digests | old.digests)
    draft.not_checked += lists.not_checked
    if absent:
        draft.not_checked.append(f"Files that have a checksum file and are not there: {first_few(absent)}.")
    return replace(
        draft.finish(),
        name=f"{manifest.name} with {lists.name}",
        sources=[*manifest.sources, *names, *checksums.signatures_of(names, listing.files)],
        # A card that lists no files expects any.
        covered=manifest.covered if manifest.files else ["*"],
    )


def _beside(file: str) -> str | None:
    """Returns the checksum file next to a single file. A signed URL is not valid for another name."""
    for ending in () if "?" in file else (".sha256", ".sha512", ".sha1", ".md5", ".sha256sum", ".md5sum"):
        with suppress(InputError, DeniedError):
            storage.stat(file + ending)
            return file + ending
    return None


def load_layout(listing: Listing, outputs: list[str]) -> Manifest:
    """Returns a manifest that lists no files, and only says which files describe the data."""
    place = Place(listing, Options())
    seals = [*seals_of(place), *outputs]
    # A task is not told where its output will be kept, so an earlier one there has to be recognised.
    documents = [name for name in place.names if name.endswith(".json")]
    if len(documents) <= MAX_PEEKS:
        seals += [name for name in documents if own.is_as_written(place.peek(name))]
    described = [name for format in FORMATS for names in format.find(place) for name in names]
    return Manifest(seals=seals, sources=[*seals, *described])


def seals_of(place: Place) -> list[str]:
    """Returns the checksum lists and Headrace manifests at the top of a dataset."""
    return [name for names in (*checksums.find(place), *own.find(place)) for name in names]


def read_if_manifest(listing: Listing) -> Manifest | None:
    """Reads a single file as a manifest, unless it is data."""
    if not listing.single:
        return None
    (name,) = listing.files
    head = Place(listing, Options()).peek(name).replace(b"\0", b"")
    if not (
        own.starts_as_ours(head)
        or checksums.is_list_or_signature(name)
        or name in _NAMED
        or _STARTS_AS_LIST.match(head)
    ):
        return None
    return read_given(Place(Listing(listing.location), Options(), reusing=True), listing.location)


def read_given(place: Place, location: str) -> Manifest:
    """Reads the manifest at a location, which may also be a folder on the Hugging Face hub."""
    if storage.is_folder(location):
        if hub.is_on_hub(location):
            return hub.read(location)
        raise InputError(f"the manifest {storage.display(location)} is a folder: name the file inside it")
    name = place.given = place.listing.path_of(location) or storage.display(location)
    document = place.documents[name] = Document.read(location, name)
    for format in FORMATS:
        if format.recognises(place, document):
            return format.read(place, [name])
    raise ManifestError(
        f"{name} is JSON, but not a Headrace, Hugging Face, TFDS, Croissant or Frictionless manifest"
    )
