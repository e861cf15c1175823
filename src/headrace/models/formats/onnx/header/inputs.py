"""Turns the tensors that a header lacks into inputs of its graph, so that any runtime opens it."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from headrace.models.files import DamagedError
from headrace.models.formats.onnx.header.placeholders import LIFTED, is_absent
from headrace.models.formats.onnx.schema import graphs_in, messages


def weights_as_inputs(data: bytes) -> bytes:
    """Returns a header with an input in place of each absent initializer and Constant.

    Raises:
        DamagedError: A tensor is absent where no input can stand in for it.
    """
    model = messages().ModelProto.FromString(data)
    # Training graphs are bound to initializers by name, and no runtime needs them for inference.
    model.ClearField("training_info")
    if any(is_absent(one) for function in model.functions for one in _held(function)):
        model = _inlined(model)
    main, graphs = model.graph, list(graphs_in(model.graph))
    taken = {name for graph in graphs for name in _names(graph)}
    inputs = {value.name for value in main.input}
    lifted = 0
    for graph in graphs:
        for name, dtype, shape in _take_absent(graph):
            outer = name
            if graph is not main:
                # Two branches may use one name, and a branch may not return a value of the outer graph.
                outer = next(free for number in count(1) if (free := f"{name}.{number}") not in taken)
                taken.add(outer)
                graph.node.insert(0, messages().NodeProto(op_type="Identity", input=[outer], output=[name]))
            if outer not in inputs:
                kind = main.input.add(name=outer).type.tensor_type
                kind.elem_type = dtype
                kind.shape.SetInParent()
                for size in shape:
                    kind.shape.dim.add(dim_value=size)
            lifted += 1
    for one in (*_held(main), *(one for function in model.functions for one in _held(function))):
        if is_absent(one):
            raise DamagedError(
                "has a large tensor in a node's attribute, which cannot become an input and could not be "
                "fetched: leave `weights_as_inputs` off"
            )
    if lifted:
        model.metadata_props.add(key=LIFTED, value=str(lifted))
    return bytes(model.SerializeToString())


def _inlined(model: Any) -> Any:
    import onnx
    from onnx import inliner

    try:
        return inliner.inline_local_functions(onnx.load_model_from_string(model.SerializeToString()))
    except (RuntimeError, ValueError, onnx.checker.ValidationError) as error:
        raise DamagedError(
            f"has weights in functions that cannot be inlined ({error}): leave `weights_as_inputs` off"
        ) from None


def _names(graph: Any) -> Iterator[str]:
    yield from (one.name for one in (*graph.input, *graph.initializer))
    yield from (name for node in graph.node for name in node.output)


def _held(owner: Any) -> Iterator[Any]:
    """Yields every tensor in a graph or function."""
    for graph in graphs_in(owner):
        yield from getattr(graph, "initializer", ())
        yield from (sparse.values for sparse in getattr(graph, "sparse_initializer", ()))
        for attribute in (
            *getattr(graph, "attribute_proto", ()),
            *(a for n in graph.node for a in n.attribute),
        ):
            yield from (attribute.t, *attribute.tensors)
            for sparse in (attribute.sparse_tensor, *attribute.sparse_tensors):
                yield from (sparse.values, sparse.indices)


def _take_absent(graph: Any) -> list[tuple[str, int, list[int]]]:
    """Removes what stands for each absent value of one graph, and returns its name, dtype and shape."""
    found = []
    for holders, describe in (
        (graph.initializer, _dense),
        (graph.sparse_initializer, _sparse),
        (graph.node, _constant),
    ):
        absent = [(index, described) for index, one in enumerate(holders) if (described := describe(one))]
        found += [described for _, described in absent]
        for index, _ in reversed(absent):
            del holders[index]
    return found


def _dense(tensor: Any) -> tuple[str, int, list[int]] | None:
    return (tensor.name, tensor.data_type, list(tensor.dims)) if is_absent(tensor) else None


def _sparse(sparse: Any) -> tuple[str, int, list[int]] | None:
    absent = is_absent(sparse.values) or is_absent(sparse.indices)
    return (sparse.values.name, sparse.values.data_type, list(sparse.dims)) if absent else None


def _constant(node: Any) -> tuple[str, int, list[int]] | None:
    if node.op_type == "Constant" and node.output:
        for attribute in node.attribute:
            if found := _dense(attribute.t) or _sparse(attribute.sparse_tensor):
                return node.output[0], *found[1:]
    return None
