"""Pairs a model's inputs with node features, and compares each pair."""

from collections.abc import Mapping, Sequence

from headrace.errors import InputError
from headrace.graphs import FeatureType
from headrace.models import Value


def pairs(
    inputs: Sequence[Value], features: Mapping[str, FeatureType], model_input: str, feature: str
) -> list[tuple[Value, str]]:
    """Pairs by name; failing that, the only feature with the only input, or the only one of floats."""
    values = {value.name: value for value in inputs}
    for option, name, known in (("model_input", model_input, values), ("feature", feature, features)):
        if name and name not in known:
            raise InputError(f"`{option}` is {name!r}, which is not one of: {', '.join(known)}")
    input_names, names = (
        [model_input] if model_input else list(values),
        [feature] if feature else list(features),
    )
    if shared := [name for name in names if name in input_names]:
        return [(values[name], name) for name in shared]
    if len(input_names) > 1:
        # A graph network's other inputs are mostly indices.
        input_names = [name for name in input_names if "float" in values[name].dtype]
    if len(input_names) != 1 or len(names) != 1:
        raise InputError(
            f"the model has the inputs {', '.join(values) or 'none'} and the features are "
            f"{', '.join(features)}: say which go together with `model_input` and `feature`"
        )
    return [(values[input_names[0]], names[0])]


def compare(value: Value, name: str, feature: FeatureType) -> tuple[bool, str]:
    """A row has to fit the input's last dimensions; those before them count nodes."""
    shape = "of any shape" if value.shape is None else _shown(value.shape)
    text = f"the input {value.name!r} is {value.dtype} {shape} and the feature {name!r} is {feature.dtype} "
    text += _shown(("nodes", *feature.shape))
    row = feature.shape or ((1,) if len(value.shape or ()) > 1 else ())
    if value.dtype != feature.dtype or (value.shape is not None and len(value.shape) < len(row)):
        return False, text
    last = [None] * len(row) if value.shape is None else value.shape[len(value.shape) - len(row) :]
    stated = [(size, own) for size, own in zip(last, row, strict=True) if isinstance(size, int) and size >= 0]
    if any(size != own for size, own in stated):
        return False, text
    return True, text + (" (the model does not fix the width)" if len(stated) < len(row) else "")


def _shown(shape: Sequence[int | str | None]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"
