"""Builds the response to a page's action.

`static/js/requests.js` shows its message and refreshes the page.
"""

import json
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agentconsole.core.display.text import shortened, spelled
from agentconsole.core.merging import Clashed
from interventions.requests.batches import Result

_LONGEST = 300


def done(message: str = "", *, event: str = "done", tone: str = "info") -> HttpResponse:
    shown = spelled(shortened(message, _LONGEST))
    trigger = json.dumps({event: {"message": shown, "tone": tone}})
    return HttpResponse(status=204, headers={"HX-Trigger": trigger})


def clash_in_dialog(request: HttpRequest, clashed: Clashed) -> HttpResponse:
    """Show the clashes of an `EditForm` under the title of the dialog that sent it."""
    response = render(request, "shell/clashes.html", {"clashes": clashed.clashes}, status=409)
    response["HX-Retarget"], response["HX-Reswap"] = "dialog[open] h2", "afterend"
    return response


def tally(results: Sequence[Result], verb: str, *, event: str = "done") -> HttpResponse:
    """Report how many rows of a batch succeeded. If none did, raise the first refusal."""
    problems = [each.problem for each in results if each.problem]
    if len(problems) == len(results):
        raise problems[0]
    message = f"{verb} {len(results) - len(problems)} of {len(results)}."
    reasons = " ".join(dict.fromkeys(each.detail for each in problems))
    return done(f"{message} {reasons}".strip(), event=event, tone="error" if problems else "info")
