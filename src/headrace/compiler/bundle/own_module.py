"""Chooses what a task needs of its component's own file, which often holds a pipeline and other steps too."""

import ast
from collections.abc import Iterable

from headrace.code import Code, Source, Statement
from headrace.code.modules import imports_of


def statements_for(code: Code, source: Source, *, whole: bool) -> list[Statement]:
    """Returns what the function uses, and what importing the file does, less all that builds pipelines.

    With `whole`, another module imports this one, and may use anything in it.
    """
    read = frozenset().union(*(statement.reads for statement in (*source.statements, *source.main_blocks)))

    def acts(statement: Statement) -> bool:
        """An import is kept for its side effects if nothing reads it, or if its module has such effects."""
        if not all(isinstance(node, ast.Import | ast.ImportFrom) for node in _simple(statement)):
            return whole
        names = set(imports_of(statement, code.home.package))
        # For `from a import b` where b is no module, `code.modules` says whether importing a has effects.
        is_member = isinstance(statement.node, ast.ImportFrom) and len(names & code.needed.keys()) == 1
        return not (is_member or statement.binds & read) or not names.isdisjoint(code.modules)

    also = [s for s in source.statements if s in source.effects or acts(s)]
    return source.select(code.names, [s for s in also if not _needs_kfp(source.select([], [s]))])


def _simple(statement: Statement) -> list[ast.AST]:
    nested = (node for node in statement.executed if isinstance(node, ast.stmt))
    return [node for node in nested if not isinstance(node, ast.Try | ast.Pass)]


def _needs_kfp(statements: Iterable[Statement]) -> bool:
    for statement in statements:
        names = {*imports_of(statement, "", at_once=True)}
        if not statement.binds_anything and any(f"{name}.".startswith(_BUILDERS) for name in names):
            return True
    return False


_BUILDERS = ("kfp.", "headrace.components.", "headrace.pipelines.", "headrace.testing.")


def text_of(statements: Iterable[Statement]) -> str:
    """Returns statements of one file, each on the line where it was written, so that tracebacks are true."""
    pieces, line = [], 0
    for statement in statements:
        gap = statement.line - max(line, 1)
        pieces += ["\n" * gap if gap > 0 or not line else "; ", statement.text]
        line = statement.line + statement.text.count("\n")
    return "".join(pieces) + "\n"
