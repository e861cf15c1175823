"""Tells which other files a load would read, for checks that come before it."""

from headrace import storage
from headrace.graphs.inputs.read_graph import schema_at
from headrace.graphs.inputs.schema.document import Mistakes, parse_schema


def files_named_by(location: str) -> list[str]:
    """Returns each `file` of a schema document as it is written. An edge list names none."""
    if (document := schema_at(location)) is None:
        return []
    # The load refuses a document with mistakes, and lists them together with those in the columns.
    schema = parse_schema(document, Mistakes(storage.display(location)))
    tables = [spec.table for spec in schema.nodes] + [spec.table for spec in schema.edges]
    return [table.file.text for table in tables if table]
