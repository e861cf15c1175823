"""What a run is asked to do, and what it did."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from headrace.errors import HeadraceError
from headrace.ir.command import function_of
from headrace.ir.input_rules import read_input_rules
from headrace.ir.plan import Container, Stored, Task
from headrace.ir.reuse_rule import ReuseRule, read_reuse_rule
from headrace.local.files import texts_in

State = Literal["running", "succeeded", "reused", "failed", "skipped", "interrupted"]
LOG = "log.txt"
# Where a running task notes what it asks storage about, and what else it uses.
READS, USES = "reads.jsonl", "uses.jsonl"


@dataclass(frozen=True)
class Options:
    """`source` is the PIPELINE argument, and `python_path` holds the folders that its tasks import from."""

    source: str = ""
    python_path: tuple[str, ...] = ()
    jobs: int | None = None
    rerun: tuple[str, ...] = ()
    isolate: bool = False
    volumes: Mapping[str, str] = field(default_factory=dict)


class TaskFailedError(HeadraceError):
    """A task failed. The exit code is the task's own."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message)
        self.exit_code = exit_code


@dataclass(frozen=True)
class Round:
    """`loop` is the loop's path in the plan."""

    loop: tuple[str, ...]
    index: int
    item: Any = field(repr=False)


@dataclass
class Record:
    """One run of one task.

    Attributes:
        place: Its path in the plan, which the rounds of a loop share.
        rounds: Its round in each loop around it, outermost first.
        title: Its display name, if it was given one.
        reason: Why a resumed run did not reuse it.
        acted: Whether it ran code that may have changed something outside the run.
        warnings: Those in its log, if it succeeded or was reused.
    """

    name: str
    place: tuple[str, ...]
    started: float
    state: State = "running"
    seconds: float = 0
    attempts: int = 0
    folder: Path | None = None
    artifacts: dict[str, Stored] = field(default_factory=dict)
    error: HeadraceError | None = None
    rounds: tuple[Round, ...] = ()
    title: str = ""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    outputs: Mapping[str, Any] = field(default_factory=dict)
    reused: bool = False
    reason: str = ""
    acted: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def log(self) -> Path | None:
        return self.folder / LOG if self.folder else None

    @property
    def label(self) -> str:
        return f"{self.title} ({self.name})" if self.title else self.name

    def is_named_by(self, name: str) -> bool:
        """`name` is a task or a nested pipeline, for all its rounds or with some, as in `fit[2]`."""
        (task, *wanted), (own, *rounds) = name.split("["), self.name.split("[")
        return f"{own}/".startswith(f"{task}/") and rounds[: len(wanted)] == wanted


@dataclass
class Run:
    """`failures` is in the order they happened. `signal` is the one that interrupted the run, if any."""

    name: str
    folder: Path
    inputs: dict[str, Any]
    seconds: float = 0
    records: list[Record] = field(default_factory=list)
    failures: list[Record] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    signal: int = 0


@dataclass(frozen=True)
class Request:
    """`values` are the task's inputs, and `fields` fill its placeholders. A runner updates `record`.

    `follows` names the tasks that it waited for without taking their outputs, and that may have left
    something for it outside the run. A `watched` task notes what it uses in `READS` and `USES`.
    """

    task: Task
    container: Container
    values: Mapping[str, Any]
    fields: Mapping[str, str]
    folder: Path
    record: Record
    follows: tuple[str, ...] = ()
    watched: bool = False

    @property
    def may_act_outside(self) -> bool:
        """Any task may leave more than its outputs, except a built-in one that declares otherwise."""
        rule = read_reuse_rule(self.container.command)
        built_in = function_of(self.container)[0].startswith("headrace.")
        return not (built_in and rule) or any(self.values.get(name) for name in rule.unless)

    @property
    def secrets(self) -> list[tuple[str, str]]:
        """Each reference to a secret, with the name of its input."""
        names = read_input_rules(self.container.command, {}).secrets
        return [(name, text) for name in sorted(names) for text in texts_in(self.values.get(name)) if text]

    @property
    def sources(self) -> set[str]:
        """The artifact inputs that are a `Source`, each of which has a parameter for its address too."""
        inputs = self.task.step.inputs
        return {name for name, slot in inputs.items() if slot.is_artifact and f"{name}_uri" in inputs}

    @property
    def locations(self) -> set[str]:
        """The parameters that name files or folders to read."""
        rule = read_reuse_rule(self.container.command) or ReuseRule()
        return {*rule.reads, *(f"{name}_uri" for name in self.sources)}


# Returns the outputs by name, or raises a `HeadraceError` with the cause.
TaskRunner = Callable[[Request], Awaitable[dict[str, Any]]]
