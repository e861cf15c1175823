"""Turns a manifest's keys into paths of the dataset."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import unquote

from headrace import storage
from headrace.datasets.findings import Finding
from headrace.datasets.listing import Listing
from headrace.datasets.manifests.model import Draft, Expected, Manifest, malformed
from headrace.datasets.names import all_plain, base_name, inside
from headrace.datasets.patterns import is_literal
from headrace.phrases import first_few

# Where a folder cannot be listed, this many endings of a URL are tried as paths.
_ENDINGS_TRIED = 3


def match_keys(manifest: Manifest, listing: Listing) -> Manifest:
    """Replaces each key with the path of its file, and refuses keys that leave the dataset."""
    matched = _match_single(manifest, *listing.files) if listing.single else _match_folder(manifest, listing)
    return replace(matched, text="")


def _match_folder(manifest: Manifest, listing: Listing) -> Manifest:
    draft = Draft(manifest)
    keyed, loose = {}, {}
    if not all_plain(draft.files) or any(expected.by_suffix for expected in draft.files.values()):
        keyed, draft.files = draft.files, {}
    for key, expected in keyed.items():
        path = inside(key)
        if expected.by_suffix and (path or key.startswith("/") or ":" in key):
            loose[key] = expected
        elif path:
            draft.add(path, expected)
        else:
            problem = f"{key} is not inside the dataset: paths must be relative to it, without `..`"
            raise malformed(manifest.name, expected.line or draft.line_of(key), problem)
    # `sha256sum * > SHA256SUMS` lists its own unfinished output.
    if manifest.name in manifest.seals and manifest.name in draft.files:
        del draft.files[manifest.name]
        draft.warn("it lists itself, which cannot be right, so that entry is ignored")
    listing.look_for(draft.files)
    listing.look_for(filter(is_literal, (glob for globs in manifest.patterns.values() for glob in globs)))
    listing.look_for(path for key in loose for path in _endings(key))
    if not (loose or manifest.elsewhere):
        return draft.finish()
    claims = _claims([*loose, *manifest.elsewhere], listing.files)
    ambiguous = _settle(draft, loose, claims)
    others = {path for key in manifest.elsewhere for path in claims[key][1]} - draft.files.keys()
    paths = {key: claims[key][1][0] for key in loose if len(claims[key][1]) == 1}
    return replace(
        draft.finish(),
        elsewhere=sorted(others),
        covered=[*manifest.covered, *ambiguous],
        columns={paths.get(key, key): columns for key, columns in manifest.columns.items()},
        dialects={paths.get(key, key): dialect for key, dialect in manifest.dialects.items()},
    )


def _parts(key: str) -> list[str]:
    if "://" in key:
        key = unquote(re.split(r"[?#]", key)[0].partition("://")[2].partition("/")[2])
    return [part for part in re.split(r"[\\/]", key) if part not in ("", ".")] or [""]


def _endings(key: str) -> Iterable[str]:
    parts = _parts(key)
    return filter(None, (inside("/".join(parts[-length:])) for length in range(1, _ENDINGS_TRIED + 1)))


def _claims(keys: list[str], paths: Iterable[str]) -> dict[str, tuple[int, list[str]]]:
    """Gives each key the files that share its longest ending, and that ending's length."""
    endings: dict[tuple[str, ...], list[str]] = defaultdict(list)
    names = {_parts(key)[-1] for key in keys}
    for path in paths:
        if base_name(path) in names:
            parts = path.split("/")
            for start in range(len(parts)):
                endings[tuple(parts[start:])].append(path)
    claims: dict[str, tuple[int, list[str]]] = {}
    for key in keys:
        parts = _parts(key)
        suffixes = (tuple(parts[start:]) for start in range(len(parts)))
        ending = next((suffix for suffix in suffixes if suffix in endings), ())
        whole = "/".join(ending)
        sharing = endings.get(ending, [])
        claims[key] = len(ending), [whole] if whole in sharing else sorted(sharing)
    return claims


def _settle(draft: Draft, loose: dict[str, Expected], claims: dict[str, tuple[int, list[str]]]) -> list[str]:
    """Matches each file to the key that shares its longest ending, and returns the ambiguous files."""
    longest = {path: length for length, paths in sorted(claims.values()) for path in paths}
    won = {key: [path for path in claims[key][1] if longest[path] == claims[key][0]] for key in loose}
    rivals = Counter(path for paths in won.values() for path in paths)
    ambiguous = []
    for key, paths in won.items():
        shown = storage.display(key) if "://" in key else inside(key) or key
        if len(paths) > 1:
            cause = f"it could be any of {first_few(paths)}"
        elif paths and rivals[paths[0]] > 1:
            cause = f"other keys of the manifest fit {paths[0]} as well"
        else:
            draft.add(paths[0] if paths else shown, loose[key])
            continue
        draft.findings.append(Finding("ambiguous_file", path=shown, cause=cause))
        ambiguous += paths
    return ambiguous


def _match_single(manifest: Manifest, name: str) -> Manifest:
    """A lone entry describes a single file whatever it is called; among several, the name decides."""
    keys = list(manifest.files)
    if len(keys) > 1:
        keys = [name] if name in keys else [key for key in keys if _parts(key)[-1] == name]
        if len(keys) != 1:
            problem = (
                f"it lists {len(manifest.files):,} files, and {len(keys) or 'none'} of them named {name}"
            )
            raise malformed(
                manifest.name, 0, f"{problem}: give the dataset's folder, or a manifest of one file"
            )
        note = f"The manifest's other files: the dataset is only {name}."
        manifest = replace(manifest, splits=None, not_checked=[*manifest.not_checked, note])
    if keys:
        (key,) = keys
        manifest = replace(
            manifest,
            alias=_parts(key)[-1],
            files={name: manifest.files[key]},
            columns={name: manifest.columns[key]} if key in manifest.columns else {},
            dialect=manifest.dialect_of(key),
            versions={name: manifest.versions[key]} if key in manifest.versions else {},
        )
    return replace(manifest, elsewhere=())
