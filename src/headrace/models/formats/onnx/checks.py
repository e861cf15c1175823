"""Checks the graph in a header: what no runtime could run, and what only onnx's checker objects to."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

from headrace.models.formats.onnx.loading import load_faults
from headrace.models.formats.onnx.runtimes import EXTRA_DOMAINS
from headrace.models.formats.onnx.schema import messages, subgraphs, text
from headrace.models.header import STANDARD_DOMAIN, ModelHeader, listed


class Graph:
    """The graph of an ONNX header."""

    def __init__(self, header: ModelHeader) -> None:
        self._header = header
        self._model = messages().ModelProto.FromString(header.data)

    def imports(self) -> dict[str, int]:
        """Returns the highest version of each domain. A function imports opsets of its own."""
        versions = dict(self._header.opsets)
        for entry in (entry for function in self._model.functions for entry in function.opset_import):
            domain = text(entry.domain) or STANDARD_DOMAIN
            versions[domain] = max(versions.get(domain, 0), entry.version)
        return versions

    def functions(self) -> set[tuple[str, str]]:
        """Returns the domain and name of each operator that the model defines itself."""
        return {(text(one.domain) or STANDARD_DOMAIN, text(one.name)) for one in self._model.functions}

    def faults(self) -> list[str]:
        """Returns the reasons why the graph cannot be computed."""
        unfed: list[str] = []
        circles: list[str] = []
        for body in (self._model.graph, *self._model.functions):
            unfed += _free_names(body, circles)
        # onnxruntime imports its own domains by itself, so those only cause a warning from the checker.
        foreign = (self._header.operators_by_domain or {}).keys() - self.imports().keys() - {*EXTRA_DOMAINS}
        tensors = self._header.tensors or ()
        unknown = [f"{one.name or one.path} is {one.dtype}" for one in tensors if "unknown" in one.dtype]
        return [
            *listed("nothing provides a value that the graph uses", [repr(text(name)) for name in unfed]),
            *listed("nodes depend on each other in a circle", circles),
            *listed("nodes use a domain that is not imported", sorted(foreign)),
            *listed("a tensor has no known dtype", unknown),
            *([] if self._header.outputs else ["the graph has no outputs"]),
        ]

    def load_faults(self) -> list[str]:
        """Returns what no release of onnxruntime loads, though other runtimes may."""
        return load_faults(self._model, self._header.opsets)

    def complaints(self) -> list[str]:
        """Returns what `onnx.checker` says. It complains about many models that work."""
        import onnx

        try:
            onnx.checker.check_model(self._header.data)
        except (onnx.checker.ValidationError, RuntimeError, ValueError) as error:
            return [f"onnx.checker: {' '.join(str(error).split())}"]
        return []


def _free_names(body: Any, circles: list[str]) -> list[str]:
    """Returns the values that a graph or function uses and does not define. Nodes may be in any order."""
    if hasattr(body, "initializer"):
        given = {one.name for one in (*body.input, *body.initializer)}
        given.update(sparse.values.name for sparse in body.sparse_initializer)
        results = [one.name for one in body.output]
    else:
        given, results = set(body.input), list(body.output)
    uses: dict[str, list[str]] = {}
    early: list[str] = []
    for node in body.node:
        names = [*node.input[:], *(name for inner in subgraphs(node) for name in _free_names(inner, circles))]
        early += [name for name in names if name and name not in uses and name not in given]
        uses.update({output: names for output in node.output[:] if output})
    if not uses.keys().isdisjoint(early):
        try:
            TopologicalSorter(uses).prepare()
        except CycleError as error:
            circles.append(repr(text(error.args[1][0])))
    return [name for name in dict.fromkeys([*early, *results]) if name not in uses and name not in given]
