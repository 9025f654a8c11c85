"""Asks for opinions on requests and on drawn calls, and puts an objection on the list to check."""

from collections.abc import Sequence

from django.db.models import Q

from interventions.context.call_context import SECOND_OPINION, Check
from interventions.events import InterruptPartlyApproved
from interventions.models import Interrupt, Kind
from interventions.quality.second_opinion import asking, costs, job
from interventions.quality.second_opinion.models import OBJECTIONS, Opinion, Verdict, digest_of
from sessions.log.append import Log
from sessions.log.events import CallFinished, CallStarted, Event, InterruptOpened, InterruptResolved
from sessions.models import CallRecord

_LEADS: dict[str, str] = {
    Verdict.MODIFY: "A second opinion would modify this:",
    Verdict.REJECT: "A second opinion would reject this:",
    Verdict.UNSURE: "A second opinion is unsure:",
}


def listen(log: Log, events: Sequence[Event]) -> None:
    if asking.agent_with_opinion(log.session.agent) is None:
        return
    for event in events:
        match payload := event.payload:
            case InterruptOpened(kind="approval") | InterruptPartlyApproved(revised=True):
                _ask_about(log, Interrupt.objects.get(id=payload.interrupt_id))
            case InterruptResolved():
                _note_decided(log, Q(interrupt_id=payload.interrupt_id))
            case CallStarted(effect="write" | "idempotent"):
                _note_decided(log, Q(call_id=payload.call_id))
                _ask_if_drawn(log, payload.call_id, event.seq)
            case CallStarted() | CallFinished():
                _note_decided(log, Q(call_id=payload.call_id))


def checks_on(interrupt: Interrupt) -> list[Check]:
    """Return the objection to a request, or the doubt that kept a rule from allowing its call."""
    session = interrupt.session
    if interrupt.kind != Kind.APPROVAL or asking.agent_with_opinion(session.agent) is None:
        return []
    about = Opinion.objects.about(session, interrupt.call_id, interrupt.tool, interrupt.args)
    is_doubt = Q(verdict=Verdict.UNSURE, has_failed=False, wait_until__isnull=False)
    return [_as_check(e) for e in about.filter(Q(verdict__in=OBJECTIONS) | is_doubt)]


def _as_check(opinion: Opinion) -> Check:
    unsaid = [each for each in opinion.quotes if each.casefold() not in opinion.reason.casefold()]
    return Check(
        code=SECOND_OPINION,
        lead=_LEADS[opinion.verdict],
        detail=" ".join([opinion.reason, *(f"“{each}”" for each in unsaid)]),
        seq=opinion.given_seq,
        by=opinion.model,
        change=opinion.change,
    )


def _ask_about(log: Log, interrupt: Interrupt) -> None:
    of_the_call = Opinion.objects.filter(session=log.session, call_id=interrupt.call_id)
    of_the_call.update(interrupt=interrupt, is_decided=False)  # it may be asked about again
    if not of_the_call.filter(digest=digest_of(interrupt.tool, interrupt.args)).exists():
        job.enqueue(log, interrupt, interrupt=interrupt)


def _ask_if_drawn(log: Log, call_id: str, started_seq: int) -> None:
    """Ask about a call that was drawn for a spot check, to measure the opinion against that."""
    calls = CallRecord.objects.filter(session=log.session, call_id=call_id)
    call = calls.filter(spot_check__started_seq=started_seq).first()
    if call and not Opinion.objects.about(log.session, call_id, call.tool, call.args).exists():
        job.enqueue(log, call, through=started_seq - 1, is_decided=True)


def _note_decided(log: Log, which: Q) -> None:
    if Opinion.objects.filter(which, session=log.session, is_decided=False).update(is_decided=True):
        costs.count_later(log)
