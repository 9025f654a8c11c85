"""What staff tell each other on a request: notes, and who has it open."""

from datetime import datetime
from typing import Self

from ninja import Status
from pydantic import BaseModel

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page, paginate
from interventions import lookup, notes
from interventions.api.base import router
from interventions.models import Note
from interventions.routing import presence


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


@router.get("interrupts/{id}/notes", response=Page[NoteOut])
def list_notes(request: ApiRequest, id: str, cursor: str | None = None) -> Page[NoteOut]:
    require(request.auth, Permission.READ)
    written = lookup.view_interrupt(id, request.auth).notes.select_related("by__user")
    return paginate(written, cursor, NoteOut.of, order=("-id",))


@router.post("interrupts/{id}/notes", response={201: NoteOut})
def add_note(request: ApiRequest, id: str, body: NewNote) -> Status[NoteOut]:
    """Add a note for other staff. The agent never reads it."""
    return Status(201, NoteOut.of(notes.add_note(id, body.text, by=request.auth)))


@router.post("interrupts/{id}/viewing", response=ViewersOut)
def view(request: ApiRequest, id: str) -> ViewersOut:
    """Mark the request as open on your screen for 45 seconds, and list who else has it open."""
    require(request.auth, Permission.DECIDE)
    presence.view(id, by=request.auth)
    return ViewersOut(others=[each.name for each in presence.viewers(id, by=request.auth)])
