"""The report of fetch-model-header."""

from collections import Counter

from headrace.models import ModelHeader, Tensor, Value
from headrace.models.header import ONNX, operator_name, shape_text, totals_by_dtype
from headrace.phrases import counted, human_bytes
from headrace.reports import Bars, Facts, Notes, Page, Section, Status, Table

_BARS = 15
_LONGEST_TEXT = 200


def failure_report(source: str, why: str) -> Page:
    """Says why a model could not be read."""
    return Page(f"fetch-model-header: {source}", "failed", why)


def header_report(header: ModelHeader) -> Page:
    """Puts what a caller needs first, then what the model is made of, then what reading it cost."""
    values = [("input", value) for value in header.inputs] + [("output", value) for value in header.outputs]
    files = sorted(header.files or (), key=lambda file: file.status == "ok")
    size = header.total_bytes or header.file_bytes
    sections: list[Section] = [
        Notes("Notes", _notes(header)),
        Table(
            "Inputs and outputs" + " (inferred)" * header.inferred,
            ("Name", "Role", "Type", "Shape"),
            [(value.name, role, value.dtype, _shape(value)) for role, value in values],
        ),
        Facts("Model", _facts(header)),
        Table("Metadata", ("Key", "Value"), [(key, _short(text)) for key, text in header.metadata.items()]),
        Table(
            "Files",
            ("File", "Status", "Bytes", "Needs"),
            [(one.path, one.status, one.size, one.needs) for one in files] if len(files) > 1 else [],
        ),
        *_operators(header),
        *_tensors(header.tensors or ()),
        Facts(
            "Reading",
            {
                "Bytes read": f"{human_bytes(header.bytes_read)} of {human_bytes(size)} "
                f"({header.bytes_read / size:.1%})",
                "Requests": f"{header.requests:,} in {counted(header.rounds, 'round')}",
            },
        ),
    ]
    status: Status = "warning" if header.warnings else "ok"
    return Page(f"fetch-model-header: {header.source}", status, _verdict(header), sections, header.warnings)


def _verdict(header: ModelHeader) -> str:
    ends = f"{counted(len(header.inputs), 'input')} and {counted(len(header.outputs), 'output')}"
    opset = "" if header.opset is None else f", opset {header.opset}"
    if header.tensors is None:
        return f"{ends}, inferred from the end of the graph{opset}"
    parameters = counted(header.parameter_count or 0, "parameter")
    contents = f"{parameters} in {counted(len(header.tensors), 'tensor')}"
    contents += f", {ends}{opset}" if header.format == ONNX else f", {header.format}"
    return contents if header.complete else f"{contents}, but the model is incomplete"


def _notes(header: ModelHeader) -> list[str]:
    notes = list(header.warnings)
    if header.inferred:
        notes.append(
            "Inputs and outputs are inferred from the end of the graph, and operators and tensors were not "
            "read. Leave `signature_only` off for the exact answer."
        )
    if not header.ranged:
        notes.append("The server ignores Range, so the whole file was streamed.")
    return notes


def _facts(header: ModelHeader) -> dict[str, str | int | None]:
    return {
        "Format": header.format,
        "Version": header.version,
        "Weights": None if header.weight_bytes is None else human_bytes(header.weight_bytes),
        "Producer": _short(f"{header.producer_name} {header.producer_version}".strip()) or None,
        "Opsets": ", ".join(f"{domain} {version}" for domain, version in header.opsets.items()) or None,
        "IR version": header.ir_version,
        "Symbolic dimensions": _short(", ".join(header.symbolic_dimensions)) or None,
        "Pickled classes and functions": ", ".join(header.pickle_globals) or None,
        "Description": _short(header.doc_string) or None,
    }


def _operators(header: ModelHeader) -> list[Section]:
    counts: Counter[str] = Counter()
    for domain, operators in (header.operators_by_domain or {}).items():
        counts.update({operator_name(domain, operator): count for operator, count in operators.items()})
    if not counts:
        return []
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
    title = f"Operators: {counted(counts.total(), 'node')} of {counted(len(counts), 'type')}"
    return [Bars("Most used operators", _largest(counts)), Notes(title, [listed])]


def _tensors(tensors: tuple[Tensor, ...]) -> list[Section]:
    if not tensors:
        return []
    largest = sorted(tensors, key=lambda tensor: -(tensor.bytes or 0))
    sizes: Counter[str] = Counter()
    for tensor in tensors:
        sizes[tensor.name or tensor.path] += tensor.bytes or 0
    files = any(tensor.file is not None for tensor in tensors)
    columns = ("Name", "Type", "Shape", "Bytes", "Offset", "File")[: None if files else -1]
    rows = [
        (one.name or one.path, one.dtype, _shape(one), one.bytes, one.offset, one.file) for one in largest
    ]
    return [
        Table(
            "Tensors by type",
            ("Type", "Tensors", "Elements", "Bytes"),
            [(dtype, *totals.values()) for dtype, totals in totals_by_dtype(tensors).items()],
        ),
        Bars("Where the bytes are", _largest(sizes), unit="bytes"),
        Table("Tensors, largest first", columns, [row[: len(columns)] for row in rows], terminal=False),
    ]


def _largest(counts: Counter[str]) -> dict[str, float]:
    bars: dict[str, float] = dict(counts.most_common(_BARS))
    if len(counts) > _BARS:
        bars[f"({counted(len(counts) - _BARS, 'other')})"] = counts.total() - sum(bars.values())
    return bars


def _shape(value: Value | Tensor) -> str:
    return "not stated" if value.shape is None else shape_text(value.shape)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}... ({len(text):,} characters)"
