from typing import NamedTuple

from kfp import dsl

from headrace.components import compare_models, gate
from headrace.components.audit_models import audit_candidate


class Promotion(NamedTuple):
    compatible: bool
    message: str
    audit: dsl.HTML
    changes: dsl.Artifact
    report: dsl.HTML


@dsl.pipeline(name="promote-model")
def promote_model(
    model: str,
    live: str,
    max_opset: int = 0,
    allowed_operators: list[str] = [],  # noqa: B006 (kfp only writes it into the YAML)
    max_bytes: int = 0,
    runtime: str = "",
    allow_pickle: bool = True,
    token: str = "",
) -> Promotion:
    """Audits a new model, compares it with the live one, and fails unless it can replace the live one.

    Nothing is copied or deployed: put that step after this pipeline.

    Args:
        model: The path or URL of the new model.
        live: The model that clients use now, or the summary that fetch-model-header saved of it.
        max_opset: The highest opset of the standard operators that a model may use. 0 means no limit.
        allowed_operators: The operators that a model may use, such as MatMul, com.microsoft.Attention or
            ai.onnx.ml.*. By default all are allowed.
        max_bytes: The largest size that a model may have, with external data and shards. 0 means no limit.
        runtime: A release such as onnxruntime==1.17. A model is refused if that release cannot load its IR
            version, opsets or graph. Whether it has a kernel for each data type is not checked.
        allow_pickle: Accept a PyTorch checkpoint whose pickle refers to code that tensors do not need.
            This is on by default.
        token: A reference to a bearer token, such as env:NAME. It is sent to both models' URLs.
    """
    audited = audit_candidate(
        model=model,
        max_opset=max_opset,
        allowed_operators=allowed_operators,
        max_bytes=max_bytes,
        runtime=runtime,
        allow_pickle=allow_pickle,
        token=token,
    ).outputs
    sound = gate(passed=audited["passed"], message=audited["message"])
    compared = compare_models(old=live, new=model, enforce=False, token=token).after(sound).outputs
    gate(passed=compared["compatible"], message=compared["message"])
    return Promotion(
        compared["compatible"],
        compared["message"],
        audited["report"],
        compared["changes"],
        compared["report"],
    )
