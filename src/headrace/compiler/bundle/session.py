"""Rebuilds, as source, a component that was defined in a notebook or a script.

Such code also loads data and tries things out, which a task must not repeat. So only definitions, imports and
constants are taken. They are run once here, and whatever then differs from the live session is refused.
"""

import ast
import builtins
import dis
import enum
import inspect
import re
import textwrap
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from headrace.code import Code, Source, Statement
from headrace.code.pickles import components_in
from headrace.compiler.bundle.drift import outline
from headrace.compiler.bundle.own_module import text_of
from headrace.errors import DefinitionError

NOTEBOOK = "__notebook__"

_CHANGES_A_CONTAINER = re.compile(r"add|append|discard|extend|insert|pop|remove|setdefault|sort|update")
# IPython adds these to the built-in names.
_KERNEL_ONLY = ("display", "get_ipython")
_LOADER = """
for _cell in {cells!r}:
    with open(_file := __file__.removesuffix("__init__.py") + _cell, "rb") as _source:
        exec(compile(_source.read(), _file, "exec"))
"""


def statements_for(function: Callable[..., Any], code: Code) -> list[Statement]:
    """Raises `DefinitionError`, with their names, if the function uses values that source cannot rebuild."""
    name, live = code.names[0], inspect.unwrap(function).__globals__
    rebuilt: dict[str, Any] = {"__name__": "__main__"}
    taken = []
    missing: dict[str, str | None] = {}
    for statement in _select(code.names, [s for s in code.statements if _is_declaration(s, live)]):
        try:
            exec(_compiled(statement, code.statements), rebuilt)
            taken.append(statement)
        except Exception as error:
            # It failed in the session too, or it needs something that cannot travel.
            missing |= dict.fromkeys(statement.binds, getattr(error, "name", None))
    taken = _select(code.names, taken)

    used = {found for s in taken for found in _globals_in(_compiled(s, code.statements))}
    stuck = [one for one in sorted(used) if not _travels(one, live, rebuilt)]
    if not _same(function, getattr(rebuilt.get(name), "python_func", rebuilt.get(name))):
        stuck.append(missing.get(name) or name)
    if stuck:
        reasons = "".join(f"\n  {one}: {_why(one, live, code)}" for one in stuck)
        raise DefinitionError(
            f"{name} cannot run as a task, since only source travels from a notebook or a script:{reasons}\n"
            "Pass such a value as an argument, make it inside the function, or write it out as a constant."
        )
    return taken


def notebook_files(statements: Sequence[Statement]) -> dict[str, str]:
    """Each cell gets a file, which keeps its line numbers. The name avoids `In[N]`, which a rerun changes."""
    cells = {}
    for position, (_, group) in enumerate(groupby(statements, lambda statement: statement.file), 1):
        cell = list(group)
        names = [n for s in sorted(cell, key=lambda s: not s.is_definition) for n in sorted(s.binds)]
        cells[f"{position}_cell_of_{''.join(names[:1])}.py"] = text_of(cell)
    # In a notebook, such an import holds for all later cells.
    future = "from __future__ import annotations\n" if _postpones(statements) else ""
    files = {"__init__.py": future + _LOADER.format(cells=list(cells)), **cells}
    return {f"{NOTEBOOK}/{name}": text for name, text in files.items()}


def _select(names: Sequence[str], statements: Sequence[Statement]) -> list[Statement]:
    return Source(statements, lambda _: False).select(names)


def _postpones(statements: Sequence[Statement]) -> bool:
    return any(statement.normal == "from __future__ import annotations" for statement in statements)


def _compiled(statement: Statement, among: Sequence[Statement]) -> types.CodeType:
    future = "from __future__ import annotations\n" if _postpones(among) else ""
    return compile(future + statement.normal, "<rebuilt>", "exec", dont_inherit=True)


def _is_declaration(statement: Statement, live: Mapping[str, Any]) -> bool:
    """Says whether running it again is harmless, and would give the same result in a task."""

    def is_plain(called: ast.expr) -> bool:
        if isinstance(called, ast.Name) and isinstance(cls := live.get(called.id), type):
            return _is_record(cls) or statement.is_pure(called)
        if isinstance(called, ast.Attribute) and _CHANGES_A_CONTAINER.fullmatch(called.attr):
            return not statement.qualified(called)
        return statement.is_pure(called)

    # A decorator does the same whether it is written with @ or called, as in `b = component(timed(a))`.
    if statement.is_definition or (isinstance(statement.node, ast.Assign) and components_in([statement])):
        return True
    # Setting something in a library, such as `os.environ["TOKEN"]`, stays in the session.
    if "sys.argv" in statement.mentions or any(map(statement.origins.get, statement.changes)):
        return False
    return all(is_plain(node.func) for node in statement.executed if isinstance(node, ast.Call))


def _is_record(cls: type) -> bool:
    return hasattr(cls, "__dataclass_fields__") or hasattr(cls, "model_fields") or issubclass(cls, tuple)


def _globals_in(code: types.CodeType) -> Iterator[str]:
    """Yields the global names that functions read when they are called."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _globals_in(inner)


def _travels(name: str, live: Mapping[str, Any], rebuilt: Mapping[str, Any]) -> bool:
    if name in rebuilt:
        # A script may define a helper below its pipeline.
        return name not in live or _same(live[name], rebuilt[name])
    return name not in live and name not in _KERNEL_ONLY and hasattr(builtins, name)


def _same(live: Any, rebuilt: Any, depth: int = 0) -> bool:
    """The session's classes were defined anew, so `==` would call equal values different."""
    if live is rebuilt or depth > 20:
        return True
    if type(live).__qualname__ != type(rebuilt).__qualname__:
        return False
    if isinstance(live, types.FunctionType):
        live, rebuilt = inspect.unwrap(live), inspect.unwrap(rebuilt)
        parts = [(outline(f.__code__), f.__defaults__, f.__kwdefaults__) for f in (live, rebuilt)]
        return _same(parts[0], parts[1], depth + 1)
    if isinstance(live, Mapping):
        return _same(list(live.items()), list(rebuilt.items()), depth + 1)
    if isinstance(live, list | tuple):
        return len(live) == len(rebuilt) and all(
            _same(one, other, depth + 1) for one, other in zip(live, rebuilt, strict=True)
        )
    if isinstance(live, set | frozenset):
        return sorted(map(repr, live)) == sorted(map(repr, rebuilt))
    if str(getattr(live, "dtype", "")) == "object" and hasattr(live, "tolist"):
        return _same(live.tolist(), rebuilt.tolist(), depth + 1)
    if hasattr(live, "tobytes") and not isinstance(live, type):
        # The text of an array shows its type, but not all of its values.
        arrays = [(one.tobytes(), getattr(one, "shape", ()), repr(one)) for one in (live, rebuilt)]
        return arrays[0] == arrays[1]
    is_own = "__main__" in (type(live).__module__, getattr(live, "__module__", ""))
    if (is_own or _is_record(type(live))) and hasattr(live, "__dict__"):
        # The private names of classes, enums and wrappers are Python's own. An instance's are its state.
        whole = not (callable(live) and hasattr(live, "__name__")) and not isinstance(live, enum.Enum)
        members = [{k: v for k, v in vars(one).items() if whole or k[0] != "_"} for one in (live, rebuilt)]
        if not _same(members[0], members[1], depth + 1):
            return False
    return _shown(live) == _shown(rebuilt)


def _shown(value: Any) -> str:
    return re.sub(r"0x[0-9a-f]+", "", repr(value)) if not isinstance(value, str | bytes) else repr(value)


def _why(name: str, live: Mapping[str, Any], code: Code) -> str:
    if name in _KERNEL_ONLY:
        return "it exists only in a notebook's kernel, as do magics and ! commands"
    if name not in live:
        return "it is not defined yet"
    kind = type(live[name]).__name__
    if inspect.isroutine(live[name]) or hasattr(live[name], "python_func"):
        return "it is not what its latest source defines, so run that cell again"
    touching = [s for s in code.statements if name in s.binds | s.changes and not s.is_definition]
    culprits = [statement for statement in touching if not _is_declaration(statement, live)] or touching
    if not culprits:
        return f"this {kind} is not set at the top level"
    return f"this {kind} depends on the session, as in `{textwrap.shorten(culprits[0].normal, 80)}`"
