"""Spreads the scan over several tasks. A plan file pins the survey, and each task leaves a partial file."""

import hashlib
import heapq
import json
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from headrace import storage
from headrace.datasets.compare.verdict import judge
from headrace.datasets.findings import Finding, Reading, Verification
from headrace.datasets.findings_file import StoredFinding, stored
from headrace.datasets.listing import Listing, canonical
from headrace.datasets.manifests.model import Expected, Manifest
from headrace.datasets.options import Options
from headrace.datasets.rows.dialect import Dialect
from headrace.datasets.scan.earlier import Known
from headrace.datasets.scan.files import scan_files
from headrace.datasets.scan.one_file import Scan
from headrace.datasets.scan.plan import Plan, Survey, make_plan, survey
from headrace.datasets.shards import schemas, version_1
from headrace.datasets.shards.schemas import FORMAT_VERSION
from headrace.errors import InputError
from headrace.formats.stored import read_stored
from headrace.phrases import first_few
from headrace.storage import Entry

# Vertex AI collects the outputs of at most this many iterations of a loop.
MAX_SHARDS = 100
# Opening a file takes about as long as reading this much of it.
_BYTES_AN_OPEN = 1 << 18


def write_plan(
    dataset: str, manifest: str | None, options: Options, shards: int, target: Path, since: str | None = None
) -> int:
    """Pins the dataset's listing and manifest, and returns the number of shards, at most one a file."""
    if not 1 <= shards <= MAX_SHARDS:
        raise InputError(
            f"`shards` must be from 1 to {MAX_SHARDS}, the most that Vertex AI collects: got {shards}"
        )
    found = survey(dataset, manifest, options, since)
    shards = max(1, min(shards, len(make_plan(found).jobs)))
    # Locations may hold a signed query, so each task is given the dataset again instead.
    files = [[e.path, e.size, e.version, dict(e.digests), e.link] for e in found.listing.files.values()]
    listing = stored(found.listing, schemas.StoredListing, location=canonical(dataset), files=files)
    described = stored(
        found.manifest,
        schemas.StoredManifest,
        dialect=stored(found.manifest.dialect, schemas.StoredDialect),
        dialects={path: stored(one, schemas.StoredDialect) for path, one in found.manifest.dialects.items()},
        findings=[stored(finding, StoredFinding) for finding in found.manifest.findings],
    )
    document = {
        "format_version": FORMAT_VERSION,
        "shards": shards,
        "options": stored(found.options, schemas.StoredOptions),
    }
    document |= {"listing": listing, "manifest": described, "sniffed": found.sniffed, "known": found.known}
    target.write_text(json.dumps(document) + "\n", encoding="utf-8")
    return shards


def scan_shard(dataset: str, plan_file: Path, shard: int, target: Path, workers: int | None) -> list[Entry]:
    """Scans one shard, and returns its files. The partial file is a line of JSON, then the rows' keys."""
    plan, shards, identity = _read_plan(plan_file, dataset)
    if not 0 <= shard < shards:
        raise InputError(f"the plan has shards 0 to {shards - 1}, and no shard {shard}")
    indexes = _dealt(plan, shards)[shard]
    with storage.scratch() as folder:
        scans = scan_files(plan, indexes, folder / "keys", workers)
        head = {"format_version": FORMAT_VERSION, "plan": identity, "shard": shard}
        head |= {"key_bytes": (folder / "keys").stat().st_size, "scans": scans}
        with target.open("wb") as out, (folder / "keys").open("rb") as keys:
            out.write(json.dumps(head).encode() + b"\n")
            shutil.copyfileobj(keys, out)
    return [plan.jobs[index].entry for index in indexes]


def merge(plan_file: Path, partials: Sequence[Path], dataset: str | None = None) -> Verification:
    """Judges all shards together, as one task would have. The values of offending rows need `dataset`."""
    plan, shards, identity = _read_plan(plan_file, dataset)
    dealt = _dealt(plan, shards)
    scans: dict[int, Scan] = {}
    keys, seen, versions = [], Counter[int](), set()
    for path in partials:
        with path.open("rb") as file:
            line = file.readline()
        partial = read_stored(line, schemas.StoredPartial, "the partial result of a shard", FORMAT_VERSION)
        shard = partial["shard"]
        if partial["plan"] != identity:
            raise InputError(f"the result of shard {shard} belongs to another plan")
        if path.stat().st_size != len(line) + partial["key_bytes"]:
            raise InputError(f"the result of shard {shard} is truncated: run that shard again")
        seen[shard] += 1
        versions.add(partial["format_version"])
        scans.update(zip(dealt[shard], (Scan(*scan) for scan in partial["scans"]), strict=True))
        keys.append((path, len(line)))
    faults = [
        f"shard {shard} is {'repeated' if seen[shard] else 'missing'}"
        for shard in range(shards)
        if seen[shard] != 1
    ]
    if faults:
        raise InputError(f"each of the {shards} shards is needed exactly once: {first_few(faults)}")
    ordered = [scans[index] for index in range(len(plan.jobs))]
    if 1 not in versions:
        return judge(plan, ordered, keys, with_values=dataset is not None)
    if len(versions) > 1 and plan.survey.options.reads_columns:
        raise InputError("the shards were scanned by two releases, whose keys do not compare: run them again")
    with storage.scratch() as folder:
        return judge(
            plan,
            list(map(version_1.upgraded, ordered)),
            version_1.keys(plan, keys, folder),
            with_values=False,
        )


def _read_plan(path: Path, dataset: str | None) -> tuple[Plan, int, str]:
    data = path.read_bytes()
    document = read_stored(data, schemas.StoredPlan, "a plan of shards", FORMAT_VERSION)
    listed, described = document["listing"], document["manifest"]
    if dataset is not None and canonical(dataset) != listed["location"]:
        raise InputError(f"the plan is for {listed['location']}, not for {storage.display(dataset)}")
    root = dataset or listed["location"]
    files = {
        file[0]: Entry(root if listed["single"] else storage.join(root, file[0]), *file)
        for file in listed["files"]
    }
    listing = Listing(listed["location"], listed["single"], listed["complete"], files, listed["bad_links"])
    values: dict[str, Any] = {
        **described,
        "files": {name: Expected(*row) for name, row in described["files"].items()},
        "dialect": Dialect(**described["dialect"]),
        "dialects": {path: Dialect(**one) for path, one in described.get("dialects", {}).items()},
        "findings": [Finding(**finding) for finding in described["findings"]],
    }
    known = {
        path: Known(digests, rows, Reading(*how) if how else None)
        for path, (digests, rows, how) in document.get("known", {}).items()
    }
    found = Survey(Options(**document["options"]), listing, Manifest(**values), document["sniffed"], known)
    return make_plan(found), document["shards"], hashlib.sha256(data).hexdigest()


def _dealt(plan: Plan, shards: int) -> list[list[int]]:
    """Gives each job, largest first, to the shard with the least work so far."""
    dealt: list[list[int]] = [[] for _ in range(shards)]
    sizes = [0 if job.known else job.entry.size for job in plan.jobs]
    loads = [(0, shard) for shard in range(shards)]
    for index in sorted(range(len(plan.jobs)), key=lambda index: -sizes[index]):
        load, shard = loads[0]
        dealt[shard].append(index)
        heapq.heapreplace(loads, (load + sizes[index] + _BYTES_AN_OPEN, shard))
    return dealt
