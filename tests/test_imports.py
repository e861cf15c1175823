"""Heavy libraries are first imported inside functions, which several threads may enter at once."""

import ast

from tests.support.commands import ROOT

HEAVY = {"anndata", "h5py", "numpy", "onnx", "pandas", "pyarrow", "scipy", "tiledb", "zarr"}


def imported_modules(function):
    for node in ast.walk(function):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_a_function_imports_a_package_before_any_of_its_modules():
    """`import a.b` locks `a.b` and then waits for `a`. If another thread is importing `a`, and `a` imports
    `a.b`, Python ends the deadlock by handing out a half-made module. `from a import b` waits for `a` first.
    """
    found = [
        f"{path.relative_to(ROOT)}: {module}"
        for package in ("datasets", "formats", "models", "graphs", "cxg")
        for path in (ROOT / "src" / "headrace" / package).rglob("*.py")
        for function in ast.walk(ast.parse(path.read_text()))
        if isinstance(function, ast.FunctionDef)
        for module in imported_modules(function)
        if "." in module and module.partition(".")[0] in HEAVY
    ]
    assert not found
