"""What the user should know about a load that still goes ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Remarks:
    """Notes say how the input was read. Warnings point out what the user may not have intended."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def bracketed(relation: Sequence[str]) -> str:
    """Shows a relation as a schema writes it."""
    return f"[{', '.join(relation)}]"


def quoted(value: object) -> str:
    """Shows a cell of a user's file, cutting a long one short."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
