"""Decides which files form which split, and which of them hold its rows."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from headrace.datasets.findings import Finding, Severity
from headrace.datasets.listing import Listing
from headrace.datasets.manifests import frictionless, huggingface, tfds
from headrace.datasets.manifests.model import Manifest
from headrace.datasets.names import base_name, clutter, is_paper
from headrace.datasets.options import Options
from headrace.datasets.patterns import any_of, glob, is_literal
from headrace.datasets.rows.formats import (
    OTHER,
    TABLES,
    choose_data,
    extension_of,
    family,
    format_of,
    is_metadata,
    is_side_file,
    is_skipped,
    skipped_among,
)
from headrace.datasets.scan.split_names import Keywords, Members, by_names
from headrace.phrases import first_few


@dataclass
class Layout:
    """How a dataset's files divide.

    Attributes:
        splits: The files that hold each split's rows, with their formats.
        passed_over: Files that look like data and whose rows no split counts, each with the reason.
        findings: What is odd about all this.
    """

    splits: dict[str, dict[str, str]] = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def arrange(listing: Listing, manifest: Manifest, options: Options, sniffed: str) -> Layout:
    """Assigns files to splits. `sniffed` is the format that a single file's content shows."""
    formats = _formats(listing, manifest, options, sniffed)
    skipped = () if listing.single else skipped_among(formats)
    visible = {path: formats[path] for path in formats if path not in skipped} if skipped else formats
    layout = Layout()
    stated = _stated(visible, options)
    taken = {path for paths in stated.values() for path in paths}
    rest = {path: format for path, format in visible.items() if path not in taken} if taken else visible
    recorded = manifest.records_splits
    if recorded:
        # Listed files stay where they were recorded, so that damage to one cannot move the others.
        members = _unlisted(rest, manifest)
    elif listing.single:
        members = _single(rest, manifest)
    elif manifest.patterns:
        members = _by_patterns({path: formats[path] for path in formats.keys() - taken}, manifest.patterns)
    else:
        members = by_names(rest, manifest)
    families = {}
    for split in sorted({*members, *stated}):
        files = {path: formats[path] for path in (*members.get(split, ()), *stated.get(split, ()))}
        if manifest.kind == frictionless.KIND:
            files = _like_listed(files, manifest)
        families[split], data = choose_data(files, lambda path: listing.files[path].size)
        if families[split] in TABLES:
            data |= {path: formats[path] for path in stated.get(split, ()) if _is_table(path, formats[path])}
        if recorded:
            data = {
                path: format
                for path, format in data.items()
                if path in taken or (path not in manifest.files and not is_paper(path))
            }
        if data:
            layout.splits[split] = data
    if recorded:
        _add_recorded(layout, listing, manifest, formats, taken)
    elif len(set(families.values()) - {"zip"}) > 1:
        kinds = first_few([f"{split} is {kind}" for split, kind in families.items()])
        severity: Severity = "error" if manifest.kind == huggingface.KIND else "warning"
        cause = f"the splits have different formats, which Hugging Face's `datasets` cannot load: {kinds}"
        layout.findings.append(Finding("mixed_formats", severity, cause=cause))
    placed = _inverted(members) | _inverted(stated)
    counted = [path for files in layout.splits.values() for path in files]
    if len(counted) != len(visible) or visible.keys() - counted:
        _note_oddities(layout, visible, placed, manifest, set(families.values()), bool(stated))
    return layout


def splits_by_path(listing: Listing, manifest: Manifest, options: Options, layout: Layout) -> Members:
    """Gives a split also to files that hold no rows, such as images that a table lists."""
    paths = [path for path in listing.files if not is_skipped(path)]
    named = _by_patterns(dict.fromkeys(paths, ""), manifest.patterns) if manifest.patterns else {}
    splits_of: Members = {}
    for members in (by_names(paths, manifest), named, layout.splits, _stated(paths, options)):
        splits_of |= _inverted(members)
    return splits_of


def _inverted(members: Mapping[str, Collection[str]]) -> Members:
    splits_of: Members = defaultdict(list)
    for split, paths in sorted(members.items()):
        for path in paths:
            splits_of[path].append(split)
    return splits_of


def _formats(listing: Listing, manifest: Manifest, options: Options, sniffed: str) -> dict[str, str]:
    """Returns the files that could be data."""
    stated: str = "" if options.format == "auto" else options.format
    if listing.single:
        (name,) = listing.files
        format = sniffed or stated or format_of(name) or format_of(manifest.alias)
        formats = {name: format} if format else {}
    elif stated:
        # Spark and Hadoop mark their folders with files such as `_SUCCESS`.
        data = (path for path in listing.files if not base_name(path).startswith("_") and not is_paper(path))
        # A file that is really Parquet or Arrow is recognised by its content, whatever its name says.
        binary = stated in ("parquet", "arrow")
        formats = {
            path: (binary and format_of(path) in TABLES and format_of(path)) or stated for path in data
        }
    else:
        formats = {path: format for path in listing.files if (format := format_of(path))}
    if "tar" in formats.values() and any(expected.by_suffix for expected in manifest.files.values()):
        # A downloaded archive is unpacked by a script, whose rows are not its members.
        formats = {path: OTHER if format == "tar" else format for path, format in formats.items()}
    if listing.single:
        return formats
    apart = {*manifest.sources, *manifest.elsewhere, *clutter(formats)}
    if manifest.kind == tfds.KIND:
        apart.update(filter(any_of(manifest.covered), formats))
    return {
        path: formats[path]
        for path in sorted(formats)
        if path.startswith(manifest.data_dir) and path not in apart
    }


def _stated(formats: Collection[str], options: Options) -> Members:
    """Returns the files that the option `splits` places."""
    members = {split: list(filter(any_of(globs), formats)) for split, globs in options.split_patterns.items()}
    return {split: paths for split, paths in members.items() if paths}


def _like_listed(formats: dict[str, str], manifest: Manifest) -> dict[str, str]:
    """A data package lists its data, so unlisted files of another format do not decide a split's format."""
    listed = {family(format) for path, format in formats.items() if path in manifest.files}
    return {path: format for path, format in formats.items() if not listed or family(format) in listed}


def _unlisted(formats: dict[str, str], manifest: Manifest) -> Members:
    return {} if formats.keys() <= manifest.files.keys() else by_names(formats, manifest)


def _add_recorded(
    layout: Layout, listing: Listing, manifest: Manifest, formats: dict[str, str], taken: set[str]
) -> None:
    splits = defaultdict(dict, layout.splits)
    for path, expected in manifest.files.items():
        for split in expected.splits or () if path in listing.files and path not in taken else ():
            splits[split][path] = expected.format or formats.get(path) or OTHER
    layout.splits = dict(sorted(splits.items()))


def _note_oddities(
    layout: Layout,
    formats: dict[str, str],
    placed: Members,
    manifest: Manifest,
    families: set[str],
    stated: bool,
) -> None:
    splits_of = _inverted(layout.splits)
    families |= {family(format) for files in layout.splits.values() for format in set(files.values())}
    described = tuple(path.removesuffix(base_name(path)) for path in splits_of if is_metadata(path))
    by_default = (
        layout.splits.keys() == {"train"}
        and not (manifest.splits or manifest.patterns or stated)
        and not Keywords([]).words("/".join(formats))
    )
    kept = " and ".join(sorted({*layout.splits["train"].values()})) if by_default else ""
    for path, format in formats.items():
        if len(splits := splits_of.get(path, [])) > 1:
            kind, cause = "file_in_two_splits", f"it is counted in {' and '.join(splits)}"
        elif (
            splits
            or (format == "image" and path.startswith(described))
            or is_side_file(path)
            or (manifest.patterns and path not in placed)
            or not (family(format) in families or format in TABLES)
        ):
            continue
        elif "image" in families and extension_of(path) in ("json", "xml"):
            # The labels that lie beside each image.
            continue
        else:
            why = "its name gives no split"
            if path in placed:
                why = f"it is {format}, and the data of split {placed[path][0]} has another format"
                if by_default:
                    why = f"no file name gives a split, and train, the default, takes only the {kept} files"
            kind, cause = "file_in_no_split", f"{why}, so its rows are not counted"
            layout.passed_over[path] = why
        if path not in manifest.files or not manifest.records_splits:
            layout.findings.append(Finding(kind, "warning", path, cause=cause))


def _is_table(path: str, format: str) -> bool:
    return format in TABLES and not is_side_file(path)


def _single(formats: dict[str, str], manifest: Manifest) -> Members:
    paths = list(formats)
    if paths and len(manifest.splits or ()) == 1:
        return dict.fromkeys(manifest.splits or (), paths)
    return {split: paths for path in paths for split in by_names([manifest.alias or path], manifest)}


def _by_patterns(paths: dict[str, str], patterns: Mapping[str, Sequence[str]]) -> Members:
    members = {}
    for split, globs in patterns.items():
        found = set()
        for pattern in globs:
            if is_literal(pattern):
                found |= {pattern} & paths.keys()
            else:
                found |= {path for path in filter(glob(pattern), paths) if not is_skipped(path, pattern)}
        if found:
            members[split] = sorted(found)
    return members
