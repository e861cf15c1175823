"""Splits source into its top-level statements, and says what each one reads, binds and may change."""

import ast
import builtins
import contextlib
import copy
import re
import symtable
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from headrace.code import calls

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)


@dataclass(eq=False)
class Statement:
    """One top-level statement.

    Attributes:
        file: Its file, or `<cell 3>` in a notebook.
        origins: What the imported names of its source stand for, as in `{"np": "numpy"}`.
    """

    node: ast.stmt
    file: str
    source: str = field(repr=False)
    origins: Mapping[str, str] = field(repr=False)

    @property
    def line(self) -> int:
        """Its first line, which is that of its first decorator."""
        return min(node.lineno for node in (self.node, *getattr(self.node, "decorator_list", ())))

    @cached_property
    def text(self) -> str:
        """As it was written."""
        if not isinstance(self.node, _DEFINITIONS):
            return ast.get_source_segment(self.source, self.node) or self.normal
        return "\n".join(re.split(r"\r\n?|\n", self.source)[self.line - 1 : self.node.end_lineno])

    @cached_property
    def normal(self) -> str:
        """Without its comments and layout."""
        return ast.unparse(self.node)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @cached_property
    def _strings(self) -> list[str]:
        """Leaves out docstrings."""
        unused = {node.value for node in self.nodes if isinstance(node, ast.Expr)}
        constants = (
            node.value for node in self.nodes if isinstance(node, ast.Constant) and node not in unused
        )
        return [value for value in constants if isinstance(value, str)]

    @cached_property
    def _scope(self) -> symtable.SymbolTable:
        # A notebook allows `await` outside a function.
        return symtable.symtable(re.sub(r"\bawait ", "", self.normal), self.file, "exec")

    @cached_property
    def binds(self) -> frozenset[str]:
        return frozenset(
            s.get_name() for s in self._scope.get_symbols() if s.is_assigned() or s.is_imported()
        )

    @cached_property
    def reads(self) -> frozenset[str]:
        """The global names that it reads, at once or when a function in it is called."""
        names = {symbol.get_name() for symbol in self._scope.get_symbols() if symbol.is_referenced()}
        scopes = list(self._scope.get_children())
        for scope in scopes:
            scopes += scope.get_children()
            names |= {
                s.get_name() for s in scope.get_symbols() if s.is_global() or scope.get_type() == "class"
            }
        return frozenset(names | self.quoted)

    @cached_property
    def quoted(self) -> frozenset[str]:
        """The names that are looked up later: in a quoted annotation, or after an `@` in pandas' `query`."""
        nodes = self.nodes
        hints = [getattr(node, part, None) for node in nodes for part in ("annotation", "returns")]
        # An alias, such as `Options = list["Option"]`.
        hints += [
            node
            for node in nodes
            if isinstance(node, ast.Subscript)
            and self.qualified(node.value).startswith(("builtins.", "typing.", "collections."))
        ]
        types = " ".join(text for hint in hints if hint for text in _quoted_types(hint))
        queried = re.findall(r"(?<!\w)@(\w+)", " ".join(self._strings))
        return frozenset(re.findall(r"\w+", types) + queried)

    @cached_property
    def words(self) -> frozenset[str]:
        """The words in its strings, any of which a library may look up, as DuckDB does a table's name."""
        return frozenset(re.findall(r"\w+", " ".join(self._strings)))

    @cached_property
    def reads_at_once(self) -> frozenset[str]:
        return self.reads & {node.id for node in self.executed if isinstance(node, ast.Name)}

    @cached_property
    def executed(self) -> list[ast.AST]:
        """The nodes that run when the statement does: all but the bodies of functions."""
        nodes: list[ast.AST] = [self.node]
        for node in nodes:
            waiting = node.body if isinstance(node, (*_FUNCTIONS, ast.Lambda)) else []
            later = waiting if isinstance(waiting, list) else [waiting]
            nodes += [child for child in ast.iter_child_nodes(node) if child not in later]
        return nodes

    @property
    def replaces(self) -> bool:
        """Whether what its names meant before is gone for certain."""
        if isinstance(self.node, ast.Assign | ast.AnnAssign):
            return self.node.value is not None
        return isinstance(self.node, (*_DEFINITIONS, ast.ImportFrom))

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

    @property
    def is_main_block(self) -> bool:
        if not isinstance(self.node, ast.If) or self.node.orelse:
            return False
        return ast.unparse(self.node.test) in ("__name__ == '__main__'", "'__main__' == __name__")

    @property
    def binds_anything(self) -> bool:
        """A star import may bind any name, and one from `__future__` changes the whole file."""
        imports = (node for node in self.executed if isinstance(node, ast.ImportFrom))
        return any(node.module == "__future__" or node.names[0].name == "*" for node in imports)

    def qualified(self, node: ast.AST) -> str:
        """Returns `numpy.array` for `np.array`, and nothing for what is neither imported nor built in."""
        if isinstance(node, ast.Attribute):
            return f"{owner}.{node.attr}" if (owner := self.qualified(node.value)) else ""
        if not isinstance(node, ast.Name):
            return ""
        built_in = hasattr(builtins, node.id) or node.id in ("display", "get_ipython")
        return self.origins.get(node.id, f"builtins.{node.id}" if built_in else "")

    @cached_property
    def mentions(self) -> frozenset[str]:
        """The qualified names of all that it uses from elsewhere."""
        return frozenset(filter(None, map(self.qualified, self.nodes)))

    def is_pure(self, function: ast.expr) -> bool:
        if name := self.qualified(function):
            return bool(calls.PURE.fullmatch(name))
        return isinstance(function, ast.Attribute) and bool(calls.READING_METHOD.fullmatch(function.attr))

    @cached_property
    def computes(self) -> bool:
        """Whether it calls something that may have an effect, or give another result tomorrow."""
        return any(isinstance(node, ast.Call) and not self.is_pure(node.func) for node in self.executed)

    @cached_property
    def changes(self) -> frozenset[str]:
        """The global names whose values it may alter in place."""
        return self.reads.intersection(self._changed(self.executed))

    @cached_property
    def changes_when_called(self) -> frozenset[str]:
        declared = (name for node in self.nodes if isinstance(node, ast.Global) for name in node.names)
        return self.reads.intersection(self._changed(self.nodes)).union(declared)

    @cached_property
    def hooks(self) -> list[ast.expr]:
        """The decorators and base classes that are handed what it defines, and may keep it."""
        found = [
            hook.func if isinstance(hook, ast.Call) else hook
            for node in self.executed
            if isinstance(node, _DEFINITIONS)
            for hook in (
                *node.decorator_list,
                *getattr(node, "bases", ()),
                *(keyword.value for keyword in getattr(node, "keywords", ())),
            )
        ]
        return [hook for hook in found if not self.is_pure(hook)]

    def _changed(self, nodes: Iterable[ast.AST]) -> Iterator[str]:
        for node in nodes:
            if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
                yield root_of(node)
            elif isinstance(node, ast.AugAssign):
                yield root_of(node.target)
            elif isinstance(node, ast.Call) and not self.is_pure(node.func):
                name = self.qualified(node.func)
                if calls.READS_ONLY.fullmatch(name):
                    continue
                if isinstance(node.func, ast.Attribute) and (
                    not name or calls.SETTER.fullmatch(node.func.attr)
                ):
                    yield root_of(node.func)
                given = (*node.args, *(keyword.value for keyword in node.keywords))
                for argument in given:
                    # Passing `Path("a")` does not alter `Path`.
                    maker = getattr(argument, "func", None)
                    if not self.qualified(maker if maker and self.is_pure(maker) else argument):
                        yield root_of(argument)

    @cached_property
    def variables(self) -> frozenset[str]:
        """The environment variables that it names. `*` stands for one whose name is computed."""
        names, understood = set(), set()
        for node in self.nodes:
            key: ast.expr | None = None
            if isinstance(node, ast.Subscript) and self.qualified(node.value) == "os.environ":
                key, parts = node.slice, [node.value]
            elif isinstance(node, ast.Call) and self.qualified(node.func) in ("os.getenv", "os.environ.get"):
                key, parts = next(iter(node.args), None), [node.func, getattr(node.func, "value", node.func)]
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                names.add(key.value)
                understood.update(parts)
        readers = ("os.environ", "os.environb", "os.getenv", "os.path.expandvars")
        if any(self.qualified(node) in readers and node not in understood for node in self.nodes):
            names.add("*")
        return frozenset(names)


def _quoted_types(hint: ast.AST) -> Iterator[str]:
    """Leaves out the strings that are values, as in `Literal["a"]` and `Field(description="a")`."""
    if isinstance(hint, ast.Constant) and isinstance(hint.value, str):
        yield hint.value
    is_literal = isinstance(hint, ast.Subscript) and ast.unparse(hint.value).endswith("Literal")
    if not is_literal and not isinstance(hint, ast.Call):
        for part in ast.iter_child_nodes(hint):
            yield from _quoted_types(part)


def root_of(node: ast.AST) -> str:
    """Returns `a` for `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def read_statements(source: str, file: str) -> list[Statement]:
    """Raises `SyntaxError` for source that Python would not run."""
    return _statements([(file, source, _parse(source, file))])


def read_cells(cells: Iterable[str]) -> list[Statement]:
    """Reads a notebook's history as one source. A cell that does not parse never ran."""
    parsed = []
    for number, cell in enumerate(cells):
        with contextlib.suppress(SyntaxError):
            text = _without_magic(cell)
            parsed.append((f"<cell {number}>", text, _parse(text, "<cell>")))
    return _statements(parsed)


def _without_magic(cell: str) -> str:
    """IPython's history holds a cell under `%%time` as one call, with the cell's code in a string."""
    if not re.match(r"get_ipython\(\)\.run_cell_magic\('(time|capture|prun)'", cell):
        return cell
    call = _parse(cell, "<cell>").body[0]
    return "\n" + str([node.value for node in ast.walk(call) if isinstance(node, ast.Constant)][-1])


def _parse(source: str, file: str) -> ast.Module:
    # Python gives these warnings itself when it imports the file.
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source, file)


def _statements(parsed: list[tuple[str, str, ast.Module]]) -> list[Statement]:
    origins: dict[str, str] = {}
    for node in (node for _, _, tree in parsed for node in ast.walk(tree)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                origins[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            prefix = f"{module}." if node.module else module
            origins |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
            if module == "os" and node.names[0].name == "*":
                origins |= {"environ": "os.environ", "getenv": "os.getenv"}
    statements = [
        Statement(node, file, source, origins)
        for file, source, tree in parsed
        for part in tree.body
        for node in _one_name_each(part)
    ]
    for statement in statements:
        if statement.is_definition:
            # The source's own `sum` or `open` is not the built-in one.
            origins.setdefault(getattr(statement.node, "name", ""), "")
    return statements


def _one_name_each(node: ast.stmt) -> list[ast.stmt]:
    """Splits `import a, b`, so that using one does not take the other."""
    if not isinstance(node, ast.Import | ast.ImportFrom) or len(node.names) == 1:
        return [node]
    parts = [copy.copy(node) for _ in node.names]
    for part, alias in zip(parts, node.names, strict=True):
        # Without an end, a part has no text but its normal form.
        part.names, part.end_lineno = [alias], None
    return list(parts)
