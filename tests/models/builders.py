"""Small models for tests."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def weights(name, *shape):
    values = np.random.default_rng(len(name)).normal(size=shape).astype("float32")
    return numpy_helper.from_array(values, name)


def value(name, *shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def constant(name, *shape):
    return helper.make_node("Constant", [], [name], value=weights("", *shape))


def sparse(name, entries):
    indices = numpy_helper.from_array(np.arange(entries) * 2)
    return helper.make_sparse_tensor(weights(name, entries), indices, [entries * 2])


def external(name, *shape, **entries):
    tensor = TensorProto(name=name, dims=shape, data_type=1, data_location=TensorProto.EXTERNAL)
    for key, entry in entries.items():
        tensor.external_data.add(key=key, value=str(entry))
    return tensor


def linear(width=600, rows=4, opset=17, operator="MatMul", domain=""):
    """One node and one initializer."""
    node = helper.make_node(operator, ["x", "w"], ["y"], domain=domain)
    ends = [value("x", "batch", rows)], [value("y", "batch", width)]
    graph = helper.make_graph([node], "linear", *ends, [weights("w", rows, width)])
    opsets = [helper.make_opsetid("", opset), *[helper.make_opsetid(domain, 1)] * bool(domain)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name="tests")


def everywhere():
    """A valid model with a large tensor in every place that can hold one."""

    def branch(name):
        nodes = [constant(f"{name}_c", 600), helper.make_node("Add", [f"{name}_c", f"{name}_w"], [name])]
        return helper.make_graph(nodes, name, [], [value(name, 600)], [weights(f"{name}_w", 600)])

    custom = {"domain": "custom"}
    nodes = [
        constant("c", 600),
        helper.make_node("Constant", [], ["sc"], sparse_value=sparse("", 300)),
        helper.make_node("If", ["flag"], ["chosen"], then_branch=branch("a"), else_branch=branch("b")),
        helper.make_node("Shift", ["x"], ["shifted"], domain="local"),
        helper.make_node("Many", [], ["m"], t=[weights("t0", 300), weights("t1", 2)], **custom),
        helper.make_node("Many", [], ["n"], g=[branch("g")], s=[sparse("s0", 300)], **custom),
        helper.make_node("Sum", ["c", "chosen", "shifted", "w"], ["sum"]),
        helper.make_node("Reshape", ["sum", "shape"], ["folded"]),
        helper.make_node("Relu", ["folded"], ["y"]),
    ]
    initializers = [
        weights("w", 600),
        numpy_helper.from_array(np.array([20, 30]), "shape"),
        helper.make_tensor("floats", TensorProto.FLOAT, [300], np.arange(300)),
        helper.make_tensor("doubles", TensorProto.DOUBLE, [300], np.arange(300)),
        helper.make_tensor("int8s", TensorProto.INT8, [300], np.arange(300) % 200 - 100),
        helper.make_tensor("int64s", TensorProto.INT64, [300], np.arange(300) << 40),
        helper.make_tensor("uint64s", TensorProto.UINT64, [300], np.arange(300) << 40),
        helper.make_tensor("words", TensorProto.STRING, [300], [b"word%d" % n for n in range(300)]),
    ]
    inputs = [value("x", 600), helper.make_tensor_value_info("flag", TensorProto.BOOL, []), value("w", 600)]
    graph = helper.make_graph(
        nodes,
        "everywhere",
        inputs,
        [value("y", None, None)],
        initializers,
        sparse_initializer=[sparse("s", 300)],
    )
    opsets = [helper.make_opsetid(*pair) for pair in (("", 17), ("local", 1), ("custom", 1))]
    body = [constant("by", 600), helper.make_node("Add", ["in", "by"], ["out"])]
    default = helper.make_attribute("unused", weights("default", 300))
    shift = helper.make_function("local", "Shift", ["in"], ["out"], body, opsets[:1], [], [default])
    model = helper.make_model(graph, opset_imports=opsets, functions=[shift], ir_version=9)
    model.training_info.add(initialization=branch("start"), algorithm=branch("step"))
    helper.set_model_props(model, {"licence": "Apache-2.0"})
    return model
