"""The queue, with whatever is open beside it, and the history."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.api.pagination import paginate
from agentconsole.core.http.dates import DateRangeForm
from interventions.conversations import holding
from interventions.inbox.filters import STEP, filter_controls, read_filters, read_limit
from interventions.inbox.live.status_bar import shown_count
from interventions.inbox.queries import inbox as queue
from interventions.inbox.queries import searching
from interventions.inbox.replies import done
from interventions.models import Notice
from interventions.notices import mailbox as notices
from interventions.routing import presence

_MAX_FAILURES = 3


def beside_queue(
    request: HttpRequest, person: Person, panel: str, context: dict[str, Any]
) -> HttpResponse:
    """Render the inbox with this panel beside it, or with `?part=panel` only the panel."""
    if request.GET.get("part") == "panel":
        return render(request, panel, context)
    filters, counts = read_filters(request.GET), queue.counts(person)
    listing = {
        "panel": panel,
        "rows": queue.rows(person, filters, limit=read_limit(request.GET)),
        "counts": {tab: shown_count(getattr(counts, tab)) for tab in ("mine", "unassigned", "all")},
        "step": STEP,
        "failures": _failures(person),
        "conversations": holding.held_by(person),
    }
    controls = filter_controls(filters, request.GET, person)
    return render(request, "inbox/page.html", context | listing | controls)


@require_safe
@page(Permission.READ)
def inbox(request: HttpRequest, person: Person) -> HttpResponse:
    return beside_queue(request, person, "inbox/nothing_open.html", {"title": "Inbox"})


@require_safe
@page(Permission.READ)
def history(request: HttpRequest, person: Person) -> HttpResponse:
    filters = read_filters(request.GET)
    dates = DateRangeForm(request)
    context = {"dates": dates} | filter_controls(filters, request.GET, person)
    if dates.is_valid():
        since, until = dates.moments()
        found = queue.history(person, filters, since=since, until=until)
        cursor, order = request.GET.get("cursor"), ("-resolved_at", "-id")
        decided = paginate(found, cursor, lambda each: each, order=order, size=STEP)
        lines = searching.matches([each.id for each in decided.items], filters.search, person)
        context["page"] = decided
        context["rows"] = [
            (each, each.resolved_at and each.resolved_at - each.opened_at, lines.get(each.id))
            for each in decided.items
        ]
    return render(request, "inbox/history.html", context)


@require_safe
@page(Permission.READ)
def failures(request: HttpRequest, person: Person) -> HttpResponse:
    return render(request, "inbox/notices.html", {"failures": _failures(person)})


@require_POST
@page(Permission.DECIDE)
def dismiss(request: HttpRequest, person: Person, notice_id: int) -> HttpResponse:
    notices.mark_read([notice_id], by=person)
    return done()


@require_POST
@page(Permission.DECIDE)
def availability(request: HttpRequest, person: Person) -> HttpResponse:
    is_available = request.POST.get("available") == "yes"
    presence.set_available(is_available, by=person)
    return done("Requests will be routed to you." if is_available else "You are off the queue.")


def _failures(person: Person) -> list[Notice]:
    """Return this person's unread notices of failed calls, demoted rules and proposals.

    They stay above the queue until they are dismissed, since a toast is easy to miss.
    """
    own = Notice.objects.visible_to(person).filter(person=person)
    kinds = [Notice.Kind.CALL_FAILED, Notice.Kind.RULE_DEMOTED, Notice.Kind.POLICY_REVIEW]
    unread = own.filter(read_at=None, kind__in=kinds)
    return list(unread.order_by("-id")[:_MAX_FAILURES])
