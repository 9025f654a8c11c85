"""The labels and explanations that the panel uses for each kind of request."""

from dataclasses import dataclass, replace

from interventions.models import Interrupt, Kind
from interventions.policy.reasons import lists


@dataclass(frozen=True, kw_only=True)
class Wording:
    badge: str
    icon: str
    origin: str
    why: str
    reject: str
    after_reject: str
    approve: str = ""
    approved: str = "Approved"
    rejected: str = "Rejected"
    comment: str = "Add a comment, which the agent will read"
    reasons: tuple[str, ...] = ()
    is_risky: bool = False


WORDING: dict[str, Wording] = {
    Kind.APPROVAL: Wording(
        badge="Changes data",
        icon="data",
        is_risky=True,
        origin="Proposed by",
        why="This call needs a person",
        approve="Approve",
        reject="Reject",
        after_reject="The call does not run. The agent reads your reason and goes on.",
    ),
    Kind.UNKNOWN_OUTCOME: Wording(
        badge="Outcome unknown",
        icon="alert",
        is_risky=True,
        origin="Started by",
        why="The call was cut off, and may have taken effect",
        approve="Run it again",
        approved="Running again",
        reject="Report as failed",
        rejected="Reported as failed",
        after_reject="It is not run again. The agent is told that it failed.",
    ),
    Kind.QUESTION: Wording(
        badge="Question",
        icon="question",
        origin="Asked by",
        why="The agent is waiting for an answer",
        reject="Decline",
        rejected="Declined",
        after_reject="The agent gets no answer, and reads your reason.",
        reasons=("I do not know.", "Ask the customer.", "This is not ours to decide."),
    ),
    Kind.LOOP_GUARD: Wording(
        badge="Repeating itself",
        icon="retry",
        origin="Raised for",
        why="The agent keeps making the same calls",
        approve="Let it go on",
        approved="Going on",
        reject="End the turn",
        rejected="Turn ended",
        after_reject="The agent stops here, and waits for the next message.",
        comment="Add a comment",
    ),
    Kind.HAND_OVER: Wording(
        badge="Hand-over",
        icon="user",
        origin="Handed over by",
        why="A person is to answer the customer",
        approve="Take the conversation",
        reject="Give it back",
        rejected="Given back",
        after_reject="The agent goes on answering the customer, and reads your comment.",
    ),
}
_RETURNED = replace(
    WORDING[Kind.HAND_OVER],
    origin="A conversation of",
    comment="Add a note for the agent, if you give it back",
    reject="Give it to the agent",
    rejected="Given to the agent",
    after_reject="The agent reads your comment, and replies at once if the customer is waiting.",
)


def words_for(interrupt: Interrupt) -> Wording:
    return _RETURNED if interrupt.is_returned_conversation else WORDING[interrupt.kind]


def reasons_for(interrupt: Interrupt) -> tuple[str, ...]:
    """Return the ready-made reasons for turning a request down. An admin sets those for calls."""
    if interrupt.kind == Kind.APPROVAL:
        return lists.for_call(interrupt.agent, interrupt.tool)
    return WORDING[interrupt.kind].reasons
