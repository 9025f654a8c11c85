"""The events that the queue adds to a session's timeline. The runner ignores them."""

from sessions.log.events import Payload


class InterruptPartlyApproved(Payload):
    """A person has approved a request that still needs more approvals."""

    type = "interrupt.backed"
    interrupt_id: str
    by: str
    revision: int
    approvals: int
    needed: int
    revised: bool = False

    def describe(self) -> str:
        verb = "changed and approved" if self.revised else "approved"
        return f"{self.by} {verb} the request: {self.approvals} of {self.needed} approvals."


class InterruptEscalated(Payload):
    type = "interrupt.escalated"
    interrupt_id: str
    by: str | None = None  # None if a deadline escalated it
    to: str = ""  # a skill, or else the supervisors

    def describe(self) -> str:
        target = f"people with the {self.to} skill" if self.to else "the supervisors"
        if self.by:
            return f"{self.by} escalated the request to {target}."
        return f"The request missed its deadline and was escalated to {target}."
