"""What the gate needs of a second opinion, for an allow rule that requires its agreement.

`interventions.quality.second_opinion` provides it at start-up.
"""

from dataclasses import dataclass
from typing import Protocol

from sessions.log.append import Log
from sessions.ports import Held, Proposal


@dataclass(frozen=True)
class Agreed:
    model: str
    reason: str


@dataclass(frozen=True)
class NotAgreed:
    why: str  # a sentence for the person who is asked instead


class Source(Protocol):
    def consult(self, log: Log, proposal: Proposal) -> Agreed | NotAgreed | Held:
        """Return the opinion on exactly these arguments. If there is none yet, ask for it."""

    def hold(self, log: Log, call_id: str) -> Held | None:
        """Return a `Held` while the opinion that this call waits for may still come."""


_source: Source | None = None


def provide(source: Source) -> None:
    global _source
    _source = source


def source() -> Source:
    if _source is None:
        raise RuntimeError("Add `interventions.quality.second_opinion` to INSTALLED_APPS.")
    return _source
