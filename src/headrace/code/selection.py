"""Picks the statements of one source that decide what some of its names mean."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from headrace.code import calls
from headrace.code.statements import Statement, root_of
from headrace.code.wrappers import only_wraps


class Source:
    """`is_ours` says whether a qualified name comes from the project, whose decorators may do anything.

    `definitions` gives the statements that bind such a name in its own module.
    """

    def __init__(
        self,
        statements: Sequence[Statement],
        is_ours: Callable[[str], bool],
        definitions: Callable[[str], Sequence[Statement]] = lambda name: (),
    ) -> None:
        self.main_blocks = [statement for statement in statements if statement.is_main_block]
        self.statements = [statement for statement in statements if not statement.is_main_block]
        self._is_ours, self._definitions = is_ours, definitions

    @cached_property
    def binders(self) -> dict[str, list[Statement]]:
        binders = defaultdict(list)
        for statement in self.statements:
            for name in statement.binds:
                binders[name].append(statement)
        return dict(binders)

    @cached_property
    def changed(self) -> dict[Statement, set[str]]:
        """The names that each statement may alter: itself, through a helper, or under another name."""
        return {statement: self._changed_by(statement) for statement in self.statements}

    def _is_only_wrapped(self, statement: Statement) -> bool:
        """Says whether it defines a function whose decorators do nothing until that function is called."""
        if not isinstance(statement.node, ast.FunctionDef | ast.AsyncFunctionDef):
            return False
        called = [node.func for node in statement.executed if isinstance(node, ast.Call)]
        for hook in {*statement.hooks, *(one for one in called if not statement.is_pure(one))}:
            name = statement.qualified(hook)
            found = self._definitions(name) if name else self.binders.get(ast.unparse(hook), ())
            if not found or not all(only_wraps(one, takes_options=hook in called) for one in found):
                return False
        return True

    def _changed_by(self, statement: Statement) -> set[str]:
        if self._is_only_wrapped(statement):
            return set()
        hooks = {root_of(hook) for hook in statement.hooks if not statement.qualified(hook)}
        called = hooks | {
            root_of(node.func)
            for node in statement.executed
            if isinstance(node, ast.Call) and not statement.is_pure(node.func)
        }
        changed = set(statement.changes)
        for name in self._reach(called, lambda binder: True):
            changed.update(*(binder.changes_when_called for binder in self.binders.get(name, ())))
        changed = self._reach(changed, lambda binder: not binder.is_definition and not binder.computes)
        # A plain decorator only wraps. A base class, or an object's method, may keep a list.
        changed.update(
            root_of(hook)
            for hook in statement.hooks
            if root_of(hook) in hooks
            and (isinstance(statement.node, ast.ClassDef) or not isinstance(hook, ast.Name))
        )
        return {name for name in changed if not self._is_fixed(name)}

    def _reach(self, names: set[str], follow: Callable[[Statement], bool]) -> set[str]:
        found = list(names)
        for name in found:
            for binder in filter(follow, self.binders.get(name, ())):
                imported = {read for read in binder.reads if binder.origins.get(read)}
                found += binder.reads - imported - set(found)
        return set(found)

    def _is_fixed(self, name: str) -> bool:
        """A number or a string cannot be altered, unless a function assigns to the name."""
        values = [getattr(binder.node, "value", None) for binder in self.binders.get(name, ())]
        return (
            name not in self._declared and bool(values) and all(isinstance(v, ast.Constant) for v in values)
        )

    @cached_property
    def _declared(self) -> set[str]:
        nodes = (node for statement in self.statements for node in statement.nodes)
        return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}

    @cached_property
    def effects(self) -> list[Statement]:
        """The statements that may do more than bind names of their own."""
        return [statement for statement in self.statements if self._has_effect(statement)]

    def _has_effect(self, statement: Statement) -> bool:
        if self._is_only_wrapped(statement):
            return False
        hooks = filter(None, map(statement.qualified, statement.hooks))
        registered = any(self._is_ours(hook) or "regist" in hook.lower() for hook in hooks)
        return statement.computes or registered or bool(self.changed[statement])

    @cached_property
    def _steps(self) -> set[str]:
        """The names of components and pipelines. Messages often mention them, which is not a use of them."""
        made = (s for s in self.statements if any(map(calls.MAKES_A_STEP.fullmatch, s.mentions)))
        return {name for statement in made for name in statement.binds}

    def select(
        self, names: Iterable[str], also: Iterable[Statement] = (), *, by_words: bool = False
    ) -> list[Statement]:
        """Returns, in order, what `names` depend on once the source has run, and all that `also` needs.

        With `by_words`, a name that is a word in a string counts as used.
        """
        end = len(self.statements)
        position = {statement: index for index, statement in enumerate(self.statements)}
        taken: set[Statement] = set()
        wanted = [(name, end) for name in names]
        seen = set(wanted)

        def take(statement: Statement, used_at: int) -> None:
            taken.add(statement)
            needs = {(name, position[statement]) for name in statement.reads_at_once | statement.changes}
            if any(
                isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
                for node in statement.executed
            ):
                needs |= {(name, at) for name in statement.reads for at in (used_at, end)}
            spelled = statement.quoted | (statement.words - self._steps if by_words else set())
            needs |= {
                (name, at) for name in spelled & self.binders.keys() for at in (position[statement], end)
            }
            wanted.extend(needs - seen)
            seen.update(needs)

        for statement in (*also, *(s for s in self.statements if s.binds_anything)):
            take(statement, position[statement])
        for name, before in wanted:
            for statement in reversed(self.statements[:before]):
                if name in statement.binds or name in self.changed[statement]:
                    take(statement, before)
                    if name in statement.binds and statement.replaces:
                        break
        if any(calls.REFLECTS.fullmatch(name) for statement in taken for name in statement.mentions):
            return list(self.statements)
        return sorted(taken, key=position.__getitem__)
