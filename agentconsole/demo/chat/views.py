"""Plays the shop's own backend, which knows whose session is whose and mints its tokens."""

import secrets
from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from agentconsole.accounts.people import find_person
from agentconsole.core.problems import Invalid, NotFound, Problem, TooLarge
from agentconsole.sdk.context import Customer
from interventions.customer_chat import tokens
from sessions.actions import start_session
from sessions.models import Session

ACCOUNT = "shop-website"
AGENT = "shop-support"
OPENERS = ("My phone arrived scratched, I want a refund", "Where are my orders?")

_COOKIE = "demo-chat"


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "demo/chat.html", {"chat": _session_id(request), "openers": OPENERS})


@require_POST
def start(request: HttpRequest) -> HttpResponse:
    visitor = Customer(f"visitor-{secrets.token_hex(3)}", "Demo visitor")
    text = request.POST.get("text", "")
    try:
        session = start_session(AGENT, text, by=find_person(ACCOUNT), customer=visitor)
    except Problem as problem:  # a customer must never land on the console's error page
        context = {"openers": OPENERS, "text": text.strip(), "problem": _for_the_customer(problem)}
        return render(request, "demo/chat.html", context, status=problem.status)
    response = redirect("demo-chat")
    response.set_signed_cookie(_COOKIE, str(session.id), httponly=True, samesite="Lax")
    return response


@require_POST
def token(request: HttpRequest) -> HttpResponse:
    session_id = _session_id(request)
    if session_id is None:
        raise NotFound("You have no conversation. Start one.")
    minted, expires_at = tokens.mint(session_id, by=find_person(ACCOUNT), seconds=900)
    return JsonResponse({"token": minted, "expires_at": expires_at})


@require_POST
def leave(request: HttpRequest) -> HttpResponse:
    response = redirect("demo-chat")
    response.delete_cookie(_COOKIE)
    return response


def _for_the_customer(problem: Problem) -> str:
    if isinstance(problem, TooLarge):
        return "That message is too long. Please shorten it."
    if isinstance(problem, Invalid) and problem.errors[0].path == ("message",):
        return problem.errors[0].message
    return "We cannot start a chat just now. Please try again later."


def _session_id(request: HttpRequest) -> UUID | None:
    own = request.get_signed_cookie(_COOKIE, None)
    return Session.objects.filter(id=own).values_list("id", flat=True).first() if own else None
