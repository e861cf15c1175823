"""What each release of onnxruntime loads, as its own wheels report it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from headrace.errors import InputError
from headrace.models.header import STANDARD_DOMAIN, ModelHeader, operator_name
from headrace.phrases import first_few

# From each minor version of 1.x on: the highest IR version, standard opset and opset of ai.onnx.ml.
RELEASES = {
    16: (9, 19, 3),
    17: (9, 20, 4),
    18: (10, 21, 5),
    20: (10, 21, 5),
    21: (10, 22, 5),
    22: (10, 22, 5),
    23: (11, 23, 5),
    24: (13, 25, 5),
    25: (13, 26, 5),
    32: (14, 28, 5),
}
# The domains that it knows beside the standard one.
EXTRA_DOMAINS = (
    *("ai.onnx.ml", "ai.onnx.training", "ai.onnx.preview", "ai.onnx.preview.training", "org.pytorch.aten"),
    *("com.microsoft", "com.microsoft.nchwc", "com.microsoft.experimental"),
)


@dataclass(frozen=True)
class Runtime:
    """A release's limits. A release that is newer than the table gets the limits of its last row."""

    name: str
    ir_version: int
    opsets: Mapping[str, int]

    @classmethod
    def parse(cls, text: str) -> "Runtime":
        found = re.fullmatch(
            r"onnxruntime(?:[-_]\w+)?\s*==\s*1\.(\d{1,3})(?:\.(?:\d+|\*))?", text.strip().lower()
        )
        if not found or int(found[1]) < min(RELEASES):
            raise InputError(
                f"`runtime` is {text!r}: name a release from 1.{min(RELEASES)} on, as in onnxruntime==1.17"
            )
        minor = int(found[1])
        known = max(release for release in RELEASES if release <= minor)
        ir_version, standard, classic = RELEASES[known]
        opsets = {STANDARD_DOMAIN: standard, "com.ms.internal.nhwc": standard, "ai.onnx.ml": classic}
        name = f"onnxruntime 1.{minor}" + f" (taken as 1.{known}, the last known)" * (minor > max(RELEASES))
        return cls(name, ir_version, dict.fromkeys(EXTRA_DOMAINS, 1) | opsets)

    def refusals(
        self,
        header: ModelHeader,
        imports: Mapping[str, int],
        functions: Collection[tuple[str, str]],
        faults: list[str],
    ) -> list[str]:
        """Returns why it would not load a model. An imported domain counts even if no node uses it."""
        versions = [("IR version", header.ir_version or 0, self.ir_version)]
        versions += [
            (f"{name} opset", imports[name], most) for name, most in self.opsets.items() if name in imports
        ]
        found = [f"{what} {version} (at most {most})" for what, version, most in versions if version > most]
        custom = [
            operator_name(domain, operator)
            for domain, operators in (header.operators_by_domain or {}).items()
            for operator in operators
            if domain not in self.opsets and (domain, operator) not in functions
        ]
        if custom:
            found.append(f"the custom operators {first_few(custom)}")
        found += faults
        return [f"{self.name} cannot load {', '.join(found)}"] if found else []
