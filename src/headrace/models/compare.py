"""Says whether a new model would break the clients of an old one, and what else has changed."""

import os
from dataclasses import asdict, dataclass, replace
from typing import Any

from headrace import storage
from headrace.errors import InputError
from headrace.models.audit import MODELS_AT_ONCE
from headrace.models.changes import Change, changes_between, doubts_between
from headrace.models.discover import unsharded
from headrace.models.fetch import not_read
from headrace.models.files import side_by_side
from headrace.models.folders import Folder
from headrace.models.header import ONNX
from headrace.models.summary import Summary, load_summary
from headrace.phrases import counted, first_few

CHANGES_VERSION = 1


@dataclass(frozen=True)
class Comparison:
    """The changes from one model to another, breaking ones first.

    Attributes:
        old: Where the old model is. For a saved summary, where its model was.
        new: The same for the new model.
        changes: Every difference that was found.
        warnings: What was not compared, what is wrong with either model, and changes that may matter.
        old_version: The commit, generation or ETag of the old model, if its store names one.
        new_version: The same for the new model.
    """

    old: str
    new: str
    changes: tuple[Change, ...]
    warnings: tuple[str, ...]
    old_version: str | None
    new_version: str | None

    @property
    def compatible(self) -> bool:
        """Whether no change is breaking."""
        return not any(change.breaking for change in self.changes)

    @property
    def message(self) -> str:
        """The verdict in one line."""
        if breaking := [str(change)[:200] for change in self.changes if change.breaking]:
            verdict = f"{counted(len(breaking), 'breaking change')}: {first_few(breaking, 3)}"
        elif self.changes:
            verdict = f"compatible, with {counted(len(self.changes), 'other change')}"
        else:
            verdict = "compatible: no change was found in the structure"
        warnings = [warning[:300] for warning in self.warnings[:4]] + ["..."] * (len(self.warnings) > 4)
        return "; ".join([verdict, *warnings])

    def summary(self) -> dict[str, Any]:
        """Returns everything as plain JSON values."""
        verdict = {"format_version": CHANGES_VERSION, "compatible": self.compatible, "message": self.message}
        lists = {"changes": [asdict(change) for change in self.changes], "warnings": list(self.warnings)}
        return verdict | vars(self) | lists


@storage.pinned()
def compare_models(
    old: str | os.PathLike[str], new: str | os.PathLike[str], *, token: str = ""
) -> Comparison:
    """Compares the structure of two models. The values of their weights are not read.

    Where two folders hold several models of one format, such as an encoder and a decoder, the models are
    paired by their paths.

    Args:
        old: The model that clients use now, as `fetch_header` takes it, or its saved summary.
        new: The model that is to replace it, or its saved summary.
        token: A bearer token for http(s) and `hf://`. It is sent to both.

    Raises:
        InputError: One of them is neither a model nor a summary.
        StoreError: The store failed or denied access.
    """
    (before, was), (after, now) = (load_summary(os.fspath(location), token) for location in (old, new))
    paired = bool(was.main and now.main) and len(was.main) + len(now.main) > 2
    # The verdict would be about which file was chosen, and not about the models.
    unlike = before.format != after.format and (paired or ONNX in (before.format, after.format))
    if unlike and (shared := sorted({*was.main, *was.others} & {*now.main, *now.others})):
        raise InputError(
            f"the old folder is read as {before.format} and the new one as {after.format}, although both "
            f"hold {first_few(shared)}: name the two files to compare"
        )
    if paired:
        changes, warnings = _compare_each(_main_models(before, was, token), _main_models(after, now, token))
    else:
        changes, warnings = _compare(before, after)
    for which, folder in (("old", was), ("new", now)):
        warnings += [
            f"the {which} model: {one}" for one in not_read(folder, len(folder.main) if paired else 1)
        ]
    changes.sort(key=lambda change: not change.breaking)
    return Comparison(
        before.source, after.source, tuple(changes), tuple(warnings), before.version, after.version
    )


def _main_models(chosen: Summary, folder: Folder, token: str) -> dict[str, Summary]:
    rest = side_by_side(
        lambda one: load_summary(one, token)[0], list(folder.main.values())[1:], MODELS_AT_ONCE
    )
    return dict(zip(map(unsharded, folder.main), [chosen, *rest], strict=True))


def _compare_each(old: dict[str, Summary], new: dict[str, Summary]) -> tuple[list[Change], list[str]]:
    changes = [Change("model_removed", path, old[path].format, None, True) for path in old if path not in new]
    changes += [Change("model_added", path, None, new[path].format, False) for path in new if path not in old]
    warnings = []
    for path in (path for path in old if path in new):
        found, doubts = _compare(old[path], new[path])
        changes += [replace(one, name=f"{path}: {one.name}" if one.name else path) for one in found]
        warnings += [f"{path}: {doubt}" for doubt in doubts]
    return changes, warnings


def _compare(old: Summary, new: Summary) -> tuple[list[Change], list[str]]:
    warnings = []
    for which, one in (("new", new), ("old", old)):
        if one.complete is False:
            warnings.append(f"the {which} model is incomplete")
        if one.inferred:
            warnings.append(f"the {which} signature is inferred, and operators and tensors were not compared")
        warnings += [f"the {which} model: {warning}" for warning in one.warnings or ()]
    return list(changes_between(old, new)), [*doubts_between(old, new), *warnings]
