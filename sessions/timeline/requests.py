"""One request as the timeline shows it."""

from dataclasses import dataclass
from datetime import datetime

from sessions.files import StoredEvidence
from sessions.log.events import InterruptOpened, InterruptResolved
from sessions.timeline.looks import WAITING, Look

_DECISIONS = {
    "approved": Look("approved", "check", "ok"),
    "answered": Look("answered", "check", "ok"),
    "rejected": Look("rejected", "x", "danger"),
    "expired": Look("expired", "clock"),
    "cancelled": Look("withdrawn", "stop"),
}
# What a decision means where it is not about a proposed call.
_MEANINGS = {
    ("unknown_outcome", "approved"): "run again",
    ("unknown_outcome", "answered"): "confirmed as done",
    ("unknown_outcome", "rejected"): "reported as failed",
    ("loop_guard", "approved"): "told to go on",
    ("loop_guard", "rejected"): "stopped",
    ("hand_over", "approved"): "taken over",
    ("hand_over", "rejected"): "given back to the agent",
}


@dataclass
class TimelineRequest:
    opened: InterruptOpened
    at: datetime
    resolved: InterruptResolved | None = None
    left_behind: bool = False  # a fork copied it, and it can be decided only in the original
    evidence: tuple[StoredEvidence, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.resolved is None and not self.left_behind

    @property
    def is_modified(self) -> bool:
        resolved = self.resolved
        return resolved is not None and resolved.outcome == "approved" and resolved.args is not None

    @property
    def was_taken_over(self) -> bool:
        is_approved = self.resolved is not None and self.resolved.outcome == "approved"
        return is_approved and self.opened.kind == "hand_over"

    @property
    def look(self) -> Look:
        if self.left_behind:
            return Look("left undecided by the fork", "fork")
        if self.resolved is None:
            return WAITING
        if self.is_modified:
            return Look("modified", "edit", "accent")
        if self.resolved.given_back:
            return Look("given back to the agent", "retry")
        look = _DECISIONS[self.resolved.outcome]
        meaning = _MEANINGS.get((self.opened.kind, self.resolved.outcome))
        return look._replace(word=meaning) if meaning else look

    @property
    def deciders(self) -> tuple[str, ...]:
        """Return the people who decided. The author of a modification comes first."""
        if self.resolved is None:
            return ()
        if self.resolved.outcome == "approved" and self.resolved.approvers:
            return self.resolved.approvers
        return (self.resolved.by,) if self.resolved.by else ()
