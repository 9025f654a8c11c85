"""The team board, one's own availability, and notices."""

from datetime import datetime
from uuid import UUID

from ninja import Status
from pydantic import BaseModel, Field

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page
from interventions.api.base import router
from interventions.api.controls import BreakerOut, PauseOut
from interventions.api.queue import RowId, RowOut
from interventions.api.schemas import BriefOut
from interventions.inbox.queries import board
from interventions.notices import mailbox
from interventions.routing import presence


class MemberOut(BaseModel):
    name: str
    state: board.State
    load: int
    capacity: int
    skills: list[str]


class FailedOut(BaseModel):
    id: UUID
    agent: str
    customer_id: str
    updated_at: datetime


class ConversationOut(BaseModel):
    session: UUID
    holder: str
    waiting_since: datetime | None
    unread: int
    interrupt_id: UUID | None = Field(description="Its request, if it is back in the queue.")


class BoardOut(BaseModel):
    waiting: int
    unassigned: int
    at_risk_count: int
    overdue_count: int
    escalated_count: int
    median_decision_seconds: float | None
    members: list[MemberOut]
    oldest: list[BriefOut]
    at_risk: list[BriefOut]
    escalated: list[BriefOut]
    storms: list[RowOut]
    failed_sessions: list[FailedOut]
    conversations: list[ConversationOut]
    pauses: list[PauseOut]
    breakers: list[BreakerOut]


class AvailabilityIn(Input):
    available: bool


class AvailabilityOut(BaseModel):
    available: bool
    online_until: datetime


class NoticeOut(BaseModel):
    id: int
    kind: str
    title: str
    text: str
    at: datetime
    interrupt_id: UUID | None
    storm_id: int | None
    session_id: UUID | None


class ReadIn(Input):
    ids: list[RowId] | None = None


@router.get("team", response=BoardOut, tags=["team"])
def get_board(request: ApiRequest) -> BoardOut:
    """Get the team board. Counts stop at 1,000."""
    found = board.board(request.auth)
    typical = found.median_decision
    return BoardOut(
        waiting=found.counts.all,
        unassigned=found.counts.unassigned,
        at_risk_count=found.at_risk_count,
        overdue_count=found.overdue_count,
        escalated_count=found.escalated_count,
        median_decision_seconds=None if typical is None else typical.total_seconds(),
        members=[
            MemberOut(
                name=each.person.name,
                state=each.state,
                load=each.load,
                capacity=each.person.capacity,
                skills=each.person.skills,
            )
            for each in found.members
        ],
        oldest=[BriefOut.of(each) for each in found.oldest],
        at_risk=[BriefOut.of(each) for each in found.at_risk],
        escalated=[BriefOut.of(each) for each in found.late],
        storms=[RowOut.of(each) for each in found.storms],
        failed_sessions=[FailedOut.model_validate(s, from_attributes=True) for s in found.failed],
        conversations=[
            ConversationOut(
                session=each.pk,
                holder=each.holder.name,
                waiting_since=each.waiting_since,
                unread=each.unread,
                interrupt_id=each.request_id,
            )
            for each in found.conversations
        ],
        pauses=[PauseOut.of(each, request.auth) for each in found.pauses],
        breakers=[BreakerOut.of(each) for each in found.breakers],
    )


@router.post("availability", response=AvailabilityOut, tags=["team"])
def set_availability(request: ApiRequest, body: AvailabilityIn) -> AvailabilityOut:
    """Join or leave the queue.

    If you do not have the console open, send this again before `online_until` to stay on it.
    """
    state = presence.set_available(body.available, by=request.auth)
    return AvailabilityOut(available=state.available, online_until=state.online_until)


@router.get("notices", response=Page[NoticeOut], tags=["team"])
def list_notices(request: ApiRequest) -> Page[NoticeOut]:
    """List your latest unread notices."""
    require(request.auth, Permission.DECIDE)
    unread = mailbox.unread(request.auth)
    return Page(
        items=[NoticeOut.model_validate(n, from_attributes=True) for n in unread], next=None
    )


@router.post("notices/read", response={204: None}, tags=["team"])
def mark_notices_read(request: ApiRequest, body: ReadIn) -> Status[None]:
    """Mark notices as read. Without `ids`, mark all of them."""
    require(request.auth, Permission.DECIDE)
    mailbox.mark_read(body.ids, by=request.auth)
    return Status(204, None)
