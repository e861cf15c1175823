"""The opening that several pipelines share: verify, pass the gate, then use only what was verified."""

from typing import Any

from headrace.components import gate, verify_dataset
from headrace.components.content_key import content_key
from headrace.components.locate_file import locate_file


class VerifiedDataset:
    """Adds the verification and its gate to the pipeline that is being defined."""

    def __init__(self, dataset: str, manifest: str, allow_damaged: bool) -> None:
        # The gate does the failing, because Kubeflow keeps no artifacts of a failed step.
        task = verify_dataset(
            dataset=dataset, manifest=manifest, mode="all_checks", enforce=False, allow_damaged=allow_damaged
        )
        self.outputs = task.outputs
        self.gate = gate(passed=self.outputs["passed"], message=self.outputs["message"])
        self._dataset = dataset

    def locate(self, path: Any, *read_as: str, optional: bool = False) -> Any:
        """Returns the location that the parameter `path` names, which exists only once the gate has opened.

        `read_as` is "graph" or "cells" for a file that may name others, which must be verified too.
        """
        findings = self.outputs["findings"]
        task = locate_file(
            dataset=self._dataset,
            path=path,
            findings=findings,
            optional=optional,
            pin=True,
            read_as=list(read_as),
        )
        return task.set_display_name(f"locate {path.name}").after(self.gate).output

    def content_key(self) -> Any:
        """Returns text for a cache key. The output `digest` will not do, since it may be empty."""
        return content_key(findings=self.outputs["findings"]).after(self.gate).output
