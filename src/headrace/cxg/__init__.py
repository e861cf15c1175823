"""Writes and reads CXG, the format that CELLxGENE Explorer serves.

    from headrace.cxg import export_cxg, open_cxg

    export_cxg("cells.h5ad", "cells.cxg")
    with open_cxg("cells.cxg") as cxg:
        values = cxg.matrix(genes=["CD4"])

The names in `__all__` are stable. TileDB loads when one of them is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headrace.cxg._build import Export
    from headrace.cxg._changes import Change
    from headrace.cxg._export import export_cxg
    from headrace.cxg._extract import Extract, extract_cxg
    from headrace.cxg._reader import Cxg, is_cxg, open_cxg

__all__ = ["Change", "Cxg", "Export", "Extract", "export_cxg", "extract_cxg", "is_cxg", "open_cxg"]

_MODULES = {
    "Change": "_changes",
    "Cxg": "_reader",
    "Export": "_build",
    "Extract": "_extract",
    "export_cxg": "_export",
    "extract_cxg": "_extract",
    "is_cxg": "_reader",
    "open_cxg": "_reader",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
