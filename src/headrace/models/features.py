"""Pairs a model's inputs with node features, and compares each pair."""

from collections.abc import Sequence

from headrace.errors import CheckFailedError, InputError
from headrace.models.header import Value, shape_text


def check_features(inputs: Sequence[Value], features: Sequence[Value], model_input: str, feature: str) -> str:
    """Returns what was compared. A feature's shape is that of one node's row.

    `model_input` may name the feature too, as INPUT=FEATURE.

    Raises:
        CheckFailedError: An input cannot take its feature.
        InputError: It is not clear which go together.
    """
    if not feature and all(value.name != model_input for value in inputs):
        model_input, _, feature = model_input.partition("=")
    pairs = _pairs(inputs, features, model_input, feature)
    results = [_compare(*pair) for pair in pairs]
    fed = {value.name for value, _ in pairs}
    others = [value for value in inputs if value.name not in fed]
    # With `model_input` or `feature`, the caller has said that the other inputs are fed in another way.
    if not (model_input or feature) and (unfed := [value for value in others if _takes_features(value)]):
        named = ", ".join(repr(value.name) for value in unfed)
        why = f"no feature has the name of the input {named} (the features are {_names(features)})"
        results.append(
            (False, f"{why}: if it is fed in another way, name the one to check with `model_input`")
        )
    if disagreements := [text for agrees, text in results if not agrees]:
        raise CheckFailedError(f"the model cannot read the node features: {'; '.join(disagreements)}")
    rest = f" Not checked, as no node feature feeds them: {', '.join(repr(one.name) for one in others)}."
    compared = "; ".join(text for _, text in results)
    return f"The model can read the node features: {compared}.{rest if others else ''}"


def _takes_features(value: Value) -> bool:
    """Says whether an input looks like node features, and not like indices, edge values or one number."""
    return "float" in value.dtype and "edge" not in value.name.lower() and value.shape not in ((), (1,))


def _pairs(
    inputs: Sequence[Value], features: Sequence[Value], model_input: str, feature: str
) -> list[tuple[Value, Value]]:
    """Pairs by name; failing that, the only feature with the only input, or the only one of floats."""
    takers, given = _chosen(inputs, "model's input", model_input), _chosen(features, "feature", feature)
    if shared := [(value, one) for one in given for value in takers if value.name == one.name]:
        return shared
    if len(takers) > 1:
        takers = [value for value in takers if _takes_features(value)]
    if len(takers) != 1 or len(given) != 1:
        raise InputError(
            f"the model has the inputs {_names(inputs) or 'none'} and the features are "
            f"{_names(features)}: say which go together by setting `model_input` to INPUT=FEATURE"
        )
    return [(takers[0], given[0])]


def _chosen(values: Sequence[Value], what: str, name: str) -> list[Value]:
    chosen = [value for value in values if name in ("", value.name)]
    if name and not chosen:
        raise InputError(f"the {what} {name!r} is not one of: {_names(values)}")
    return chosen


def _compare(value: Value, feature: Value) -> tuple[bool, str]:
    """A node's row must fit the input's last dimensions. At most two more may count nodes and batches."""
    shape = "of any shape" if value.shape is None else shape_text(value.shape)
    text = f"the input {value.name!r} is {value.dtype} {shape} and the feature {feature.name!r} is "
    text += f"{feature.dtype} {shape_text(('nodes', *(feature.shape or ())))}"
    row = feature.shape or ((1,) if len(value.shape or ()) > 1 else ())
    if value.dtype != feature.dtype or (value.shape is not None and len(value.shape) < len(row)):
        return False, text
    last = [None] * len(row) if value.shape is None else value.shape[len(value.shape) - len(row) :]
    stated = [(size, own) for size, own in zip(last, row, strict=True) if isinstance(size, int) and size >= 0]
    if any(size != own for size, own in stated):
        return False, text
    leading = [size for size in (value.shape or ())[: len(value.shape or ()) - len(row)] if size != 1]
    if len(leading) > 2:
        return False, f"{text}, which leaves {shape_text(leading)} for the nodes alone"
    remarks = ["the model does not fix the width"] * (len(stated) < len(row))
    remarks += [
        f"the model takes exactly {size:,} nodes at a time" for size in leading if isinstance(size, int)
    ]
    return True, text + (f" ({'; '.join(remarks)})" if remarks else "")


def _names(values: Sequence[Value]) -> str:
    return ", ".join(value.name for value in values)
