"""What the side of a session's page shows. Each part is one bounded query."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet, Subquery

from agentconsole.accounts.models import Person
from sessions import registry
from sessions.log import events
from sessions.models import EventRow, Session
from sessions.state import checkpoint
from sessions.timeline.requests import TimelineRequest

_MAX_DECISIONS = 12
_MAX_RELATIVES = 20


@dataclass(frozen=True)
class Decision:
    request: TimelineRequest
    at: datetime


@dataclass(frozen=True)
class Details:
    session: Session
    through: int
    person: Person

    @property
    def step_limit(self) -> tuple[int, int] | None:
        """Return the number of steps in the latest turn, and how many it may take."""
        agent = registry.agents().get(self.session.agent)
        if agent is None or not self.session.steps:
            return None
        # The replies after a takeover are a person's, and not steps.
        takeover = events.ConversationTakenOver.type
        marks = self.session.events.filter(
            seq__gt=Subquery(self._latest(1, events.TurnStarted).values("seq")),
            seq__lte=self.through,
            type__in=[events.AgentReplied.type, takeover],
        ).order_by("seq")[: agent.max_steps]
        return [*marks.values_list("type", flat=True), takeover].index(takeover), agent.max_steps

    @property
    def decisions(self) -> list[Decision]:
        rows = self._latest(2 * _MAX_DECISIONS, events.InterruptOpened, events.InterruptResolved)
        requests: dict[str, TimelineRequest] = {}
        decisions = []
        for row in reversed(list(rows)):
            match payload := row.event.payload:
                case events.InterruptOpened():
                    requests[payload.interrupt_id] = TimelineRequest(payload, row.at)
                case events.InterruptResolved() if payload.interrupt_id in requests:
                    requests[payload.interrupt_id].resolved = payload
                    decisions.append(Decision(requests[payload.interrupt_id], row.at))
        return decisions

    @property
    def is_unanswered(self) -> bool:
        """Return True if the agent would start a turn as soon as it was handed the conversation."""
        state = checkpoint.load(self.session)
        return state.unanswered or bool(state.unread)

    @property
    def children(self) -> list[Session]:
        return _newest(self.session.children.all())

    @property
    def forks(self) -> list[Session]:
        visible = Session.objects.visible_to(self.person).without_rehearsals()
        return _newest(visible.filter(forked_from=self.session))

    def _latest(self, limit: int, *types: type[events.Payload]) -> QuerySet[EventRow]:
        rows = self.session.events.filter(seq__lte=self.through, type__in=[t.type for t in types])
        return rows.order_by("-seq")[:limit]


def _newest(sessions: QuerySet[Session]) -> list[Session]:
    return list(sessions.defer("checkpoint").order_by("-created_at")[:_MAX_RELATIVES])
