"""The queue in its order, and moving requests within it."""

from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from ninja import Query, Status
from pydantic import BaseModel, Field

from agentconsole.accounts import people
from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.api.bodies import Input
from agentconsole.core.api.pagination import Page, paginate
from agentconsole.core.problems import Invalid, NotFound
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.operations import Priority
from interventions import batches, lookup, notes
from interventions.api.base import router
from interventions.api.shapes import BriefOut, InterruptOut, ResultsOut, interrupt_out
from interventions.models import Note
from interventions.queries import inbox, storm_table
from interventions.routing import assignment, presence

RowId = Annotated[int, Field(ge=0, lt=2**63)]


class QueueQuery(BaseModel):
    tab: inbox.Tab = "all"
    search: str = ""
    agent: str = ""
    tool: str = ""
    priority: str = ""
    kind: str = ""
    customer: str = ""
    storm: RowId | None = None


class RowOut(BaseModel):
    """A storm is one row, which shows its most urgent request."""

    interrupt: BriefOut
    storm: int | None
    count: int

    @classmethod
    def of(cls, row: inbox.Row) -> Self:
        storm = row.storm.id if row.storm else None
        return cls(interrupt=BriefOut.of(row.interrupt), storm=storm, count=row.count)


class QueueOut(BaseModel):
    items: list[RowOut]
    more: bool
    counts: dict[str, int]


class StormRowOut(BaseModel):
    id: UUID
    revision: int
    summary: str
    customer: str
    args: JsonObject | None
    outliers: dict[str, str]
    objection: str | None


class StormOut(BaseModel):
    id: int
    agent: str
    tool: str
    code: str
    items: list[StormRowOut]
    more: bool


class NoteIn(Input):
    note: str = ""


class AssignIn(NoteIn):
    to: str


class AssignManyIn(NoteIn):
    items: list[UUID]
    to: str | None = Field(description="A user's name, or null to put them back in the queue.")


class PriorityIn(Input):
    priority: Priority


class NewNote(Input):
    text: str


class NoteOut(BaseModel):
    by: str
    at: datetime
    occasion: str
    text: str

    @classmethod
    def of(cls, note: Note) -> Self:
        return cls(by=note.by.name, at=note.at, occasion=note.occasion, text=note.text)


class ViewersOut(BaseModel):
    others: list[str]


@router.get("queue", response=QueueOut)
def get_queue(request: ApiRequest, query: Query[QueueQuery]) -> QueueOut:
    """The 100 most urgent rows: by priority, then deadline. Counts stop at 1,000."""
    rows = inbox.rows(request.auth, inbox.Filters(**query.model_dump()), limit=100)
    counts = vars(inbox.counts(request.auth))
    return QueueOut(items=[RowOut.of(row) for row in rows.items], more=rows.more, counts=counts)


@router.get("storms/{id}", response=StormOut)
def review_storm(request: ApiRequest, id: int) -> StormOut:
    """Its open requests with their outliers marked, for `batches/decision`."""
    review = storm_table.review(id, by=request.auth)
    items = [
        StormRowOut(
            id=row.interrupt.id,
            revision=row.interrupt.revision,
            summary=row.interrupt.summary,
            customer=row.interrupt.customer_id,
            args=row.interrupt.shown_args,
            outliers=row.outliers,
            objection=row.objection,
        )
        for row in review.rows
    ]
    storm = review.storm
    return StormOut(
        id=storm.id,
        agent=storm.agent,
        tool=storm.tool,
        code=storm.code,
        items=items,
        more=review.more,
    )


@router.post("interrupts/{id}/assign", response=InterruptOut)
def assign(request: ApiRequest, id: str, body: AssignIn) -> InterruptOut:
    """For supervisors. An operator may name only themselves."""
    to = _recipient(body.to, request.auth)
    return interrupt_out(assignment.assign(id, to=to, by=request.auth, note=body.note))


@router.post("batches/assign", response=ResultsOut)
def assign_many(request: ApiRequest, body: AssignManyIn) -> ResultsOut:
    to = None if body.to is None else _recipient(body.to, request.auth)
    return ResultsOut.of(batches.assign_many(body.items, to=to, by=request.auth, note=body.note))


@router.post("interrupts/{id}/claim", response=InterruptOut)
def claim(request: ApiRequest, id: str) -> InterruptOut:
    return interrupt_out(assignment.claim(id, by=request.auth))


@router.post("interrupts/{id}/release", response=InterruptOut)
def release(request: ApiRequest, id: str, body: NoteIn | None = None) -> InterruptOut:
    return interrupt_out(assignment.release(id, by=request.auth, note=body.note if body else ""))


@router.post("interrupts/{id}/escalate", response=InterruptOut)
def escalate(request: ApiRequest, id: str, body: NoteIn) -> InterruptOut:
    return interrupt_out(assignment.escalate(id, by=request.auth, note=body.note))


@router.post("interrupts/{id}/priority", response=InterruptOut)
def set_priority(request: ApiRequest, id: str, body: PriorityIn) -> InterruptOut:
    return interrupt_out(assignment.set_priority(id, body.priority, by=request.auth))


@router.get("interrupts/{id}/notes", response=Page[NoteOut])
def list_notes(request: ApiRequest, id: str, cursor: str | None = None) -> Page[NoteOut]:
    require(request.auth, Permission.READ)
    written = lookup.get_interrupt(id, request.auth).notes.select_related("by__user")
    return paginate(written, cursor, NoteOut.of, order=("-id",))


@router.post("interrupts/{id}/notes", response={201: NoteOut})
def add_note(request: ApiRequest, id: str, body: NewNote) -> Status[NoteOut]:
    """For staff only: the agent never reads it."""
    return Status(201, NoteOut.of(notes.add_note(id, body.text, by=request.auth)))


@router.post("interrupts/{id}/viewing", response=ViewersOut)
def view(request: ApiRequest, id: str) -> ViewersOut:
    """Say that you have it open, for 45 seconds, and learn who else has."""
    require(request.auth, Permission.DECIDE)
    presence.view(id, by=request.auth)
    return ViewersOut(others=[each.name for each in presence.viewers(id, by=request.auth)])


def _recipient(name: str, by: Person) -> Person:
    require(by, Permission.DECIDE)  # before the answer can show which names exist
    try:
        return people.find_person(name)
    except NotFound as missing:
        raise Invalid.field("to", missing.detail) from None
