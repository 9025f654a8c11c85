"""Keeps each request's context: the records that its call names, and its list to check."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace

from agentconsole.accounts.models import Person
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from interventions import announcements
from interventions.context import building, ids, loading
from interventions.context.call_context import TOOL_WARNING, CallContext, Check
from interventions.models import Interrupt, Kind
from interventions.policy import store
from sessions.log.append import Log
from sessions.models import Mode, Session
from sessions.ports import Proposal

_SHORTEST_UNIQUE_ID = 5
_MAX_OTHERS = 3
_EXPLAINED = (Kind.APPROVAL, Kind.UNKNOWN_OUTCOME)

# The layers above add to a request's list to check through these.
check_sources: list[Callable[[Interrupt], list[Check]]] = []


def columns(log: Log, interrupt: Interrupt) -> JsonObject:
    """Work out a request's context from the log, and return the columns that hold it."""
    if interrupt.kind == Kind.QUESTION:
        context = _with_warnings(interrupt, CallContext())
        return {"stored_context": context.stored(), "check_count": len(context.checks)}
    if interrupt.kind not in _EXPLAINED:
        return {}
    log.flush()
    context = from_the_log(interrupt)
    return {
        "stored_context": context.stored(),
        "check_count": len(context.checks),
        "target": _target(interrupt),
    }


def records_for(session: Session, proposal: Proposal, through: int | None = None) -> JsonObject:
    """Read the `records` of a condition from the log, for a call that has no request."""
    call = Interrupt(
        session=session, tool=proposal.tool, args=proposal.args, secret=list(proposal.secret)
    )
    return _build(call, through).for_conditions(call.shown_args or {})


def from_hooks(proposal: Proposal) -> JsonObject:
    """Return the part of a context that the tool's author gives, to which `columns` adds."""
    warnings = [Check(code=TOOL_WARNING, lead=each, by=proposal.tool) for each in proposal.warnings]
    return CallContext(checks=warnings, labels=dict(proposal.labels)).stored()


def refresh(log: Log) -> None:
    """Bring a session's open requests up to date, after another of its calls has finished."""
    for interrupt in Interrupt.objects.open().filter(session=log.session, kind__in=_EXPLAINED):
        interrupt.session = log.session
        fresh = columns(log, interrupt)
        if fresh["stored_context"] != interrupt.stored_context:
            interrupt.change(**fresh)
            announcements.request_changed(interrupt)


def context_of(interrupt: Interrupt) -> CallContext:
    """Return a request's context, and build it from the log if none is stored.

    A request from release 0.1.0, or a call that a rule allowed, has none stored.
    """
    if interrupt.stored_context is None and interrupt.kind in _EXPLAINED:
        return _build(interrupt, None if interrupt.is_open else interrupt.opened_seq)
    return interrupt.context


def from_the_log(interrupt: Interrupt, through: int | None = None) -> CallContext:
    """Work out a request's context as it stands, or as it stood at an event. It is not stored."""
    context = _with_warnings(interrupt, _build(interrupt, through))
    added = [check for source in check_sources for check in source(interrupt)]
    known = [each for each in added if through is None or (each.seq or 0) <= through]
    return context.model_copy(update={"checks": [*known, *context.checks]})


def is_objected_to(interrupt: Interrupt) -> bool:
    """Return True if a second opinion objects, even if it did so after the request had closed."""
    latest = (check for source in check_sources for check in source(interrupt))
    return bool(interrupt.context.second_opinion) or any(each.is_second_opinion for each in latest)


def other_open_requests(interrupts: Iterable[Interrupt], by: Person) -> dict[object, list[Check]]:
    """Return, by request, a check for each other open request about the same record. One query."""
    asking = [each for each in interrupts if each.is_open and each.target]
    if not asking:
        return {}
    waiting = Interrupt.objects.visible_to(by).open().exclude(target="")
    rows = waiting.filter(target__in={each.target for each in asking}).order_by("opened_at")
    others = list(rows.values_list("id", "target", "summary")[: 10 * len(asking) + _MAX_OTHERS])
    return {each.id: _about_others(each, others) for each in asking}


def checks_of(interrupt: Interrupt, context: CallContext, by: Person) -> list[Check]:
    return [*context.checks, *other_open_requests([interrupt], by).get(interrupt.id, ())]


def _about_others(interrupt: Interrupt, others: Sequence[tuple[object, str, str]]) -> list[Check]:
    lead = "Another open request is about the same record:"
    return [
        Check(code="same_record_open", lead=lead, detail=summary[:200], request=str(other))
        for other, target, summary in others
        if target == interrupt.target and other != interrupt.id
    ][:_MAX_OTHERS]


def _with_warnings(interrupt: Interrupt, context: CallContext) -> CallContext:
    """Put what the warn rules say at the top of the list to check."""
    args = interrupt.shown_args or {}
    case = replace(interrupt.case, load_records=lambda: context.for_conditions(args))
    warnings = [
        Check(code=each.rule.name, lead=each.warning, by=each.rule.name)
        for each in store.current().warnings(case)
    ]
    return context.model_copy(update={"checks": [*warnings, *context.checks]})


def _build(interrupt: Interrupt, through: int | None = None) -> CallContext:
    session, args = interrupt.session, interrupt.shown_args or {}
    transcript = loading.transcript(session, args, through)
    transcript.secret_values += interrupt.secret_args.values()
    has_results = any(each.outcome for each in transcript.calls.values() if not each.is_write)
    known = [session.metadata, session.customer and asdict(session.customer), interrupt.facts]
    subject = building.Subject(
        call_id=interrupt.call_id,
        tool=interrupt.tool,
        args=args,
        secret_args=interrupt.secret_args,
        customer_id=session.customer_id,
        known=jsontext.dumps(known),
        checks_ids=has_results if interrupt.is_outside else not interrupt.ref,
        has_messages=session.mode != Mode.GATEWAY,
    )
    built, given = building.build(transcript, subject), interrupt.context
    checks = [*given.hook_checks, *built.checks]
    return built.model_copy(update={"labels": given.labels, "checks": checks})


def _target(interrupt: Interrupt) -> str:
    """Name the record that a write changes, in a way that is the same in every session."""
    named = ids.target(interrupt.tool, interrupt.shown_args or {}, interrupt.customer_id)
    if named is None or interrupt.effect == "read":
        return ""
    # A short id such as 42 names different things in different tables.
    is_unique = len(named.value) >= _SHORTEST_UNIQUE_ID and not named.is_number
    return jsontext.digest(named.value if is_unique else [interrupt.agent, named.key, named.value])
