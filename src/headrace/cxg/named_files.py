"""Tells which other files an export would read, for checks that come before it."""

from contextlib import ExitStack

from headrace import storage
from headrace.cxg.sources import tenx_mtx
from headrace.cxg.sources.candidate import Candidate


def files_named_by(location: str) -> list[str]:
    """Returns the names of the barcodes and features beside a 10x matrix file. Other files name none."""
    # A remote file is downloaded alone, so nothing is read beside it.
    path = storage.local_path(location)
    if path is None or not tenx_mtx.recognises(Candidate(path, storage.display(location), ExitStack())):
        return []
    found = (tenx_mtx.companion_of(path, stems) for stems in (tenx_mtx.BARCODES, tenx_mtx.FEATURES))
    return [file.name for file in found if file.is_file()]
