"""Builds the response to a page's action.

`static/js/requests.js` shows its message and refreshes the page.
"""

import json
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agentconsole.accounts.models import Person
from agentconsole.core.display.text import shortened, spelled
from agentconsole.core.merging import Clashed
from agentconsole.core.problems import Conflict, Invalid, NotFound, Problem
from interventions import lookup
from interventions.requests.batches import Result

_LONGEST = 800
_MAX_NAMED = 3
# nginx answers 502 if a response's headers pass 4 KB, and one character can take 12 bytes as JSON.
_MAX_BYTES = 2400


def done(message: str = "", *, event: str = "done", tone: str = "info") -> HttpResponse:
    trigger = json.dumps({event: {"message": _for_a_header(message), "tone": tone}})
    return HttpResponse(status=204, headers={"HX-Trigger": trigger})


def clash_in_dialog(request: HttpRequest, clashed: Clashed) -> HttpResponse:
    """Show the clashes of an `EditForm` under the title of the dialog that sent it."""
    response = render(request, "shell/clashes.html", {"clashes": clashed.clashes}, status=409)
    response["HX-Retarget"], response["HX-Reswap"] = "dialog[open] h2", "afterend"
    return response


def tally(results: Sequence[Result], verb: str, *, by: Person, event: str = "done") -> HttpResponse:
    """Report how many rows of a batch succeeded, and name the others. Raise if none did."""
    failed = [(each.id, each.problem) for each in results if each.problem]
    if len(failed) == len(results) == 1:
        raise failed[0][1]
    parts = [f"{verb} {len(results) - len(failed)} of {len(results)}."]
    parts += [f"{_name(pk, by)}: {_reason(problem)}" for pk, problem in failed[:_MAX_NAMED]]
    if len(failed) > _MAX_NAMED:
        parts.append(f"{len(failed) - _MAX_NAMED} more failed.")
    if len(failed) == len(results):
        raise Conflict(" ".join(parts))
    return done(" ".join(parts), event=event, tone="error" if failed else "info")


def _for_a_header(message: str) -> str:
    longest = _LONGEST
    while len(json.dumps(shown := spelled(shortened(message, longest)))) > _MAX_BYTES:
        longest = longest * 9 // 10
    return shown


def _name(interrupt_id: str, by: Person) -> str:
    try:
        request = lookup.get_interrupt(interrupt_id, by)
    except NotFound:
        return "One request"
    customer = shortened(request.customer_name or request.customer_id, 30)
    return f"“{shortened(request.summary, 70)}”{f' for {customer}' if customer else ''}"


def _reason(problem: Problem) -> str:
    return problem.errors[0].message if isinstance(problem, Invalid) else problem.detail
