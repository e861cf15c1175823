"""Names the genes as Explorer's web client looks them up: by `feature_name`, or else by the index."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace.cxg.changes import Change
from headrace.cxg.columns import as_text
from headrace.cxg.names import FEATURE_ID, FEATURE_NAME, free_name, listing, unique_names, unknown
from headrace.cxg.sources.source import Frame
from headrace.formats.h5ad import Column
from headrace.phrases import counted

_ENSEMBL = re.compile(r"ENS[A-Z]*G[0-9]{6}")
_FILTERED = "feature_is_filtered"
Texts = NDArray[np.object_]


@dataclass(frozen=True)
class Genes:
    """`var`, with its index among its columns.

    Attributes:
        shown: Explorer's name for each name or id by which a gene may be asked for.
        renamed: The same, for the names that Explorer showed in the source and no longer does.
    """

    frame: Frame
    shown: Mapping[str, str]
    renamed: Mapping[str, str]


def name_genes(var: Frame, gene_names: str, changes: list[Change]) -> Genes:
    """Makes the naming columns unique text, and adds `feature_name` and `feature_id` where they help."""
    index_name, columns = var.with_index()
    if gene_names and gene_names not in columns:
        raise unknown("var", "column", [gene_names], columns)
    before = as_text(columns.get(FEATURE_NAME, columns[index_name]))[0]
    label = gene_names or index_name
    chosen = gene_names or (FEATURE_NAME if FEATURE_NAME in columns else index_name)
    for name in dict.fromkeys([label, chosen]):
        element = "var/index" if name == index_name else f"var/{name}"
        columns[name] = Column(_unique_labels(columns[name], var.index, element, changes))
    names = columns[chosen].values
    if gene_names and gene_names != FEATURE_NAME:
        if FEATURE_NAME in columns and not np.array_equal(before, names):
            kept = free_name(f"original_{FEATURE_NAME}", columns)
            columns[kept] = columns[FEATURE_NAME]
            detail = f"to {kept!r}: Explorer names genes by this column, which now holds {gene_names!r}"
            changes.append(Change("renamed", f"var/{FEATURE_NAME}", detail))
        columns[FEATURE_NAME] = Column(names)
    if FEATURE_ID in columns:
        columns[FEATURE_ID] = Column(as_text(columns[FEATURE_ID])[0])
    elif (ids := _ids(columns, index_name, names)) is not None:
        columns[FEATURE_ID] = Column(ids)
    if _FILTERED in columns:
        columns[_FILTERED] = _as_flags(columns[_FILTERED], changes)
    shown: dict[str, str] = {}
    for known in (names, before, var.index, columns.get(FEATURE_ID, columns[label]).values):
        for other, name in zip(known.tolist(), names.tolist(), strict=True):
            shown.setdefault(other, name)
    shown.pop("", None)
    renamed = dict(zip(before[::-1].tolist(), names[::-1].tolist(), strict=True))
    frame = replace(var, index=columns[label].values, columns=columns, index_name=label)
    return Genes(frame, shown, {old: new for old, new in renamed.items() if old != new})


def _unique_labels(column: Column, fallback: Texts, element: str, changes: list[Change]) -> Texts:
    if column.categories is not None or column.values.dtype.kind != "O":
        changes.append(Change("cast", element, "to text, because it names the genes"))
    labels = as_text(column)[0]
    if (missing := (labels == "") & (fallback != "")).any():
        labels = np.where(missing, fallback, labels)
        detail = f"{counted(int(missing.sum()), 'missing name')} taken from the index"
        changes.append(Change("filled", element, detail))
    if repeated := [label for label, times in Counter(labels.tolist()).items() if times > 1]:
        detail = f"repeated gene names were given the suffixes -1, -2 and so on: {listing(repeated)}"
        changes.append(Change("renamed", element, detail))
        return np.array(unique_names(labels.tolist(), "-"), object)
    return labels


def _ids(columns: Mapping[str, Column], index_name: str, names: Texts) -> Texts | None:
    """Returns a column of Ensembl ids, or else the index, unless those are the names themselves."""
    texts = [
        as_text(column)[0]
        for column in {index_name: columns[index_name], **columns}.values()
        if column.categories is not None or column.values.dtype.kind == "O"
    ]
    ensembl = (ids for ids in texts if np.mean([bool(_ENSEMBL.match(text)) for text in ids[:1000]]) > 0.5)
    ids = next(ensembl, texts[0])
    return None if np.array_equal(ids, names) else ids


def _as_flags(column: Column, changes: list[Change]) -> Column:
    """The client hides each gene for which this is truthy, as the text "False" is."""
    if column.categories is None and column.missing is None and column.values.dtype.kind == "b":
        return column
    changes.append(Change("cast", f"var/{_FILTERED}", "to boolean: Explorer hides genes where it is true"))
    texts = [text.lower() for text in as_text(column)[0]]
    if unclear := sorted(set(texts) - {"true", "1", "false", "0", ""}):
        changes.append(Change("warning", f"var/{_FILTERED}", f"{listing(unclear)} taken as false"))
    return Column(np.array([text in ("true", "1") for text in texts]))


def with_new_names(gene_sets: str, renamed: Mapping[str, str]) -> str:
    """Rewrites the genes in stored sets, in any of the JSON shapes that Explorer takes."""

    def rewrite(member: dict[str, Any]) -> dict[str, Any]:
        old = member.get("gene_symbol")
        return member | {"gene_symbol": renamed[old]} if isinstance(old, str) and old in renamed else member

    try:
        return json.dumps(json.loads(gene_sets, object_hook=rewrite)) if renamed else gene_sets
    except (ValueError, RecursionError):
        # Explorer cannot read it either, and it is not ours to discard.
        return gene_sets
