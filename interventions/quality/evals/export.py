"""Makes a case of each call that a person decided or spot-checked."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Exists, OuterRef, Q
from django.template.defaultfilters import pluralize

from agentconsole.accounts.teams.names import known_agents
from agentconsole.audit import chain
from agentconsole.core.display.spelling import nearest
from agentconsole.core.problems import NotFound
from agentconsole.runtime import jsontext, masking
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Customer
from interventions.models import Interrupt, Kind, Status
from interventions.quality.evals.cases import Call, Case
from interventions.quality.evals.recording import Recording
from interventions.quality.models import SpotCheck, Verdict
from interventions.quality.second_opinion import briefing
from interventions.quality.second_opinion.models import Opinion
from interventions.quality.spot_checks import as_it_stood
from sessions.log.events import Event, InterruptOpened
from sessions.log.reading import read_events
from sessions.log.session_secrets import SessionSecrets
from sessions.models import Session

_DECIDED = Q(
    kind=Kind.APPROVAL, status__in=(Status.APPROVED, Status.REJECTED), decided_by__isnull=False
)


@dataclass(frozen=True)
class _Judgement:
    """The last word on one call. The arguments are not masked."""

    request: Interrupt  # the first about the call, or a stand-in if nobody was asked
    expected: JsonObject | None
    source: str
    comment: str


def find_sessions(*, agent: str = "", since: datetime | None = None) -> list[UUID]:
    """Return the sessions that have cases, oldest first. An agent includes its sub-agents."""
    decided = Interrupt.objects.filter(_DECIDED, session=OuterRef("pk"))
    checked = SpotCheck.objects.checked().filter(call__session=OuterRef("pk"))
    sessions = Session.objects.without_rehearsals().filter(Exists(decided) | Exists(checked))
    if agent:
        if agent not in (known := known_agents()):
            hint = nearest(agent, known, "agents")
            raise NotFound(f"There is no agent named {agent[:100]!r}. {hint}")
        sessions = sessions.filter(Q(agent=agent) | Q(root_agent=agent))
    if since:
        sessions = sessions.filter(created_at__gte=since)
    return list(sessions.order_by("created_at", "id").values_list("id", flat=True))


def record_export(count: int, *, agent: str, since: datetime | None) -> None:
    """Audit an export of `count` sessions. Call it before the first case is written."""
    chain.record(
        "eval.exported",
        by=chain.COMMAND_LINE,
        subject="Decided and checked calls, with their conversations",
        agent=agent,
        details={
            "summary": f"From {count:,} session{pluralize(count)}",
            "since": since and since.isoformat(),
        },
    )


def cases_of(session_id: UUID) -> list[Case]:
    """Return a session's cases in order, or none if it is erased before they have been read."""
    session = Session.objects.filter(id=session_id).defer("checkpoint")
    cases = []
    try:
        cases = list(_cases(session.get()))
    except ObjectDoesNotExist:
        if session.exists():
            raise
    # An erasure halfway through could have hidden the secrets from the masking.
    return cases if session.exists() else []


def _cases(session: Session) -> Iterator[Case]:
    log = read_events(session.id)
    secrets = SessionSecrets.of(session)  # after the log, so that it covers all of that
    recording = Recording(session, log, secrets)
    customer = session.customer and Customer(**secrets.mask(asdict(session.customer)))
    for judged in sorted(_judgements(session), key=lambda each: each.request.opened_seq):
        request, call_id = judged.request, judged.request.call_id
        shown = _as_proposed(request, log)
        expected = None
        if judged.expected is not None:
            args = masking.mask_arguments(judged.expected, request.secret)
            expected = Call(tool=request.tool, args=secrets.mask(args))
        opinions = Opinion.objects.about(session, call_id, request.tool, request.proposed_args)
        by_model = recording.has_model_call(call_id)
        yield Case(
            agent=session.agent,
            proposed=Call(tool=request.tool, args=secrets.mask(shown.args)),
            expected=expected,
            source=judged.source,
            comment=secrets.mask(judged.comment),
            session=str(session.id),
            call_id=call_id,
            customer=customer,
            metadata=secrets.mask(session.metadata),
            conversation=recording.conversation_before(call_id) if by_model else None,
            recording=list(recording.other_results(call_id)) if by_model else [],
            briefing=briefing.load(session, call_id, shown, request.opened_seq, secrets),
            second_opinion=opinions.disclosable().values_list("verdict", flat=True).first(),
        )


def _judgements(session: Session) -> Iterator[_Judgement]:
    """A spot check overrules a decision, and a later decision an earlier one."""
    first: dict[str, Interrupt] = {}
    latest: dict[str, _Judgement] = {}
    for request in session.interrupts.filter(kind=Kind.APPROVAL).order_by("opened_seq"):
        first.setdefault(request.call_id, request)
    for request in session.interrupts.filter(_DECIDED).order_by("opened_seq"):
        original = first[request.call_id]
        expected = request.args if request.status == Status.APPROVED else None
        is_unchanged = jsontext.same(expected, original.proposed_args)
        # The agent is not at fault if the customer changed their mind while the call waited.
        if is_unchanged or not request.unread_message:
            source = "approved" if is_unchanged else "rejected" if expected is None else "modified"
            latest[request.call_id] = _Judgement(original, expected, source, request.comment)
    for check in SpotCheck.objects.checked().filter(call__session=session).select_related("call"):
        original = first.get(check.call.call_id) or as_it_stood.request_for(check)
        expected = check.call.args if check.verdict == Verdict.RIGHT else None
        latest[original.call_id] = _Judgement(original, expected, "spot_check", check.comment)
    yield from latest.values()


def _as_proposed(request: Interrupt, log: list[Event]) -> briefing.Call:
    """Describe a call before any modification, whose summary and facts would give the answer."""
    call = briefing.Call.of(request)
    if not request.modified:
        return call
    opened = next((e.payload for e in log if e.seq == request.opened_seq), None)
    summary = opened.summary if isinstance(opened, InterruptOpened) else ""
    original = {"args": request.shown_proposed_args, "summary": summary}
    return call.model_copy(update=original | {"facts": {}, "preview": ""})
