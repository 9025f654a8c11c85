"""Builds the response to a page's action.

`static/js/requests.js` shows its message and refreshes the page.
"""

import json
from collections.abc import Sequence

from django.http import HttpResponse

from agentconsole.core.display.text import shortened, spelled
from interventions.requests.batches import Result

_LONGEST = 300


def done(message: str = "", *, event: str = "done", tone: str = "info") -> HttpResponse:
    shown = spelled(shortened(message, _LONGEST))
    trigger = json.dumps({event: {"message": shown, "tone": tone}})
    return HttpResponse(status=204, headers={"HX-Trigger": trigger})


def tally(results: Sequence[Result], verb: str, *, event: str = "done") -> HttpResponse:
    """Report how many rows of a batch succeeded. If none did, raise the first refusal."""
    problems = [each.problem for each in results if each.problem]
    if len(problems) == len(results):
        raise problems[0]
    message = f"{verb} {len(results) - len(problems)} of {len(results)}."
    reasons = " ".join(dict.fromkeys(each.detail for each in problems))
    return done(f"{message} {reasons}".strip(), event=event, tone="error" if problems else "info")
