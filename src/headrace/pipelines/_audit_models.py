from typing import NamedTuple

from kfp import dsl

from headrace.components import gate
from headrace.components.audit_models import audit_model, tabulate_models

# Each task opens up to 16 connections, and hubs limit requests by address.
_AT_ONCE = 8


class Audit(NamedTuple):
    passed: bool
    message: str
    table: dsl.Dataset
    report: dsl.HTML


@dsl.pipeline(name="audit-models")
def audit_models(
    models: list[str],
    max_opset: int = 0,
    allowed_operators: list[str] = [],  # noqa: B006 (kfp only writes it into the YAML)
    max_bytes: int = 0,
    token: str = "",
    runtime: str = "",
    allow_pickle: bool = True,
) -> Audit:
    """Reads the header of each model into one table, and fails if any is incomplete, damaged or past a limit.

    A model that cannot be read gets a row in the table, and makes the pipeline fail.

    Args:
        models: The paths or URLs of the models. For more than about 100, use inventory-models.
        max_opset: The highest opset of the standard operators that a model may use. 0 means no limit.
        allowed_operators: The operators that a model may use, such as MatMul, com.microsoft.Attention or
            ai.onnx.ml.*. By default all are allowed.
        max_bytes: The largest size that a model may have, with external data and shards. 0 means no limit.
        token: A reference to a bearer token, such as env:NAME. It is sent to every model's URL.
        runtime: A release such as onnxruntime==1.17. A model is refused if that release cannot load its IR
            version, opsets or graph. Whether it has a kernel for each data type is not checked.
        allow_pickle: Accept a PyTorch checkpoint whose pickle refers to code that tensors do not need.
            This is on by default.
    """
    with dsl.ParallelFor(models, parallelism=_AT_ONCE) as model:
        audited = audit_model(
            model=model,
            max_opset=max_opset,
            allowed_operators=allowed_operators,
            max_bytes=max_bytes,
            token=token,
            runtime=runtime,
            allow_pickle=allow_pickle,
        )
    table = tabulate_models(rows=dsl.Collected(audited.outputs["row"])).outputs
    gate(passed=table["passed"], message=table["message"])
    return Audit(*(table[name] for name in Audit._fields))
