"""Makes a page's form act once, however often the browser sends it.

`{% once %}` puts a random key in a form. The first request with that key and those values claims a
row, and a repeat gets the first one's answer. The claim is committed apart from the effect, since
a view may send email or commit in parts. After a crash, a repeat therefore does nothing either.
"""

import json
import time
from collections.abc import Callable
from datetime import timedelta

from django.contrib import messages
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect

from agentconsole.core import clock
from agentconsole.core.http.api.idempotency import Attempt
from agentconsole.core.models import StoredAnswer
from agentconsole.core.problems import Conflict

_PATIENCE = 30  # seconds for which a repeat waits for the first request
_POLL = 0.1
# A page may hold a secret that is "shown only once". A double click must still get to see it.
_PAGE_SHOWN_FOR = timedelta(minutes=2)


def answer_once(request: HttpRequest, act: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    if request.method != "POST" or not request.POST.get("once"):
        return act()
    attempt = Attempt(_scope(request), b"")
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        first = StoredAnswer.objects.filter(key=attempt.row.key).first()
        if first is None and _claim(attempt):
            return _act(attempt, act)
        if first and first.status:
            return _repeat(request, attempt, first)
        time.sleep(_POLL)
    raise Conflict(
        "This form was sent before, and has no answer yet. Check whether it took effect."
    )


def _scope(request: HttpRequest) -> str:
    """The values count too, since one form can serve several buttons, or be sent again mended."""
    files = [(each.name, each.size) for _, group in request.FILES.lists() for each in group]
    return json.dumps([request.user.pk, request.path, sorted(request.POST.lists()), files])


def _claim(attempt: Attempt) -> bool:
    try:
        with transaction.atomic():
            attempt.row.save(force_insert=True)
    except IntegrityError:
        return False
    return True


def _act(attempt: Attempt, act: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Keep the answer to a success. After a refusal, the same form may be tried again."""
    try:
        response = act()
    except Exception:
        attempt.row.delete()
        raise
    if isinstance(response, HttpResponseRedirect):
        attempt.keep(HttpResponse(response.url, status=response.status_code))
    elif isinstance(response, HttpResponse) and response.status_code == 200:
        attempt.keep(response)
    elif response.status_code == 204:
        # It has no body, and htmx reads the outcome from this header.
        attempt.keep(HttpResponse(response.get("HX-Trigger", ""), status=204))
    else:
        attempt.row.delete()
    return response


def _repeat(request: HttpRequest, attempt: Attempt, first: StoredAnswer) -> HttpResponse:
    if first.status == 204:
        trigger = attempt.unseal(first).decode()
        return HttpResponse(status=204, headers={"HX-Trigger": trigger} if trigger else {})
    if first.status != 200:
        messages.info(request, "The form was sent twice, and it was carried out once.")
        return HttpResponseRedirect(attempt.unseal(first).decode())
    if clock.now() - first.created_at > _PAGE_SHOWN_FOR:
        raise Conflict("This was done already, and its result is not shown again.")
    return HttpResponse(attempt.unseal(first))
