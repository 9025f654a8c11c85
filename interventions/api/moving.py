"""Moves requests within the queue: to a person, back, up, or to another priority."""

from uuid import UUID

from ninja import Status
from pydantic import Field

from agentconsole.accounts import people
from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.problems import Invalid, NotFound
from agentconsole.sdk.operations import Priority
from interventions.api.base import router
from interventions.api.schemas import InterruptOut, ResultsOut, interrupt_out
from interventions.conversations import holding
from interventions.requests import batches
from interventions.routing import assignment
from sessions import actions
from sessions.api.schemas import Accepted


class NoteIn(Input):
    note: str = ""


class AssignIn(NoteIn):
    to: str


class AssignManyIn(NoteIn):
    items: list[UUID]
    to: str | None = Field(description="A user's name, or null to put them back in the queue.")


class PriorityIn(Input):
    priority: Priority


@router.post("interrupts/{id}/assign", response=InterruptOut)
def assign(request: ApiRequest, id: str, body: AssignIn) -> InterruptOut:
    """Assign a request to a person. Only supervisors may name someone other than themselves."""
    to = _recipient(body.to, request.auth)
    return interrupt_out(assignment.assign(id, to=to, by=request.auth, note=body.note))


@router.post("batches/assign", response=ResultsOut)
def assign_many(request: ApiRequest, body: AssignManyIn) -> ResultsOut:
    to = None if body.to is None else _recipient(body.to, request.auth)
    return ResultsOut.of(batches.assign_many(body.items, to=to, by=request.auth, note=body.note))


@router.post("sessions/{uuid:session_id}/reassign", response={202: Accepted}, tags=["sessions"])
def reassign_conversation(
    request: ApiRequest, session_id: UUID, body: AssignIn
) -> Status[Accepted]:
    """Give a conversation that a person holds to another person."""
    require(request.auth, Permission.SUPERVISE)
    session = actions.get_session(session_id, request.auth)
    to = _recipient(body.to, request.auth)
    holding.reassign(session.id, to=to, by=request.auth, note=body.note)
    return Status(202, Accepted(session=session.id))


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


def _recipient(name: str, by: Person) -> Person:
    require(by, Permission.DECIDE)  # first, since the error below reveals which names exist
    try:
        return people.find_person(name)
    except NotFound as missing:
        raise Invalid.field("to", missing.detail) from None
