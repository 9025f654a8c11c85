"""The calls and questions of a period, as the policy saw them, and what people said to each."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from uuid import UUID

from django.db.models import QuerySet

from agentconsole.accounts.visibility import Visibility
from agentconsole.audit.models import Details
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.errors import InvalidArguments
from agentconsole.sdk.tools import AnyTool
from interventions import request_context
from interventions.insights.figures.turns import NOT_COPIED
from interventions.insights.scope import Scope
from interventions.models import Interrupt, Kind
from interventions.policy import catalog
from interventions.policy.cases import Case
from interventions.policy.rules import Rule
from sessions import registry
from sessions.log import events
from sessions.models import EventRow, Mode, Session, visible_sessions
from sessions.ports import Proposal

MAX_OF_A_KIND = 10_000

_BY_RULE = ("call.allowed", "call.denied", "question.answered", "question.denied")
_MAX_SESSIONS = 2000

Tools = dict[tuple[str, str], AnyTool]  # by agent and name


@dataclass(frozen=True)
class PastCall:
    at: datetime
    session: Session
    call_id: str
    case: Case
    request: Interrupt | None = None  # if a person was asked
    was_denied: bool = False  # by a rule


def past_calls(
    scope: Scope, rules: Sequence[Rule], visibility: Visibility
) -> tuple[list[PastCall], bool]:
    """Return the period's calls, oldest first, and whether older ones were left out.

    A read counts only if some rule applies to its tool.
    """
    tools = {
        (agent, tool.name): tool
        for agent in registry.agents()
        for tool in reversed(catalog.tools_of(agent))
    }
    ruled_reads = {
        (agent, name): tool
        for (agent, name), tool in tools.items()
        if tool.effect == "read" and scope.agent in ("", agent)
        if any(rule.covers(agent, name, "read") for rule in rules)
    }
    kinds = [
        list(_reads(scope, ruled_reads, visibility)),
        list(_settled(scope, tools, visibility)),
        list(_asked(scope, visibility)),
    ]
    # A call that is in several of these lists counts once, as the last list has it.
    calls = {(call.session.id, call.call_id): call for kind in kinds for call in reversed(kind)}
    truncated = any(len(kind) >= MAX_OF_A_KIND for kind in kinds)
    return sorted(calls.values(), key=lambda call: call.at), truncated


def as_proposed(requests: QuerySet[Interrupt], most: int) -> list[tuple[Interrupt, Case]]:
    """Return each request with its case as first proposed.

    A modification replaces a request's facts, so the first ones come from the audit log.
    """
    unused = ("evidence", "search_text", "stored_terms", "session__checkpoint")
    rows = list(requests.select_related("session").defer(*unused)[:most])
    revised = {row.session_id for row in rows if row.revision > 1}
    opened = Details.objects.filter(entry__action="interrupt.opened", entry__session_id__in=revised)
    facts = {d.get("interrupt_id"): d.get("facts") for d in opened.values_list("data", flat=True)}
    return [
        (row, replace(row.case, at=row.opened_at))
        if row.kind == Kind.QUESTION
        else (
            row,
            replace(
                row.case,
                at=row.opened_at,
                load_records=partial(_proposed_records, row),
                args=row.proposed_args or {},
                facts=facts.get(str(row.id), row.facts) or {},
                facts_stale=False,
            ),
        )
        for row in rows
    ]


def stored_records(request: Interrupt) -> JsonObject:
    """Return the records that are stored with a request, for the arguments that nobody changed."""
    proposed, final = request.shown_proposed_args or {}, request.shown_args or {}
    kept = {
        name: value for name, value in proposed.items() if jsontext.same(final.get(name), value)
    }
    return request.context.for_conditions(kept)


def _proposed_records(request: Interrupt) -> JsonObject:
    if request.stored_context is not None and request.revision == 1:
        return stored_records(request)
    args = request.shown_proposed_args or {}
    return _records_then(request.session, request.tool, args, request.opened_seq)


def _records_then(session: Session, tool: str, args: JsonObject, seq: int | None) -> JsonObject:
    call = Proposal(call_id="", tool=tool, effect="write", args=args, schema={}, summary="")
    return request_context.records_for(session, call, seq)


def _asked(scope: Scope, visibility: Visibility) -> Iterator[PastCall]:
    visible = Interrupt.objects.filter(visible_sessions(visibility, "session__"))
    rows = visible.filter(opened_at__range=scope.span).order_by("-opened_at")
    rows = rows.filter(agent=scope.agent) if scope.agent else rows
    judged = rows.exclude(kind__in=[Kind.UNKNOWN_OUTCOME, Kind.LOOP_GUARD]).exclude(
        kind=Kind.HAND_OVER, tool="", rule=""
    )
    for row, case in as_proposed(judged, MAX_OF_A_KIND):
        if not row.tool:  # a rule may have turned the question into a hand-over
            args = {"reason": row.summary, "default": row.default}
            case = replace(case, question=row.code, args=args)
        yield PastCall(row.opened_at, row.session, row.call_id, case, row)


def _settled(scope: Scope, tools: Tools, visibility: Visibility) -> Iterator[PastCall]:
    rows = Details.objects.filter(entry__action__in=_BY_RULE, entry__at__range=scope.span)
    rows = rows.filter(entry__agent=scope.agent) if scope.agent else rows
    visible = Session.objects.filter(visible_sessions(visibility))
    if not visibility.is_everything:  # otherwise other people's calls would use up the limit
        rows = rows.filter(entry__session_id__in=visible.values("id"))
    found = list(rows.select_related("entry").order_by("-entry_id")[:MAX_OF_A_KIND])
    sessions = visible.defer("checkpoint").in_bulk({each.entry.session_id for each in found})
    for details in found:
        entry, data = details.entry, details.data
        if not (session := sessions.get(entry.session_id)):
            continue
        case = _around(session, tools.get((entry.agent, entry.tool)), entry.at)
        if entry.tool:
            args, facts = data.get("proposed_args", {}), data.get("facts", {})
            records = partial(_records_then, session, entry.tool, args, data.get("seq"))
            case = replace(case, tool=entry.tool, args=args, facts=facts, load_records=records)
        else:
            args = {"reason": details.subject, "default": None}
            case = replace(case, question=data.get("code", ""), args=args)
        call_id = data.get("call_id") or f"entry {entry.seq}"
        yield PastCall(entry.at, session, call_id, case, was_denied=entry.action.endswith("denied"))


def _reads(scope: Scope, tools: Tools, visibility: Visibility) -> Iterator[PastCall]:
    """Yield the calls of these read tools. The log has their arguments but not their facts."""
    if not tools:
        return
    active = Session.objects.filter(
        visible_sessions(visibility),
        mode__in=(Mode.LIVE, Mode.GATEWAY),
        agent__in={agent for agent, _ in tools},
        updated_at__gte=scope.span[0],
    )
    newest = active.defer("checkpoint").order_by("-created_at")[:_MAX_SESSIONS]
    sessions = {session.id: session for session in newest}
    for row, call_id, name, proposed in _proposals(scope, sessions):
        session = sessions[row.session_id]
        if tool := tools.get((session.agent, name)):
            with suppress(InvalidArguments, ValueError):  # such a call never reached the policy
                args = tool.arguments.settle(jsontext.loads_exactly(proposed or "{}"))
                records = partial(_records_then, session, name, args, row.seq)
                case = replace(_around(session, tool, row.at), args=args, load_records=records)
                yield PastCall(row.at, session, call_id, case)


def _proposals(
    scope: Scope, sessions: Collection[UUID]
) -> Iterator[tuple[EventRow, str, str, str]]:
    types = [events.AgentReplied.type, events.CallRequested.type]
    rows = EventRow.objects.filter(
        NOT_COPIED, session_id__in=list(sessions), type__in=types, at__range=scope.span
    )
    for row in rows.order_by("-at")[: 2 * MAX_OF_A_KIND]:
        match row.event.payload:
            case events.AgentReplied(calls=calls):
                yield from ((row, c.id, c.tool, c.arguments) for c in calls)
            case events.CallRequested(kind="tool") as call:
                yield row, call.call_id, call.name, jsontext.dumps(call.args)


def _around(session: Session, tool: AnyTool | None, at: datetime) -> Case:
    case = Case(
        at=at,
        agent=session.agent,
        metadata=session.metadata,
        customer=session.customer,
        outside=session.mode == Mode.OUTSIDE,
    )
    if tool is None:
        return case
    effect = "write" if case.outside else tool.effect
    return replace(case, tool=tool.name, effect=effect, schema=tool.arguments.schema)
