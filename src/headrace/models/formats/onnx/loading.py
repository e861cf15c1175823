"""Finds the faults in a graph that stop onnxruntime from loading it, whichever release it is."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from headrace.models.formats.onnx.schema import graphs_in, text
from headrace.models.header import STANDARD_DOMAIN, listed, operator_name

# onnxruntime has these in the standard domain at opsets where ONNX does not define them.
_OWN_OPERATORS = frozenset(
    {
        *("LayerNormalization", "SimplifiedLayerNormalization", "GroupNormalization", "MemcpyFromHost"),
        *("MemcpyToHost", "DisentangledAttention_TRT", "EfficientNMS_TRT", "MultilevelCropAndResize_TRT"),
        "PyramidROIAlign_TRT",
    }
)
# It has these too, before opset 10.
_EXPERIMENTAL = frozenset(
    {
        *("Affine", "Crop", "DynamicSlice", "GRUUnit", "GivenTensorFill", "ImageScaler", "Scale"),
        *("MeanVarianceNormalization", "ParametricSoftplus", "ScaledTanh", "ThresholdedRelu"),
    }
)


class _Use(NamedTuple):
    """How a node uses its operator. Each attribute is a name and a type, which is 0 in very old models."""

    operator: tuple[str, str]
    inputs: int
    outputs: int
    attributes: tuple[tuple[str, int], ...]


def load_faults(model: Any, opsets: Mapping[str, int]) -> list[str]:
    """Looks at the main graph and its subgraphs. `onnx.checker` objects to more, and stops at the first."""
    functions = {_operator(one.domain, one.name): one for one in model.functions}
    nodes, values, uses = [], [], set()
    for graph in graphs_in(model.graph):
        nodes += _repeated([node.name for node in graph.node])
        made = [name for node in graph.node for name in node.output[:]]
        values += _repeated([*(one.name for one in graph.input), *made])
        values += [repr(text(name)) for name in sorted({one.name for one in graph.initializer} & {*made})]
        uses |= set(map(_use, graph.node))
    untyped = [repr(text(one.name)) for one in model.graph.input if not one.type.WhichOneof("value")]
    misuses = {fault for use in uses if use.operator not in functions for fault in _misuses(use, opsets)}
    recursive = [operator_name(*use.operator) for use in uses if _calls_itself(use.operator, functions)]
    return [
        *listed("two nodes with one name", nodes),
        *listed("a value that is defined twice", values),
        *listed("an input without a type", untyped),
        *listed("a node that ONNX does not define", sorted(misuses)),
        *listed("a function that calls itself", sorted(set(recursive))),
    ]


def _operator(domain: str | bytes, name: str | bytes) -> tuple[str, str]:
    return text(domain) or STANDARD_DOMAIN, text(name)


def _use(node: Any) -> _Use:
    attributes = tuple((text(one.name), one.type) for one in node.attribute)
    return _Use(_operator(node.domain, node.op_type), len(node.input), len(node.output), attributes)


def _repeated(names: list[str]) -> list[str]:
    return [repr(text(name)) for name, count in Counter(names).items() if name and count > 1]


def _misuses(use: _Use, opsets: Mapping[str, int]) -> Iterator[str]:
    import onnx

    domain, name = use.operator
    if domain not in (STANDARD_DOMAIN, "ai.onnx.ml") or domain not in opsets:
        return
    opset = min(opsets[domain], 2**31 - 1)
    if name in _OWN_OPERATORS or (name in _EXPERIMENTAL and opset < 10):
        return
    known = name, opset, "" if domain == STANDARD_DOMAIN else domain
    if not onnx.defs.has(*known) or (schema := onnx.defs.get_schema(*known)).deprecated:
        yield f"{operator_name(domain, name)} is not in opset {opset}"
        return
    if not schema.min_input <= use.inputs <= schema.max_input:
        yield f"{name} has the wrong number of inputs ({use.inputs})"
    if not schema.min_output <= use.outputs <= schema.max_output:
        yield f"{name} has the wrong number of outputs ({use.outputs})"
    given = dict(use.attributes)
    defined: Mapping[str, Any] = schema.attributes
    for attribute in defined.values():
        if attribute.required and attribute.name not in given:
            yield f"{name} lacks its attribute {attribute.name!r}"
        elif given.get(attribute.name, 0) not in (0, int(attribute.type)):
            yield f"{name} has the wrong type for its attribute {attribute.name!r}"
    # ONNX leaves names that start with two underscores to the tools.
    for other in (one for one in given if one not in defined and not one.startswith("__")):
        yield f"{name} has no attribute {other!r} in opset {opset}"


def _calls_itself(start: tuple[str, str], functions: Mapping[tuple[str, str], Any]) -> bool:
    waiting, seen = [start] * (start in functions), set[tuple[str, str]]()
    while waiting:
        nodes = (node for graph in graphs_in(functions[waiting.pop()]) for node in graph.node)
        called = ({_operator(node.domain, node.op_type) for node in nodes} & functions.keys()) - seen
        seen |= called
        waiting += called
    return start in seen
