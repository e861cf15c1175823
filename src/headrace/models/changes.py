"""Lists the differences between the summaries of two models, and says which of them are breaking."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from headrace.models.header import ONNX, Value, listed, operator_name, shape_text
from headrace.models.summary import Stored, Summary

# These keys only say how a model was cut into shards.
_SHARDING_KEYS = ("total_size", "total_parameters", "split.")
_LONGEST_METADATA = 200


@dataclass(frozen=True)
class Change:
    """One difference between two models.

    Attributes:
        kind: Such as `input_removed`, `dimension_fixed` or `opset_changed`.
        name: The input, output, tensor, operator or domain; empty for the whole model.
        old: What it was; None for something new.
        new: What it is; None for something removed.
        breaking: Whether a client of the old model may fail with the new one.
    """

    kind: str
    name: str
    old: str | int | None
    new: str | int | None
    breaking: bool

    def __str__(self) -> str:
        values = [
            f"{one:,}" if isinstance(one, int) else one for one in (self.old, self.new) if one is not None
        ]
        return f"{self.kind.replace('_', ' ')}{self.name and f' for {self.name!r}'} ({' to '.join(values)})"


def changes_between(old: Summary, new: Summary) -> Iterator[Change]:
    """Yields every difference that both summaries have the facts to show."""
    graphs = (old.format, new.format).count(ONNX)
    # Clients run an ONNX graph but load the other formats into their own code, so neither replaces the other.
    yield from _differing("format_changed", "", old.format, new.format, breaking=graphs == 1)
    if graphs == 2:
        yield from _interface(old, new)
        yield from _graph(old, new)
    if old.tensors is not None and new.tensors is not None:
        yield from _differing("precision_changed", "", _precision(old.tensors), _precision(new.tensors))
        yield from _differing("parameter_count_changed", "", old.parameter_count, new.parameter_count)
    if old.size and new.size:
        yield from _differing("size_changed", "", old.size, new.size)
    if old.format == new.format and old.metadata is not None and new.metadata is not None:
        yield from _metadata(old.metadata, new.metadata)
    if graphs == 0:
        yield from _tensors(old.tensors or (), new.tensors or ())


def doubts_between(old: Summary, new: Summary) -> list[str]:
    """Returns warnings for the changes that are not counted as breaking, though a few clients may fail."""
    fed = {size for value in new.inputs or () for size in value.shape or () if isinstance(size, str)}
    before = {value.name: value.shape or () for value in old.outputs or ()}
    loose = [
        repr(value.name)
        for value in new.outputs or ()
        if len(was := before.get(value.name, ())) == len(now := value.shape or ())
        and any(
            isinstance(a, int) and not isinstance(b, int) and b not in fed
            for a, b in zip(was, now, strict=True)
        )
    ]
    lost = [repr(value.name) for value in _lost_overrides(old, new)]
    altered = dict.fromkeys(repr(change.name) for change in _changed_overrides(old, new) if change.breaking)
    return [
        *listed("an output no longer states a size that clients may rely on", loose),
        *listed("a client that overrides the default of a removed input will fail", lost),
        *listed("a client that overrides the default of a changed input may fail", list(altered)),
    ]


def _interface(old: Summary, new: Summary) -> Iterator[Change]:
    def described(summary: Summary, values: Sequence[Value] | None) -> list[Value]:
        # A summary that 0.1.0 saved does not know the shapes inside sequences.
        inner = (summary.item_shapes or {}) if None not in (old.item_shapes, new.item_shapes) else {}
        return [replace(one, shape=inner.get(one.name, one.shape)) for one in values or ()]

    before, after = described(old, old.inputs), described(new, new.inputs)
    defaults = {value.name: value for value in described(new, new.optional_inputs)}
    for value in before:
        if value.name in defaults:
            yield Change("input_made_optional", value.name, None, _type(defaults[value.name]), False)
            yield from _value("input", value, defaults[value.name])
    yield from _values("input", [value for value in before if value.name not in defaults], after)
    yield from _tied(before, after)
    for value in _lost_overrides(old, new):
        yield Change("optional_input_removed", value.name, _type(value), None, False)
    yield from (replace(change, breaking=False) for change in _changed_overrides(old, new))
    yield from _values("output", described(old, old.outputs), described(new, new.outputs))


def _overrides(old: Summary, new: Summary) -> Sequence[Value]:
    """Returns the old model's optional inputs, if the new summary can say what became of them."""
    # Up to IR version 3 every weight had to be listed as an input, and none can be overridden.
    if new.optional_inputs is None or new.inferred or new.format != ONNX or (old.ir_version or 0) < 4:
        return ()
    return old.optional_inputs or ()


def _lost_overrides(old: Summary, new: Summary) -> list[Value]:
    kept = {value.name for value in (*(new.inputs or ()), *(new.optional_inputs or ()))}
    return [value for value in _overrides(old, new) if value.name not in kept]


def _changed_overrides(old: Summary, new: Summary) -> Iterator[Change]:
    after = {value.name: value for value in new.optional_inputs or ()}
    for value in _overrides(old, new):
        if value.name in after:
            yield from _value("input", value, after[value.name])


def _tied(old: Sequence[Value], new: Sequence[Value]) -> Iterator[Change]:
    """Finds inputs with a dimension that used to be independent of another, and now has the same symbol."""
    before = {value.name: value for value in old}
    pairs = [
        (value, was, now)
        for value in new
        if value.name in before and len(shape := before[value.name].shape or ()) == len(value.shape or ())
        for was, now in zip(shape, value.shape or (), strict=True)
    ]
    unchanged = {now for _, was, now in pairs if was == now and _is_chosen_name(now)}
    for value in dict.fromkeys(
        v for v, was, now in pairs if was != now and now in unchanged and _is_chosen_name(was)
    ):
        yield Change("dimensions_tied", value.name, _shape(before[value.name]), _shape(value), True)


def _is_chosen_name(size: int | str | None) -> bool:
    """Says whether a person named a symbol. Exporters renumber their own, such as unk__12, on each export."""
    return isinstance(size, str) and not size[-1:].isdigit()


def _metadata(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    for key in sorted({*old, *new}):
        if old.get(key) != new.get(key) and not key.startswith(_SHARDING_KEYS):
            was, now = (side[key][:_LONGEST_METADATA] if key in side else None for side in (old, new))
            yield Change("metadata_changed", key, was, now, False)


def _differing(
    kind: str, name: str, old: str | int | None, new: str | int | None, breaking: bool = False
) -> Iterator[Change]:
    if old != new:
        yield Change(kind, name, old, new, breaking)


def _values(role: str, old: Sequence[Value], new: Sequence[Value]) -> Iterator[Change]:
    before, after = ({value.name: value for value in values} for values in (old, new))
    removed = {name: value for name, value in before.items() if name not in after}
    added = {name: value for name, value in after.items() if name not in before}
    for one, other in zip(old, new, strict=False):
        if one.name in removed and other.name in added and one.dtype == other.dtype:
            yield Change(f"{role}_renamed", one.name, one.name, other.name, True)
            yield from _value(role, removed.pop(one.name), added.pop(other.name))
    yield from (Change(f"{role}_removed", name, _type(value), None, True) for name, value in removed.items())
    yield from (
        Change(f"{role}_added", name, None, _type(value), role == "input") for name, value in added.items()
    )
    kept = [name for name in before if name in after]
    for name in kept:
        yield from _value(role, before[name], after[name])
    now = [name for name in after if name in before]
    yield from _differing(f"{role}s_reordered", "", ", ".join(kept), ", ".join(now))


def _value(role: str, old: Value, new: Value) -> Iterator[Change]:
    yield from _differing("type_changed", old.name, old.dtype, new.dtype, breaking=True)
    shapes = _shape(old), _shape(new)
    if old.shape is None or new.shape is None:
        # An input that stops stating its rank takes more than before. An output that starts only says more.
        harmless = (new if role == "input" else old).shape is None
        yield from _differing("rank_changed", old.name, *shapes, breaking=not harmless)
    elif len(old.shape) != len(new.shape):
        yield Change("rank_changed", old.name, *shapes, True)
    else:
        pairs = [pair for pair in zip(old.shape, new.shape, strict=True) if pair[0] != pair[1]]
        if any(
            _is_chosen_name(a) and _is_chosen_name(b) and a in new.shape and b in old.shape for a, b in pairs
        ):
            yield Change("axes_reordered", old.name, *shapes, True)
            return
        for kind, breaking in dict(
            _DIMENSIONS[isinstance(a, int), isinstance(b, int)] for a, b in pairs
        ).items():
            yield Change(kind, old.name, *shapes, breaking)


# By whether the old and the new dimension are numbers: the kind of change, and whether it is breaking.
_DIMENSIONS = {
    (True, True): ("dimension_changed", True),
    (False, True): ("dimension_fixed", True),
    (True, False): ("dimension_freed", False),
    (False, False): ("symbol_renamed", False),
}


def _graph(old: Summary, new: Summary) -> Iterator[Change]:
    yield from _differing("ir_version_changed", "", old.ir_version, new.ir_version)
    opsets = old.opsets or {}, new.opsets or {}
    for domain in sorted({*opsets[0], *opsets[1]}):
        yield from _differing("opset_changed", domain, opsets[0].get(domain), opsets[1].get(domain))
    if old.operators_by_domain is not None and new.operators_by_domain is not None:
        before, after = _operators(old.operators_by_domain), _operators(new.operators_by_domain)
        for name in sorted({*before, *after}):
            kind = "added" if name not in before else "removed" if name not in after else "count_changed"
            yield from _differing(f"operator_{kind}", name, before.get(name), after.get(name))


def _operators(by_domain: Mapping[str, Mapping[str, int]]) -> dict[str, int]:
    return {
        operator_name(domain, name): count
        for domain, some in by_domain.items()
        for name, count in some.items()
    }


def _tensors(old: Sequence[Stored], new: Sequence[Stored]) -> Iterator[Change]:
    before, after = ({one.name: one for one in tensors} for tensors in (old, new))
    for name, one in before.items():
        if other := after.get(name):
            yield from _differing("tensor_reshaped", name, _shape(one), _shape(other), breaking=True)
            yield from _differing("tensor_type_changed", name, one.dtype, other.dtype)
        else:
            yield Change("tensor_removed", name, _type(one), None, True)
    yield from (
        Change("tensor_added", name, None, _type(one), True)
        for name, one in after.items()
        if name not in before
    )


def _precision(tensors: Sequence[Stored]) -> str:
    """Names the types that hold the weights, each with its share of the bytes in whole percent."""
    sizes: Counter[str] = Counter()
    for one in tensors:
        sizes[one.dtype] += one.bytes or 0
    shares = {dtype: round(100 * size / max(sizes.total(), 1)) for dtype, size in sizes.items()}
    ordered = sorted((-share, dtype) for dtype, share in shares.items() if share)
    return (
        ", ".join(dtype if share == -100 else f"{dtype} {-share}%" for share, dtype in ordered)
        or "no weights"
    )


def _shape(value: Value | Stored) -> str:
    return "any shape" if value.shape is None else shape_text(value.shape)


def _type(value: Value | Stored) -> str:
    return f"{value.dtype} {_shape(value)}"
