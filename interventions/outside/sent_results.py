"""Picks the sent results that are new to the log, and appends them."""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models.functions import Coalesce

from agentconsole.runtime import jsontext
from agentconsole.runtime.embedded_json import parse
from interventions.context import comparison
from interventions.outside.messages import UNNAMED, Entry, Said, SentResult
from interventions.outside.models import OutsideCall
from interventions.outside.secret_values import SecretValues
from sessions.calls import lifecycle
from sessions.calls.results import Result
from sessions.log.append import Log
from sessions.log.events import AgentReplied, ProposedCall

_MAX_GUARDED = 100


@dataclass(frozen=True)
class NewResult:
    sent: SentResult
    precedes: str | None  # a guarded call that came after it, though the log has that call first


def unseen(history: Sequence[Entry], logged: Sequence[str], known_messages: int) -> set[int]:
    """Return the places of the results that were not sent before.

    A tool may give one result twice, so each logged digest accounts for one sent result. Where the
    history goes on from logged messages to new ones, a result after those is new in any case.
    """
    said = [at for at, each in enumerate(history) if isinstance(each, Said)]
    results = {at: each for at, each in enumerate(history) if isinstance(each, SentResult)}
    # A program may also list all of its results after the messages, in no order of time.
    goes_on = 0 < known_messages < len(said) and any(at < said[-1] for at in results)
    first_new = said[known_messages] if goes_on else len(history)
    left, found = Counter(logged), set()
    for at, result in results.items():
        left[result.digest] -= 1
        if left[result.digest] < 0 or at > first_new:
            found.add(at)
    return found


def unguarded(
    session_id: UUID, history: Sequence[Entry], places: set[int], secrets: SecretValues
) -> dict[int, NewResult]:
    """Leave out the results of guarded calls, of which the log has its own record."""
    if not places:
        return {}
    calls = OutsideCall.objects.filter(session_id=session_id).select_related(
        "first", "latest", "verdict__session"
    )
    newest = Coalesce("first__opened_at", "verdict__created_at").desc()
    guarded = list(calls.order_by(newest)[:_MAX_GUARDED])
    found, precedes = {}, None
    for at in reversed(range(min(places), len(history))):
        if isinstance(result := history[at], SentResult):
            if call := _call_behind(result, guarded, secrets):
                precedes = call.id
            elif at in places:
                found[at] = NewResult(result, precedes)
    return found


def append(log: Log, new: NewResult, reply: str, secrets: SecretValues) -> None:
    """Append the call and its result. `reply` is what the agent said as it made the call."""
    sent = new.sent
    arguments = jsontext.dumps_exactly(secrets.mask(sent.args or {}))
    call = ProposedCall(id=f"sent-{uuid.uuid4().hex}", tool=sent.tool, arguments=arguments)
    log.append(AgentReplied(text=reply, calls=(call,)))
    result = Result("error" if sent.is_error else "ok", secrets.mask_result(sent.text))
    lifecycle.record_sent_result(log, call, result, precedes=new.precedes)


def _call_behind(
    result: SentResult, guarded: Sequence[OutsideCall], secrets: SecretValues
) -> OutsideCall | None:
    """Find the guarded call that gave a result. A program may guard only some calls of a tool."""
    named = [each for each in guarded if result.tool in (UNNAMED, each.tool)]
    if not named:
        return None
    text = secrets.mask_result(result.text)
    alike = [each for each in named if _has_result(each, text)]
    if result.tool == UNNAMED:
        return next(iter(alike), None)
    same_call = [each for each in named if _has_arguments(each, result)]
    # A validator may have changed the arguments, but a bare "Done." proves nothing.
    by_result = alike if result.args is None or parse(text) else []
    return next(iter([e for e in same_call if e in alike] or same_call or by_result), None)


def _has_result(call: OutsideCall, text: str) -> bool:
    told = (call.outcome or {}).get("text", "")
    return bool(told) and (told == text or parse(told) == parse(text) != [])


def _has_arguments(call: OutsideCall, result: SentResult) -> bool:
    first = call.beginning
    sent = {name: v for name, v in (result.args or {}).items() if name not in first.secret}
    return any(
        all(comparison.is_same(args[name], sent[name]) for name in args.keys() & sent.keys())
        for args in (first.proposed_args, (call.latest or first).args)
    )
