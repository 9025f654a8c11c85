"""The view that shows one request to its reviewer."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.teams.lookup import deciding_colleagues, who_see
from interventions import authority, lookup, notes
from interventions.controls import budgets, grants, paused_work
from interventions.inbox.filters import whole_number
from interventions.inbox.live.stamps import stamps_of
from interventions.inbox.panel import first_screen
from interventions.inbox.panel.wording import reasons_for, words_for
from interventions.inbox.queries import related
from interventions.inbox.queue_page import beside_queue
from interventions.models import PRIORITIES, Action, Interrupt, Note
from interventions.policy.terms import default_reason
from interventions.policy.verdicts import OVER_BUDGET
from interventions.requests import giving_back
from interventions.routing import presence
from interventions.schema_form import known_ids
from interventions.schema_form.requests import form_for


@require_safe
@page(Permission.READ)
def show(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    """Show a request beside the queue.

    `?seen=REVISION` asks for the live parts of a panel that was drawn at that revision.
    """
    # Read the stamp first. A change between the two reads then only causes an extra refresh.
    stamp = stamps_of([interrupt_id], by=person).get(interrupt_id)
    interrupt = lookup.view_interrupt(interrupt_id, person)
    seen = whole_number(request.GET, "seen")
    is_stale = seen not in (None, interrupt.revision)
    shown = _reading(interrupt, person) | {
        "stamp": stamp and stamp.digest,
        "seen": seen or interrupt.revision,
        "is_stale": is_stale,
    }
    if person.may(Permission.DECIDE) and (interrupt.is_open or seen):
        shown |= _choices(interrupt, person, is_stale=is_stale)
        if not seen and {Action.MODIFY, Action.ANSWER} & set(interrupt.actions):
            shown["form"] = form = form_for(interrupt)
            known_ids.explain(form, shown["context"], shown["context"])
    return beside_queue(request, person, "request/panel.html", shown)


def assignees(interrupt: Interrupt, person: Person) -> list[str]:
    """Return the names of the people to whom this person could assign the request."""
    if not person.may(Permission.SUPERVISE):
        return []
    able = who_see(interrupt.session.owning_agent, among=deciding_colleagues(person))
    return list(able.values_list("user__username", flat=True))


def _reading(interrupt: Interrupt, person: Person) -> dict[str, Any]:
    terms, record = interrupt.terms, interrupt.session.customer_url
    # The default reason only says that a person is asked, so it is not worth showing.
    usual = (interrupt.summary, default_reason(interrupt.tool, terms.rule))
    # A modification that no rule asks about keeps the rule and the reason of the first proposal.
    is_reason_outdated = interrupt.revision > 1 and bool(interrupt.rule) and not terms.rules
    used = budgets.of_request(interrupt)
    # The budgets' own lines say the same as this reason, with today's figures.
    is_said_below = bool(used) and interrupt.reason.startswith(OVER_BUDGET)
    written = notes.notes_of(interrupt, by=person)
    passed_on = [each for each in written if each.occasion != Note.Occasion.NOTE]
    return first_screen.first_screen(interrupt, person) | {
        "has_own_reason": not (interrupt.reason in usual or is_reason_outdated or is_said_below),
        "is_reason_outdated": is_reason_outdated,
        "budgets": used,
        "r": interrupt,
        "title": interrupt.summary or interrupt.reason,
        "words": words_for(interrupt),
        "terms": terms,
        "customer_url": record if record.lower().startswith(("http://", "https://")) else "",
        "approval_pips": [n < len(interrupt.approvers) for n in range(terms.approvals)],
        "decisions": list(interrupt.decisions.select_related("by__user")),
        "notes": written,
        "passed_on": passed_on[-1] if passed_on and interrupt.is_open else None,
        "pause": paused_work.pause_ahead(interrupt),
        "grants": [(g, grants.limits(g.interrupt)) for g in grants.active(interrupt.session_id)],
        "others": related.same_customer(interrupt, by=person),
        "earlier_write": interrupt.is_open and related.earlier_write(interrupt, by=person),
        "viewers": [each.name for each in presence.viewers(interrupt.id, by=person)],
    }


def _choices(interrupt: Interrupt, person: Person, *, is_stale: bool) -> dict[str, Any]:
    objections = {each: authority.objection(person, interrupt, each) for each in interrupt.actions}
    allowed = [] if is_stale else [each for each, why in objections.items() if why is None]
    return {
        "is_decidable": True,
        "allowed": allowed,
        "objection": objections.get(authority.consent(interrupt)),
        "may_give_back": giving_back.is_offered(interrupt) and not objections.get(Action.REJECT),
        "may_escalate": interrupt.assignee_id in (None, person.id)
        or person.may(Permission.SUPERVISE),
        "grant_limits": None if grants.offer(interrupt) is None else grants.limits(interrupt),
        "colleagues": assignees(interrupt, person),
        "priorities": PRIORITIES,
        "reasons": reasons_for(interrupt),
    }
