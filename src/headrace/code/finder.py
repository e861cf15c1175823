"""Follows a function into its own file and through the project's imports."""

import ast
import contextlib
import hashlib
import importlib.util
import inspect
import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from headrace.code import calls, pickles
from headrace.code.modules import Module, Modules, imports_of, named_import
from headrace.code.selection import Source
from headrace.code.statements import Statement, read_cells, read_statements
from headrace.errors import DefinitionError


@dataclass(frozen=True)
class Code:
    """What a function depends on.

    Attributes:
        home: Its own module. A notebook has no file.
        statements: What it uses from there, in order: itself, imports, constants, helpers, and the
            statements that alter them. Run alone, they define the function.
        effects: The other statements there that may have side effects, with what they use. They count
            for a module, which a task imports whole, but not for a script or a notebook.
        modules: The project's other modules that can affect its result, by name.
        needed: All the project's modules that a task may import to run it, `home` too unless that is a
            script or a notebook. A module may be needed only because another function in the file uses it.
        outside: The top-level names of all else that `needed` and `statements` import, but for Python's own.
        variables: The environment variables that the code names; `*` if it computes a name.
        computed: Each module and name whose value comes from a call made on import, such as reading a file.
        doubts: Why the code may depend on more than was found.
        parts: A digest of each piece, under a name for people, such as `features.py` or `fit in steps.py`.
            Comments, layout and the place of the project do not count.
        names: The function's name in `home`, and then what a pickle that it loads may name there.
        writes_pickles: Whether it calls something like `joblib.dump`; `reads_pickles` is the reverse.
        in_pickles: The project's other modules that such a pickle may name. `parts` covers them.
    """

    home: Module
    statements: tuple[Statement, ...]
    effects: tuple[Statement, ...]
    modules: Mapping[str, Module]
    needed: Mapping[str, Module]
    outside: frozenset[str]
    variables: frozenset[str]
    computed: tuple[tuple[str, str], ...]
    doubts: tuple[str, ...]
    parts: Mapping[str, str]
    names: tuple[str, ...]
    writes_pickles: bool
    reads_pickles: bool
    in_pickles: Mapping[str, Module]

    @property
    def digest(self) -> str:
        return _digest(json.dumps(self.parts, sort_keys=True))


def code_of(function: Callable[..., Any]) -> Code:
    """Returns the code of a function at the top level of a module, a script or a notebook, as it is now."""
    return Finder().of(function)


def name_in_module(function: Callable[..., Any]) -> str:
    """Returns the name that leads to this very function. After `b = component(timed(a))`, that is `b`."""
    bare = inspect.unwrap(function)
    module = sys.modules.get(function.__module__)
    namespace = vars(module) if module and module.__name__ != "__main__" else getattr(bare, "__globals__", {})
    held = namespace.get(function.__name__)
    if function is held or function is _function_of(held):
        return function.__name__
    # IPython keeps results under names such as `_3`.
    others = (name for name in reversed(namespace) if not re.fullmatch(r"_+[0-9]*", name))
    if other := next((name for name in others if _function_of(namespace[name]) is function), None):
        return str(other)
    if callable(held) and inspect.unwrap(held) is bare:
        raise DefinitionError(
            f"{function.__name__} is wrapped outside the top level of its module, so a task would run it "
            "without the wrapper. Define a function there with @component, and call it from that."
        )
    return function.__name__


def _function_of(component: object) -> object:
    return inspect.getattr_static(component, "python_func", None)


class Finder:
    """Reads each file once, so make a new one to see edits. Imports are looked for in `folders` first.

    Its methods raise `DefinitionError` where the function's own source cannot be found or parsed.
    """

    def __init__(self, folders: Sequence[str] = ()) -> None:
        self._modules = Modules(folders)
        self._sources: dict[Module, Source | None] = {}

    def of(self, function: Callable[..., Any]) -> Code:
        namespace = getattr(inspect.unwrap(function), "__globals__", {})
        if function.__module__ != "__main__":
            module = sys.modules.get(function.__module__)
            file, folders = getattr(module, "__file__", None), getattr(module, "__path__", ())
            home = Module(function.__module__, Path(file) if file else None, tuple(map(Path, folders)))
        elif isinstance(namespace.get("_ih"), list):
            home = Module("__main__", None)
            self._sources[home] = Source(read_cells(namespace["_ih"]), self.is_ours)
        else:
            home = Module("__main__", Path(namespace["__file__"]) if "__file__" in namespace else None)
        return self._with_pickles(home, name_in_module(function))

    def at(self, module: str, function: str) -> Code:
        """Finds the function that `MODULE:FUNCTION` names."""
        return self._with_pickles(self._modules.find(module) or Module(module, None), function)

    def in_text(self, source: str, file: str) -> Code:
        """Takes all of a program's text, such as a stock component's source."""
        home = Module("__main__", Path(file))
        try:
            self._sources[home] = Source(read_statements(source, file), self.is_ours)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise DefinitionError(f"{file} cannot be parsed: {error}") from None
        return self._code(home, None)

    def imported_by(self, home: Module, statements: Iterable[Statement]) -> dict[str, Module]:
        """Returns the project's modules that running these statements of `home` may import."""
        names = _imports(home, statements) | {home.name.rpartition(".")[0]}
        return self._follow(home, names - {""}, parents=True)

    def doubts_of(self, home: Module, statements: list[Statement]) -> Iterable[str]:
        """Says why these statements of `home`, or the modules they import, may need more than was found."""
        modules = self.imported_by(home, statements).values()
        pieces = [(home, statements), *((one, self.statements_of(one)) for one in modules if one != home)]
        names = {name.partition(".")[0] for one, taken in pieces for name in _imports(one, taken)}
        return self._doubts(home, pieces, names - sys.stdlib_module_names)

    def with_packages(self, home: Module, names: Iterable[str]) -> dict[str, Module]:
        """Returns these modules of the project, with the packages above them and all that those import."""
        return self._follow(home, names, parents=True)

    def is_ours(self, name: str) -> bool:
        return name.startswith(".") or not self._modules.is_installed(name.partition(".")[0])

    def source_of(self, module: Module) -> Source | None:
        if module not in self._sources:
            self._sources[module] = None
            if module.file and module.file.suffix not in (".so", ".pyc"):
                try:
                    text = importlib.util.decode_source(module.file.read_bytes())
                    statements = read_statements(text, str(module.file))
                    self._sources[module] = Source(statements, self.is_ours, partial(self._binders, module))
                except (OSError, SyntaxError, ValueError, RecursionError):
                    pass
        return self._sources[module]

    def _binders(self, importer: Module, name: str) -> list[Statement]:
        """Returns what binds an imported name of the project, such as `.tools.timed`, in its own module."""
        with contextlib.suppress(ImportError):
            owner, _, member = importlib.util.resolve_name(name, importer.package).rpartition(".")
            if (
                self.is_ours(name)
                and (module := self._modules.find(owner))
                and (source := self.source_of(module))
            ):
                return source.binders.get(member, [])
        return []

    def statements_of(self, module: Module) -> list[Statement]:
        return source.statements if (source := self.source_of(module)) else []

    def _with_pickles(self, home: Module, function: str) -> Code:
        """A function that loads a pickle also gets what the components beside it may have put in one."""
        code = self._code(home, function)
        if not code.reads_pickles:
            return code
        beside = (self._code(home, name) for name in pickles.components_in(self.statements_of(home)))
        writers = [one for one in beside if one.writes_pickles]
        code = self._code(
            home, function, [n for one in writers for n in pickles.may_be_inside(one.statements)]
        )
        modules = {name: module for one in writers for name, module in one.modules.items()}
        parts = {module.path: self._digest_of(module) for module in modules.values() if module.file}
        return replace(code, parts={**code.parts, **parts}, in_pickles=modules)

    def _code(self, home: Module, function: str | None, also: Sequence[str] = ()) -> Code:
        source = self.source_of(home)
        if source is None:
            raise DefinitionError(f"the source of {function} in {home.file or home.name} cannot be read")
        imported = home.name != "__main__"
        roots = (function, *also) if function else ()
        used = source.select(roots) if function else source.statements
        if function and not any(function in s.binds or s.binds_anything for s in used):
            raise DefinitionError(f"{function} is not defined at the top level of {_title(home)}")
        with_effects = source.select(roots, source.effects) if function else used
        # A word in a string is reason enough to run a task again, but not to ship what it names.
        taken = source.select(roots, source.effects, by_words=True) if imported else used
        read = source.select(roots, by_words=True) if imported else used

        everything = source.statements if imported else used
        needed = self._follow(home, _imports(home, everything) | ({home.name} if imported else set()), True)
        modules = self._affecting(home, taken, everything)
        if modules.pop(home.name, None):
            taken = source.statements
        pieces = [(home, taken), *((module, self.statements_of(module)) for module in modules.values())]
        names = _imports(home, everything).union(
            *(_imports(m, self.statements_of(m)) for m in needed.values())
        )
        outside = {name.partition(".")[0] for name in names} - needed.keys() - sys.stdlib_module_names
        running = [statement for _, statements in pieces for statement in statements]
        return Code(
            home,
            tuple(used),
            tuple(statement for statement in with_effects if statement not in used),
            modules,
            needed,
            frozenset(outside),
            frozenset().union(*(statement.variables for statement in running)),
            self._computed([(home, read), *pieces[1:]]),
            tuple(dict.fromkeys(self._doubts(home, pieces, outside))),
            _own_parts(home, taken) | {m.path: self._digest_of(m) for m in modules.values() if m.file},
            roots,
            pickles.uses(pickles.WRITES, running),
            pickles.uses(pickles.READS, running),
            {},
        )

    def _follow(
        self, home: Module, names: Iterable[str], parents: bool, at_once: bool = False
    ) -> dict[str, Module]:
        """Returns the project's modules among `names`, and those that they import."""
        found: dict[str, Module] = {}
        waiting, own = sorted(names), home.name.partition(".")[0]
        for name in waiting:
            top = name.partition(".")[0]
            if name in found or top == "__main__" or not (top == own or self.is_ours(top)):
                continue
            if parents and "." in name:
                waiting.append(name.rpartition(".")[0])
            if name.endswith(".*"):
                waiting.append(name[:-2])
            elif module := home if name == home.name else self._modules.find(name):
                found[name] = module
                waiting += sorted(_imports(module, self.statements_of(module), at_once))
                waiting += [f"{name}.{listed}" for listed in _listed(self.statements_of(module))]
        return dict(sorted(found.items()))

    def _affecting(
        self, home: Module, taken: list[Statement], everything: list[Statement]
    ) -> dict[str, Module]:
        """What the statements import, and any other module whose mere import may have side effects."""
        names = _imports(home, taken)
        while True:
            modules = self._follow(home, names, parents=False)
            seen = names.union(*(_imports(module, self.statements_of(module)) for module in modules.values()))
            loaded = self._follow(home, seen | _imports(home, everything, True) | {home.name}, True, True)
            # After `import a`, the code can reach `a.b` whoever imported that.
            packages = tuple(name[:-1] for name in seen if name.endswith(".*"))
            more = {
                name
                for name, module in loaded.items()
                if name != home.name
                and name not in modules
                and (name.startswith(packages) or self._acts_on_import(module))
            }
            if not more - names:
                return modules
            names |= more

    def _acts_on_import(self, module: Module) -> bool:
        source = self.source_of(module)
        return bool(source.effects) if source else module.file is not None

    def _computed(self, pieces: list[tuple[Module, list[Statement]]]) -> tuple[tuple[str, str], ...]:
        found = set()
        for module, statements in pieces:
            if source := self.source_of(module):
                for statement in statements:
                    if statement.computes:
                        names = statement.binds | (source.changed[statement] & source.binders.keys())
                        found |= {(module.name, name) for name in names if not statement.origins.get(name)}
        return tuple(sorted(found))

    def _doubts(
        self, home: Module, pieces: list[tuple[Module, list[Statement]]], outside: set[str]
    ) -> Iterable[str]:
        for module, statements in pieces:
            for statement in statements:
                loaders = (
                    node
                    for node in statement.nodes
                    if isinstance(node, ast.Call)
                    and calls.LOADS_CODE.fullmatch(statement.qualified(node.func))
                )
                for call in loaders:
                    if not named_import(statement, call):
                        yield f"{_title(module)} loads code with {ast.unparse(call.func)}"
                if "sys.path" in statement.mentions and not all(map(self._modules.find, outside)):
                    yield f"{_title(module)} changes sys.path"
        source = self.source_of(home)
        if source and home.name == "__main__":
            read = frozenset().union(*(statement.reads for statement in pieces[0][1]))
            for block in source.main_blocks:
                for name in sorted(read & (block.binds | block.changes)):
                    yield f"{name} is set under `if __name__ == '__main__'`"

    def _digest_of(self, module: Module) -> str:
        if source := self.source_of(module):
            return _digest("\n".join(statement.normal for statement in source.statements))
        try:
            return hashlib.sha256(module.file.read_bytes() if module.file else b"").hexdigest()
        except OSError as error:
            raise DefinitionError(f"{module.file} cannot be read: {error.strerror}") from None


def _imports(module: Module, statements: Iterable[Statement], at_once: bool = False) -> set[str]:
    return {name for s in statements for name in imports_of(s, module.package, at_once=at_once)}


def _listed(statements: Iterable[Statement]) -> list[str]:
    """A star import of a package also imports the modules that its `__all__` lists."""
    nodes = (node for s in statements if "__all__" in s.binds for node in s.nodes)
    names = (str(node.value) for node in nodes if isinstance(node, ast.Constant))
    return list(filter(str.isidentifier, names))


def _own_parts(home: Module, statements: list[Statement]) -> dict[str, str]:
    title = _title(home)
    labels = [f"{', '.join(sorted(s.binds)) or 'a top-level statement'} in {title}" for s in statements]
    texts: dict[str, list[str]] = {}
    for label, statement in zip(labels, statements, strict=True):
        texts.setdefault(label, []).append(statement.normal)
    texts[f"the order of {title}"] = labels
    return {label: _digest("\n".join(lines)) for label, lines in texts.items()}


def _title(module: Module) -> str:
    return module.path if module.file else "the notebook"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
