"""The buttons of a session's page. What they change arrives over its websocket."""

from http import HTTPStatus
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Invalid
from sessions import actions
from sessions.pages import forms


@require_POST
@page(Permission.STEER)
def send(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    given = forms.checked(forms.MessageForm(request.POST)).cleaned_data
    files = forms.uploads(request)
    if given["author"] != "agent":
        actions.send_message(
            session_id,
            given["text"],
            by=person,
            author=given["author"],
            if_busy=given["if_busy"] or None,
            files=files,
        )
    elif files:
        raise Invalid.field("files", "An answer to the customer cannot carry files.")
    else:
        actions.answer_customer(session_id, given["text"], by=person)
    return _done()


@require_POST
@page(Permission.STEER)
def stop(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    actions.cancel(session_id, by=person)
    return _done()


@require_POST
@page(Permission.STEER)
def retry(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    actions.retry(session_id, by=person)
    return _done()


@require_POST
@page(Permission.START_SESSIONS)
def fork(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    at = forms.checked(forms.ForkForm(request.POST)).cleaned_data["at"]
    return redirect("session", actions.fork(session_id, by=person, at=at).id)


@require_POST
@page(Permission.STEER)
def callback(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    given = forms.checked(forms.CallbackForm(request.POST)).cleaned_data
    actions.deliver_callback(session_id, given["name"], given["value"], by=person)
    return _done()


@require_POST
@page(Permission.DECIDE)
def take_over(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    actions.take_over(session_id, by=person)
    return _done()


@require_POST
@page(Permission.DECIDE)
def hand_back(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    note = forms.checked(forms.HandBackForm(request.POST)).cleaned_data["note"]
    actions.hand_back(session_id, by=person, note=note)
    return _done()


def _done() -> HttpResponse:
    return HttpResponse(status=HTTPStatus.NO_CONTENT)
