"""Follows a pickle's opcodes to describe what it would build. Nothing is imported, and nothing is called."""

import pickletools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from headrace.models.files import DamagedError

# A tensor takes about 30 opcodes.
MAX_OPCODES = 10_000_000

_PYTHON_2 = {"__builtin__": "builtins", "copy_reg": "copyreg"}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
# The opcodes whose argument is the value that they push.
_LITERALS = frozenset(
    opcode.name
    for opcode in pickletools.opcodes
    if opcode.arg and not opcode.stack_before and opcode.stack_after not in ([], [pickletools.anyobject])
)


class Readable(Protocol):
    def read(self, length: int, /) -> bytes: ...
    def readline(self) -> bytes: ...


@dataclass(frozen=True, slots=True)
class Global:
    """A class or function, by name."""

    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Persistent:
    """A reference to something outside the pickle."""

    key: Any


@dataclass(slots=True, eq=False)
class Built:
    """An object: what would be called to make it, and all that would then be put into it.

    A plain dict, list or set has no maker. Keys stay in a list of pairs, so that none is ever hashed.
    """

    maker: Any = None
    arguments: Any = ()
    pairs: list[tuple[Any, Any]] = field(default_factory=list)
    items: list[Any] = field(default_factory=list)
    state: Any = None

    @property
    def name(self) -> str:
        return self.maker.name if isinstance(self.maker, Global) else ""


def describe(file: Readable, names: set[str]) -> Any:
    """Reads one pickle, adds every global that it names to `names`, and returns what it would build."""
    machine = _Machine(names)
    source: Any = file
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(source)):
            if count == MAX_OPCODES:
                raise DamagedError(f"has a pickle of over {MAX_OPCODES:,} opcodes, which is the limit")
            machine.step(opcode.name, argument)
        return machine.stack.pop()
    except (ValueError, LookupError, AttributeError, OverflowError) as error:
        raise DamagedError(f"is damaged: its pickle cannot be followed ({str(error)[:200]})") from None


class _Machine:
    def __init__(self, names: set[str]) -> None:
        self.stack: list[Any] = []
        self._below_marks: list[list[Any]] = []
        self._memo: dict[int, Any] = {}
        self._names = names

    def step(self, opcode: str, argument: Any) -> None:
        if opcode in _LITERALS:
            self.stack.append(argument)
        elif opcode in _MAKERS:
            made = _MAKERS[opcode](self, argument)
            self.stack.append(made)
        elif opcode in _CONSTANTS:
            self.stack.append(_CONSTANTS[opcode])
        elif opcode in ("BINPUT", "LONG_BINPUT", "PUT", "MEMOIZE"):
            self._memo[len(self._memo) if argument is None else argument] = self.stack[-1]
        elif opcode == "MARK":
            self._below_marks.append(self.stack)
            self.stack = []
        elif opcode in ("SETITEM", "SETITEMS"):
            pairs = _pairs(self.take(2) if opcode == "SETITEM" else self.to_mark())
            self.stack[-1].pairs += pairs
        elif opcode in ("APPEND", "APPENDS", "ADDITEMS"):
            items = self.take(1) if opcode == "APPEND" else self.to_mark()
            self.stack[-1].items += items
        elif opcode == "BUILD":
            (state,) = self.take(1)
            self.stack[-1].state = state
        elif opcode == "POP" and self.stack:
            self.stack.pop()
        elif opcode in ("POP", "POP_MARK"):
            self.to_mark()
        elif opcode not in ("PROTO", "FRAME", "STOP", "READONLY_BUFFER"):
            raise ValueError(f"it uses {opcode}")

    def take(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def to_mark(self) -> list[Any]:
        above, self.stack = self.stack, self._below_marks.pop()
        return above

    def recall(self, index: int) -> Any:
        return self._memo[index]

    def named(self, module: Any, name: Any) -> Global:
        if not (isinstance(module, str) and isinstance(name, str)):
            raise ValueError("it computes the name of a global, which cannot be known without running it")
        found = Global(f"{_PYTHON_2.get(module, module)}.{name}")
        self._names.add(found.name)
        return found


def _pairs(items: list[Any]) -> list[tuple[Any, Any]]:
    return list(zip(items[::2], items[1::2], strict=True))


def _instance(items: list[Any]) -> Built:
    return Built(items[0], tuple(items[1:]))


_Maker = Callable[[_Machine, Any], Any]
# The opcodes that push one value, by how it is made.
_MAKERS: dict[str, _Maker] = {
    **dict.fromkeys(("BINGET", "LONG_BINGET", "GET"), _Machine.recall),
    **dict.fromkeys(("EMPTY_DICT", "EMPTY_LIST", "EMPTY_SET"), lambda machine, _: Built()),
    **dict.fromkeys(("REDUCE", "NEWOBJ"), lambda machine, _: Built(*machine.take(2))),
    **dict.fromkeys(("LIST", "FROZENSET"), lambda machine, _: Built(items=machine.to_mark())),
    **dict.fromkeys(
        ("EXT1", "EXT2", "EXT4"), lambda machine, code: machine.named("copyreg", f"extension({code})")
    ),
    "NEWOBJ_EX": lambda machine, _: Built(*machine.take(3)[:2]),
    "OBJ": lambda machine, _: _instance(machine.to_mark()),
    "INST": lambda machine, text: Built(machine.named(*text.split(" ", 1)), tuple(machine.to_mark())),
    "GLOBAL": lambda machine, text: machine.named(*text.split(" ", 1)),
    "STACK_GLOBAL": lambda machine, _: machine.named(*machine.take(2)),
    "DICT": lambda machine, _: Built(pairs=_pairs(machine.to_mark())),
    "TUPLE": lambda machine, _: tuple(machine.to_mark()),
    "TUPLE1": lambda machine, _: tuple(machine.take(1)),
    "TUPLE2": lambda machine, _: tuple(machine.take(2)),
    "TUPLE3": lambda machine, _: tuple(machine.take(3)),
    "DUP": lambda machine, _: machine.stack[-1],
    "BINPERSID": lambda machine, _: Persistent(machine.stack.pop()),
    "PERSID": lambda machine, key: Persistent(key),
}
