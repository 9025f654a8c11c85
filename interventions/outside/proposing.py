"""Takes in an outside agent's call, and puts it to the same gate as our own agents' calls."""

import uuid
from dataclasses import replace

from django.conf import settings
from django.db import IntegrityError, transaction

from agentconsole.accounts.access import require, require_agent
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.display.text import shortened
from agentconsole.core.problems import Conflict, Invalid
from agentconsole.runtime import jsontext, masking
from agentconsole.runtime.plain_json import as_text
from agentconsole.runtime.schema_walker import Schema
from agentconsole.sdk.tools import plain_headline
from interventions.models import Interrupt
from interventions.outside import conversations, screening
from interventions.outside.locked_call import LockedCall, locked_state
from interventions.outside.messages import SentResult
from interventions.outside.models import OutsideCall
from interventions.outside.schemas import MAX_MESSAGES, CallIn
from interventions.outside.secret_values import SecretValues
from interventions.requests import opening
from sessions import files, ports
from sessions.calls import records
from sessions.log.append import Log
from sessions.log.events import ProposedCall
from sessions.ports import Asked, Denied, Proposal

MAX_ARGS_CHARS = 1_000_000
MAX_RESULT_CHARS = 8_000_000  # the most that is searched for one call's records
MAX_CONTEXT_CHARS = 100_000
MAX_SUMMARY_CHARS = 250_000  # only its start is shown, but a template may quote a long argument

_HEADLINE_CHARS = 500
_TAKEN = "This key was sent before with {}. Give each call a key of its own."


def propose(sent: CallIn, *, by: Person) -> tuple[OutsideCall, bool]:
    """Record and judge a call. Return it, and whether it is new."""
    require(by, Permission.START_SESSIONS)
    require_agent(by, sent.agent)
    proposal = _screened(sent)
    key = jsontext.digest(sent.key)
    try:
        with (
            transaction.atomic(),
            locked_state(conversations.session_for(sent, by)) as (log, state),
        ):
            if earlier := OutsideCall.objects.filter(service=by, key=key).first():
                _require_same(earlier, log, proposal)
                return earlier, False
            proposed = ProposedCall(
                id=proposal.call_id,
                tool=sent.tool,
                arguments=jsontext.dumps(sent.args),
                secret=proposal.secret,
            )
            secrets = SecretValues.of(log.session.id, sent.args, sent.secret)
            if conversations.record(log, sent, proposed, by, secrets) and state.awaits_approval:
                ports.gate().refresh(log)
            call = OutsideCall(
                id=proposed.id, session=log.session, service=by, key=key, timeout=sent.timeout
            )
            _judge(LockedCall(log, state, call), _with_evidence(log, proposal, sent, secrets))
            return call, True
    except IntegrityError:  # only another session can race, since this one is locked
        raise Conflict(_TAKEN.format("another conversation")) from None


def _with_evidence(log: Log, proposal: Proposal, sent: CallIn, secrets: SecretValues) -> Proposal:
    evidence = files.store_evidence(log.session.id, [e.value(secrets) for e in sent.evidence])
    return replace(proposal, preview=secrets.mask(as_text(sent.preview)), evidence=evidence)


def _judge(call: LockedCall, proposal: Proposal) -> None:
    log, row = call.log, call.row
    verdict = ports.gate().review(log, proposal, None)
    if isinstance(verdict, Asked):
        row.first = row.latest = Interrupt.objects.get(id=verdict.interrupt_id)
    else:
        row.verdict = records.note_verdict(log, proposal, verdict)
        row.verdict.search_text = opening.search_text(row.beginning)
        row.verdict.save(update_fields=["search_text"])
        row.preview, row.evidence = proposal.preview, [e.model_dump() for e in proposal.evidence]
    row.save(force_insert=True)
    if isinstance(verdict, Denied):
        call.deny(verdict)


def _screened(sent: CallIn) -> Proposal:
    schema = sent.args_schema or {"type": "object"}
    screening.refuse_larger("args", sent.args, MAX_ARGS_CHARS)
    for field, context in (("facts", sent.facts), ("metadata", sent.metadata)):
        screening.refuse_larger(field, context, MAX_CONTEXT_CHARS)
        screening.refuse_out_of_range(field, context)
    for position, message in enumerate(sent.messages):
        most = settings.CONFIG.limits.message_chars
        if message.role in ("user", "assistant"):
            screening.refuse_larger(f"messages.{position}", message.text, most)
    _screen_results([each for each in sent.history if isinstance(each, SentResult)])
    screening.refuse_larger("summary", sent.summary, MAX_SUMMARY_CHARS)
    screening.refuse_larger("preview", sent.preview, MAX_CONTEXT_CHARS)
    written = [each.model_dump(exclude={"file"}) for each in sent.evidence]
    screening.refuse_larger("evidence", written, MAX_ARGS_CHARS)
    screening.screen(sent.args, schema)
    names = dict.fromkeys([*Schema.of(schema).names, *sent.args])
    for field, listed in (("secret", sent.secret), ("locked", sent.locked)):
        if unknown := [name for name in listed if name not in names]:
            raise Invalid.field(field, f"{unknown[0][:100]!r} is not one of the arguments")
    summary = masking.mask_in_text(sent.summary or "", sent.args, sent.secret).strip()
    return Proposal(
        call_id=f"call-{uuid.uuid4().hex}",
        tool=sent.tool,
        effect="write",
        args=sent.args,
        schema=schema,
        summary=shortened(summary, _HEADLINE_CHARS) or plain_headline(sent.tool),
        facts=sent.facts,
        locked=tuple(dict.fromkeys([*sent.locked, *sent.secret]) if sent.modifiable else names),
        secret=tuple(sent.secret),
        modifiable=sent.modifiable,
    )


def _screen_results(results: list[SentResult]) -> None:
    if len(results) > MAX_MESSAGES:
        raise Invalid.field("messages", f"Send at most the latest {MAX_MESSAGES:,} results")
    for each in results:
        screening.refuse_larger(
            f"messages.{each.position}", [each.args, each.text], MAX_RESULT_CHARS
        )


def _require_same(earlier: OutsideCall, log: Log, proposal: Proposal) -> None:
    first = earlier.beginning
    if first.tool != proposal.tool:
        raise Conflict(_TAKEN.format("another tool"))
    if earlier.session_id != log.session.id:
        raise Conflict(_TAKEN.format("another agent or conversation"))
    # Compare digests, since Python treats True and 1 as equal.
    old, new = (
        {name: jsontext.digest(value) for name, value in args.items()}
        for args in (first.proposed_args, proposal.args)
    )
    if differing := [name for name in old | new if old.get(name) != new.get(name)]:
        detail = _TAKEN.format("other arguments")
        raise Conflict(detail, interrupt_id=str(first.id), differing=differing)
