"""Reads local paths, http(s), gs, s3, minio and hf, with retries and one version of each file.

    with storage.open(source) as file:
        table = pandas.read_csv(file)

Failures are the classes of `headrace.errors`. Each store's client is imported when it is first used.
"""

# The names that are not in `__all__` are for Headrace's own packages.
from headrace.storage.locations import beside as beside
from headrace.storage.locations import can_list, display, join, local_path, name_of
from headrace.storage.model import Entry, FolderKind
from headrace.storage.opening import open
from headrace.storage.pinned_locations import hold_pin, pinned_together, with_pin
from headrace.storage.publishing import check_destination, publish_file, publish_folder
from headrace.storage.ranges import RangedReader
from headrace.storage.reading import (
    is_folder,
    list_folder,
    local_copy,
    open_ranged,
    open_seekable,
    open_stream,
    stat,
)
from headrace.storage.temporary import scratch
from headrace.storage.tracking.pins import check_inputs, holds_verified, pin_listed, pin_path, pinned
from headrace.storage.tracking.read_log import READ_LOG as READ_LOG
from headrace.storage.tracking.read_log import noted_reads as noted_reads

__all__ = ["Entry", "list_folder", "local_copy", "open"]
