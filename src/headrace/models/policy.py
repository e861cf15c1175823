"""Judges a model: whether it is complete and undamaged, and whether it keeps within some limits."""

from collections.abc import Sequence
from dataclasses import dataclass

from headrace.errors import InputError
from headrace.models.header import ONNX, STANDARD_DOMAIN, ModelHeader, operator_name


@dataclass(frozen=True)
class Policy:
    """The limits of an audit. Zero or empty means no limit. An incomplete or damaged model never passes.

    Attributes:
        max_opset: The highest version of the standard operators.
        allowed_operators: Such as `MatMul`, `com.microsoft.Attention` or `ai.onnx.ml.*`.
        max_bytes: The largest size, external data and shards included.
        runtime: A release that must support the IR version, opsets and graph, such as `onnxruntime==1.17`.
        allow_pickle: Whether a checkpoint's pickle may refer to code that is not needed to load tensors.
    """

    max_opset: int = 0
    allowed_operators: Sequence[str] = ()
    max_bytes: int = 0
    runtime: str = ""
    allow_pickle: bool = True

    def __post_init__(self) -> None:
        for name in ("max_opset", "max_bytes"):
            if getattr(self, name) < 0:
                raise InputError(f"`{name}` cannot be negative: give 0 for no limit")
        if self.runtime:
            from headrace.models.formats.onnx.runtimes import Runtime

            Runtime.parse(self.runtime)


def judge(policy: Policy, header: ModelHeader) -> tuple[list[str], list[str]]:
    """Returns the reasons to refuse a model, and the warnings that do not make it fail."""
    refusals = []
    if not policy.allow_pickle and header.pickle_globals:
        from headrace.models.formats.pytorch.tensors import beyond_tensors

        if names := beyond_tensors(header.pickle_globals):
            refusals.append(
                f"its pickle refers to code that tensors do not need ({len(names)}): {', '.join(names)}"
            )
    refusals += header.damage
    warnings = [warning for warning in header.warnings if warning not in header.damage]
    if header.format == ONNX:
        refusals += _judge_graph(policy, header, warnings)
    else:
        refusals += _judge_weights(policy, header)
    if policy.max_bytes and (size := header.total_bytes) is None:
        refusals.append("the size of its external data is not known")
    elif policy.max_bytes and size and size > policy.max_bytes:
        refusals.append(f"{size:,} bytes is above {policy.max_bytes:,}")
    return refusals, warnings


def _judge_graph(policy: Policy, header: ModelHeader, warnings: list[str]) -> list[str]:
    from headrace.models.formats.onnx.checks import Graph
    from headrace.models.formats.onnx.runtimes import Runtime

    graph = Graph(header)
    found, imports = [], graph.imports()
    if policy.max_opset and (opset := imports.get(STANDARD_DOMAIN, 0)) > policy.max_opset:
        found.append(f"opset {opset} is above {policy.max_opset}")
    if policy.allowed_operators and (others := _other_operators(policy, header)):
        found.append(f"operators not allowed ({len(others)}): {', '.join(others)}")
    if policy.runtime:
        found += Runtime.parse(policy.runtime).refusals(
            header, imports, graph.functions(), graph.load_faults()
        )
    found += graph.faults()
    if not (found or header.damage):
        warnings += graph.complaints()
    return found


def _judge_weights(policy: Policy, header: ModelHeader) -> list[str]:
    found = [] if header.tensors else ["it holds no tensors"]
    if header.tensors and not header.parameter_count:
        found.append("all of its tensors are empty")
    if asked := [
        f"`{name}`" for name in ("max_opset", "allowed_operators", "runtime") if getattr(policy, name)
    ]:
        found.append(f"{' and '.join(asked)} can only be met by an ONNX model, and this is {header.format}")
    return found


def _other_operators(policy: Policy, header: ModelHeader) -> list[str]:
    allowed = set()
    for entry in policy.allowed_operators:
        domain, _, operator = entry.strip().rpartition(".")
        allowed.add((domain or STANDARD_DOMAIN, operator))
    return [
        operator_name(domain, operator)
        for domain, operators in (header.operators_by_domain or {}).items()
        for operator in sorted(operators)
        if not allowed & {(domain, operator), (domain, "*")}
    ]
