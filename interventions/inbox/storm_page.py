"""Batch review: a storm as one table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Invalid
from agentconsole.runtime.jsontext import JsonObject
from interventions.context.call_context import Check
from interventions.controls import paused_work
from interventions.inbox.filters import whole_number
from interventions.inbox.panel.deciding import comment_in
from interventions.inbox.panel.wording import WORDING, reasons_for
from interventions.inbox.queries import storm_table
from interventions.inbox.queries.inbox import count
from interventions.inbox.queue_page import beside_queue
from interventions.inbox.replies import tally
from interventions.models import Action, Kind
from interventions.requests import batches
from interventions.storms import detection, outliers


@dataclass(frozen=True)
class Cell:
    value: Any
    is_given: bool
    stands_out: str


class Line(NamedTuple):
    row: storm_table.Row
    repeats: str
    cells: list[Cell]
    other_facts: JsonObject
    checks: list[Check]
    has_rare_check: bool


@require_safe
@page(Permission.READ)
def review(request: HttpRequest, person: Person, storm_id: int) -> HttpResponse:
    found = storm_table.review(storm_id, by=person)
    # Whatever needs a closer look comes first.
    rows = sorted(found.rows, key=lambda row: (not row.outliers, not row.objection))
    kinds = {row.interrupt.kind for row in rows}
    facts = _common_facts(rows)
    lines = [_line(row, found.columns, facts) for row in rows]
    subject = found.storm.tool or found.storm.code
    context = {
        "title": f"Storm of {len(rows)}: {subject}" if rows else f"Storm cleared: {subject}",
        "storm": found.storm,
        "review": found,
        "lines": lines,
        "has_other_facts": any(line.other_facts for line in lines),
        "has_checks": any(line.checks for line in lines),
        "facts": facts,
        "varying": found.varying,
        "outliers": sum(bool(row.outliers) for row in rows),
        "can_approve": kinds <= {Kind.APPROVAL, Kind.LOOP_GUARD},
        "words": WORDING[kinds.pop() if len(kinds) == 1 else Kind.APPROVAL],
        "reasons": reasons_for(rows[0].interrupt) if rows else (),
        "pause": paused_work.pause_ahead(rows[0].interrupt) if rows else None,
        "has_customers": any(row.interrupt.customer_id for row in rows),
        "shown": len(rows),
        "waiting": len(rows),
    }
    return beside_queue(request, person, "inbox/storm.html", context)


@require_safe
@page(Permission.READ)
def news(request: HttpRequest, person: Person, storm_id: int) -> HttpResponse:
    """Render the line that says when the storm's table is out of date.

    The table itself never changes while someone reads it.
    """
    storm = storm_table.get_storm(storm_id, by=person)
    waiting = count(detection.members(storm).visible_to(person))
    context = {"storm": storm, "shown": whole_number(request.GET, "shown"), "waiting": waiting}
    return render(request, "inbox/storm_news.html", context)


@require_POST
@page(Permission.DECIDE)
def decide(request: HttpRequest, person: Person) -> HttpResponse:
    """Decide the ticked rows. Each names a request and the revision that was shown."""
    try:
        ticked = (each.split(":") for each in request.POST.getlist("row"))
        rows = [(interrupt_id, int(revision)) for interrupt_id, revision in ticked]
    except ValueError:
        raise Invalid.field("row", "Reload the table, and tick its rows again.") from None
    action = request.POST.get("action", "")
    versions = {str(each): request.POST.get(f"facts:{each}") for each, _ in rows}
    results = batches.decide_many(
        rows, action, by=person, comment=comment_in(request), facts_versions=versions
    )
    return tally(
        results, "Rejected" if action == Action.REJECT else "Approved", by=person, event="decided"
    )


def _common_facts(rows: list[storm_table.Row]) -> list[str]:
    """Return the names of the facts that every row has. Each gets a column."""
    facts = [row.interrupt.shown_facts for row in rows]
    return [name for name in next(iter(facts), ()) if all(name in each for each in facts)]


def _line(row: storm_table.Row, columns: list[str], common_facts: list[str]) -> Line:
    args, facts = row.interrupt.shown_args or {}, dict(row.interrupt.shown_facts)
    cells = [Cell(args.get(each), each in args, row.outliers.get(each, "")) for each in columns]
    cells += [Cell(facts.pop(each), True, "") for each in common_facts]
    repeats, checks = row.outliers.get(outliers.CUSTOMER, ""), row.interrupt.context.checks
    return Line(row, repeats, cells, facts, checks, outliers.CHECKS in row.outliers)
