"""What a check found. A fault ends it; a warning does not."""

from __future__ import annotations

from dataclasses import dataclass, field

from foretick.lab.reach import Unreached


@dataclass(frozen=True)
class Finding:
    """One fault or warning: what was seen, its likely cause, and how to mend it."""

    tick: int
    what: str
    cause: str
    mend: str

    def __str__(self) -> str:
        return f"At tick {self.tick}, {self.what}\n  Likely cause: {self.cause}\n  {self.mend}"


class CheckFailed(AssertionError):
    """A fault, which ends the check."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


@dataclass
class Report:
    """A check's result: how far it got, its fault if any, its warnings, and what it left out."""

    ticks: int = 0
    fault: CheckFailed | None = None
    warnings: dict[object, Finding] = field(default_factory=dict)  # by subject
    skipped: list[str] = field(default_factory=list)
    unreached: Unreached = field(default_factory=Unreached)

    def warn(self, subject: object, finding: Finding) -> None:
        """Keeps the first warning on each subject."""
        self.warnings.setdefault(subject, finding)
