"""Large models of given shapes, written quickly and without holding them in memory."""

import random

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from tests.models.wire import prefix


def transformer(layers, width, vocabulary):
    """The shapes of a GPT-2's tensors, with each layer's biases and norms between its matrices."""
    shapes = [(vocabulary, width), (1024, width)]
    for _ in range(layers):
        for rows, columns in ((1, 3), (1, 1), (1, 4), (4, 1)):
            shapes += [(width,), (rows * width, columns * width), (columns * width,)]
    return shapes


def irregular(count, seed, typical=60_000, spread=0.9):
    """Shapes that no pattern predicts, of about `typical` elements."""
    chance = random.Random(seed)
    return [(int(typical * chance.lognormvariate(0, spread)) + 1,) for _ in range(count)]


def write_model(path, shapes, constants=False):
    """Writes a chain of nodes that use random float32 tensors, as initializers or in Constant nodes."""
    noise = np.random.default_rng(0).normal(0, 0.05, 2**20).astype("float32").tobytes()
    nodes, initializers = [], []
    for index, shape in enumerate(shapes):
        name, size = f"block.{index}.weight", 4 * int(np.prod(shape))
        tensor = TensorProto(name=name, dims=shape, data_type=1).SerializeToString() + prefix(9, size)
        if constants:
            attribute = b"\x0a\x05value" + prefix(5, len(tensor) + size) + tensor
            node = NodeProto(output=[name], op_type="Constant").SerializeToString()
            node += prefix(5, len(attribute) + size + 3) + attribute
            nodes += [prefix(1, len(node) + size + 3) + node, size, b"\xa0\x01\x04"]
        else:
            initializers += [prefix(5, len(tensor) + size) + tensor, size]
        add = helper.make_node("Add", [f"x{index}", name], [f"x{index + 1}"], name=f"/block.{index}/Add")
        nodes.append(GraphProto(node=[add]).SerializeToString())
    ends = [helper.make_tensor_value_info(f"x{index}", 1, ["batch", None]) for index in (0, len(shapes))]
    tail = GraphProto(input=ends[:1], output=ends[1:]).SerializeToString()
    graph = [*nodes, GraphProto(name="chain").SerializeToString(), *initializers, tail]
    length = sum(piece if isinstance(piece, int) else len(piece) for piece in graph)
    opsets = ModelProto(opset_import=[helper.make_opsetid("", 17)]).SerializeToString()
    with open(path, "wb") as file:
        for piece in [b"\x08\x08", prefix(7, length), *graph, opsets]:
            if isinstance(piece, int):
                file.writelines(noise[: piece - done] for done in range(0, piece, len(noise)))
            else:
                file.write(piece)
    return path
