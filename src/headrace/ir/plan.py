"""A compiled pipeline as plain values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from headrace.ir.conditions import Condition

# The name that kfp gives to a `with` block.
GENERATED_GROUP = re.compile(r"(condition|condition-branches|for-loop|exit-handler)-\d+")


@dataclass(frozen=True)
class Stored:
    """One artifact. A port's value is a tuple of these, which no parameter's value can be.

    `path` is set only on the way into a task, where that is to read a copy.
    """

    uri: str
    schema: str = "system.Artifact"
    metadata: Mapping[str, Any] = field(default_factory=dict)
    path: str = ""


@dataclass(frozen=True)
class Slot:
    """A declared input or output. `kind` is a parameter's type, or ARTIFACT, or ARTIFACTS for a list."""

    kind: str
    schema: str = ""
    optional: bool = False
    default: Any = None
    choices: tuple[Any, ...] = ()
    secret: bool = False

    @property
    def is_artifact(self) -> bool:
        return self.kind.startswith("ARTIFACT")


@dataclass(frozen=True)
class Wire:
    """Where a value comes from. `selector` picks one member of it."""

    origin: Literal["constant", "input", "output", "status"]
    key: str = ""
    task: str = ""
    constant: Any = None
    selector: str | None = None


@dataclass(frozen=True)
class Container:
    """What to run.

    Attributes:
        runs: Whose program it is: our executor, the stock one, or any other command.
        command: For the two executors, only their arguments. Empty where the image's entry point runs.
        kubernetes: The task's settings from `kfp.kubernetes`, as they are in the YAML.
        has_hooks: Whether the container has lifecycle hooks.
        source: A stock lightweight component's code.
        packages: What the component would have installed first.
    """

    runs: Literal["ours", "stock", "host"]
    command: tuple[str, ...]
    env: Mapping[str, str]
    image: str
    kubernetes: Mapping[str, Any]
    has_hooks: bool
    source: str = ""
    packages: tuple[str, ...] = ()

    @property
    def secret_variables(self) -> list[str]:
        """The variables that a cluster fills from Kubernetes secrets."""
        mounted = self.kubernetes.get("secretAsEnv", ())
        return [key["envVar"] for secret in mounted for key in secret["keyToEnv"]]


@dataclass(frozen=True)
class Importer:
    uri: Wire
    metadata: Mapping[str, Any]
    reimport: bool = False


@dataclass(frozen=True)
class Loop:
    """Runs a task once for each of `items`, as its input `item`. A `parallelism` of 0 is no limit."""

    items: Wire
    item: str
    parallelism: int


@dataclass(frozen=True)
class Retry:
    count: int = 0
    seconds: float = 0
    factor: float = 2
    longest: float = 3600


@dataclass(frozen=True)
class Task:
    """One use of a step. With `always`, it runs even after a task before it has failed."""

    name: str
    step: "Step"
    wires: Mapping[str, Wire]
    after: tuple[str, ...]
    always: bool
    condition: Condition | None
    loop: Loop | None
    retry: Retry
    cached: bool = False
    display_name: str = ""


@dataclass(frozen=True)
class Dag:
    """Tasks, each after those it depends on. An output is the first of its wires that has a value."""

    tasks: tuple[Task, ...]
    outputs: Mapping[str, tuple[Wire, ...]]


@dataclass(frozen=True)
class Step:
    inputs: Mapping[str, Slot]
    outputs: Mapping[str, Slot]
    body: Dag | Container | Importer


@dataclass(frozen=True)
class Plan:
    name: str
    root: Step
    containers: Mapping[str, Container]


@dataclass(frozen=True)
class Problem:
    """What a platform would refuse or change. It is not `certain` if it depends on what the run does."""

    message: str
    certain: bool
