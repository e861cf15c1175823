"""Brings the partial results that 0.1.0 stored up to date."""

import re
from collections.abc import Sequence
from pathlib import Path

from headrace.datasets.scan.one_file import Scan
from headrace.datasets.scan.plan import Plan

_DAMAGE = re.compile(r"truncated(, damaged| or damaged)|it is (a Git LFS pointer|an HTML page|empty)")


def upgraded(scan: Scan) -> Scan:
    """Version 1 had no `damaged` flag, so damage is recognised by the wording of the problem."""
    return scan._replace(damaged=True) if _DAMAGE.search(scan.problem) else scan


def keys(plan: Plan, sources: Sequence[tuple[Path, int]], folder: Path) -> Sequence[tuple[Path, int]]:
    """Numbers the splits of the rows' records again, since names may now give other splits."""
    if not plan.survey.options.reads_columns:
        return sources
    import numpy as np

    from headrace.datasets.compare.keys import chunks_of

    names = list(plan.layout.splits)
    counts = np.array([len(job.splits) for job in plan.jobs], int)
    firsts = np.array([names.index(job.splits[0]) if job.splits else 0 for job in plan.jobs], int)
    with open(folder / "keys", "wb") as out:
        for chunk in chunks_of(sources):
            records = chunk[counts[chunk["job"]] > 0]
            several = (counts[records["job"]] > 1) & (records["split"] < len(names))
            records["split"] = np.where(several, records["split"], firsts[records["job"]])
            out.write(records.data)
    return [(folder / "keys", 0)]
