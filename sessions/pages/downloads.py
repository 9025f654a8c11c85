"""Serves what customers and tools supplied, so that it can never run as one of our pages."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import NotFound
from sessions import actions
from sessions.downloads import download
from sessions.log.events import CallFinished
from sessions.log.reading import read_events


@require_safe
@page(Permission.READ)
def stored_file(request: HttpRequest, person: Person, session_id: UUID, key: str) -> HttpResponse:
    return download(session_id, key, by=person)


@require_safe
@page(Permission.READ)
def whole_result(request: HttpRequest, person: Person, session_id: UUID, seq: int) -> HttpResponse:
    session = actions.view_session(session_id, by=person)
    found = read_events(session.id, after=seq - 1, through=seq) if seq <= session.last_seq else []
    if not found or not isinstance(finished := found[0].payload, CallFinished):
        raise NotFound("This session has no such result.")
    text = finished.result.encode(errors="backslashreplace")
    return HttpResponse(text, "text/plain; charset=utf-8")
