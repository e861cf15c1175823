"""Each release of onnxruntime loads exactly what `runtime` says that it does."""

import json
import os
import subprocess
import sys

import onnx.parser
import pytest

from headrace.models import Policy, fetch_header
from headrace.models.formats.onnx.runtimes import RELEASES
from headrace.models.policy import judge
from tests.support.downloads import wheel

pytestmark = [
    pytest.mark.model_peers,
    pytest.mark.skipif(sys.version_info >= (3, 12), reason="the oldest wheels stop at Python 3.11"),
]

LOADS = """
import json, os, onnxruntime
def loads(name):
    try:
        return bool(onnxruntime.InferenceSession(name, providers=["CPUExecutionProvider"]))
    except Exception:
        return False
print(json.dumps([onnxruntime.__version__, sorted(filter(loads, os.listdir()))]))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    versions = [(ir, 13, 1) for ir in range(9, 16)]
    versions += [(8, opset, 1) for opset in range(19, 30)] + [(8, 13, classic) for classic in range(3, 7)]
    for ir, opset, classic in versions:
        model = onnx.parser.parse_model(
            f'<ir_version: {ir}, opset_import: ["": {opset}, "ai.onnx.ml": {classic}]>'
            "g (float[2] x) => (float[2] y) { y = Neg(x) }"
        )
        (folder / f"{ir}-{opset}-{classic}").write_bytes(model.SerializeToString())
    return folder


@pytest.mark.parametrize("minor", range(min(RELEASES), max(RELEASES) + 1))
def test_a_release_loads_what_the_policy_passes(folder, minor):
    # The first wheels of 1.24 were numbered 1.24.1.
    path = [wheel(f"onnxruntime==1.{minor}.{int(minor == 24)}"), *[wheel("numpy==1.26.4")] * (minor < 19)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
    version, loaded = json.loads(
        subprocess.check_output([sys.executable, "-c", LOADS], cwd=folder, env=environment)
    )
    policy = Policy(runtime=f"onnxruntime=={version}")
    assert version.startswith(f"1.{minor}.")
    assert loaded == sorted(one.name for one in folder.iterdir() if not judge(policy, fetch_header(one))[0])
