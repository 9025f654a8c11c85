"""Turns a reviewer's edited arguments into a new revision of their request."""

from dataclasses import replace
from typing import Any

from agentconsole.core.problems import Conflict, Invalid
from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject, same
from agentconsole.runtime.schema_walker import Schema
from agentconsole.sdk.arguments import Arguments
from agentconsole.sdk.errors import FieldError, InvalidArguments, SetupError, ToolError
from agentconsole.sdk.schema_defaults import with_defaults
from agentconsole.sdk.schemas import SchemaArguments
from agentconsole.sdk.tools import AnyTool, defined_tool
from interventions import request_context
from interventions.controls import call_cases, snapshot
from interventions.models import PRIORITIES, Interrupt
from interventions.policy.cases import PROPOSE_AGAIN
from interventions.policy.numbers import as_number
from interventions.policy.terms import Terms
from interventions.policy.verdicts import Ask, Deny, HandOver, Verdict
from interventions.requests import headlines, opening
from sessions.calls import proposals
from sessions.log.append import Log
from sessions.ports import Proposal


def propose(interrupt: Interrupt, args: Any) -> Proposal:
    """Validate the edited arguments, run the tool's check, and return the new proposal.

    The check is user code, so the caller must hold no lock.
    """
    if not isinstance(args, dict):
        raise Invalid.field("args", "Send the complete new arguments, as a JSON object.")
    try:
        if interrupt.is_outside or _is_local_tool(interrupt):
            return _unchecked_proposal(
                interrupt, _settle(interrupt, SchemaArguments(interrupt.schema), args)
            )
        tool = _same_tool(interrupt)
        sent = proposals.sent_for(interrupt.session, interrupt.call_id)
        settled = _settle(interrupt, tool.arguments, args, sent)
        return proposals.propose(
            interrupt.session, tool, interrupt.call_id, settled, sent=sent, ref=interrupt.ref
        )
    except InvalidArguments as invalid:
        raise within("args", invalid) from None
    except ToolError as refusal:
        raise Invalid.field("args", str(refusal)) from None


def revise(log: Log, interrupt: Interrupt, proposal: Proposal) -> None:
    """Store the proposal as the request's next revision.

    The policy judges the new arguments, and approvals of the old ones no longer count.
    """
    policy = snapshot.of(log).policy
    verdict = policy.judge(call_cases.of(log, proposal), allows_suspended=True)
    terms = terms_after(interrupt, verdict)
    former = interrupt.terms
    fields = opening.about_revision(proposal) | {
        "revision": interrupt.revision + 1,
        "approvers": [],
        "policy_version": policy.version,
        "stored_terms": terms.model_dump(mode="json"),
        "rank": min(interrupt.rank, PRIORITIES.index(terms.priority)),
    }
    if terms.rules:
        fields |= opening.why_it_stopped(terms)
    same_deadline = (terms.deadline, terms.on_timeout) == (former.deadline, former.on_timeout)
    if not same_deadline and not interrupt.deadline_missed:
        fields |= opening.timing(terms, interrupt.opened_at)
    if terms.priority == "critical":
        fields["storm"] = None
    interrupt.change(**fields)
    interrupt.change(
        search_text=opening.search_text(interrupt), **request_context.columns(log, interrupt)
    )


def terms_after(interrupt: Interrupt, verdict: Verdict) -> Terms:
    """Return the terms of new arguments that got this verdict, or raise `Invalid`."""
    match verdict:
        case Deny(reason=reason, stale=True):
            raise Invalid.field("args", f"{reason} {PROPOSE_AGAIN}")
        case Deny(rule=rule, reason=reason):
            raise Invalid.field("args", f"The rule {rule} denies these arguments. {reason}")
        case HandOver(terms=terms):
            message = f"With these arguments, the rule {terms.rule} hands the conversation over."
            raise Invalid.field("args", f"{message} {terms.reason}")
        case Ask(terms=terms):
            return terms
    return Terms(code=interrupt.code, reason=interrupt.reason)


def within(field: str, invalid: InvalidArguments) -> Invalid:
    return Invalid([replace(error, path=(field, *error.path)) for error in invalid.errors])


def _is_local_tool(interrupt: Interrupt) -> bool:
    """Return True if the tool was defined inside a function, so that only the runner has it.

    The runner validates and checks the new arguments before it runs such a tool.
    """
    return "<locals>" in interrupt.ref and defined_tool(interrupt.ref) is None


def _same_tool(interrupt: Interrupt) -> AnyTool:
    try:
        tool = proposals.find_tool(interrupt.session, interrupt.tool, interrupt.ref)
    except (LookupError, SetupError) as error:
        raise Conflict(f"This call can no longer be modified. {error}") from None
    if tool.version != interrupt.tool_version:
        raise Conflict(
            f"The tool {tool.name} has changed since this request opened, so it cannot be "
            "modified. Reject it, and the agent can propose the call afresh."
        )
    return tool


def _settle(
    interrupt: Interrupt, arguments: Arguments, args: JsonObject, sent: Any = None
) -> JsonObject:
    """Validate edited arguments, and refuse any change to a locked or secret one.

    A secret must come back masked or be left out. Comparing a submitted value would let the
    reviewer guess the secret.
    """
    current, fixed = interrupt.args, [*interrupt.locked, *interrupt.secret]
    _refuse([name for name in interrupt.secret if args.get(name, masking.MASK) != masking.MASK])
    given = {name: value for name, value in args.items() if name not in interrupt.secret}
    kept = {name: value for name, value in current.items() if name in fixed and name not in given}
    settled = arguments.settle(given | kept, sent)
    if _means_the_same(settled, current, Schema.of(arguments.schema)):
        return dict(current)  # unchanged, so this is an approval and earlier ones still count
    # An MCP call that release 0.1.0 stored lacks its defaults, and gaining one changes nothing.
    new, old = (with_defaults(each, arguments.schema) for each in (settled, current))
    _refuse([n for n in dict.fromkeys(fixed) if not same(new.get(n), old.get(n))])
    return settled


def _means_the_same(new: Any, old: Any, schema: Schema) -> bool:
    """Compare two JSON values, ignoring the trailing zeros of decimals."""
    if isinstance(new, dict) and isinstance(old, dict) and new.keys() == old.keys():
        return all(_means_the_same(new[key], old[key], schema.member(key)) for key in new)
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return all(_means_the_same(new[n], old[n], schema.member(n)) for n in range(len(new)))
    number = as_number(new, schema)
    return same(new, old) or (number is not None and number == as_number(old, schema))


def _refuse(changed: list[str]) -> None:
    if changed:
        message = "This argument is locked, and cannot be changed"
        raise InvalidArguments([FieldError((name,), message) for name in changed])


def _unchecked_proposal(interrupt: Interrupt, args: JsonObject) -> Proposal:
    """Build the proposal for a tool that this process cannot run.

    Its facts cannot be computed again, so they are kept and marked as stale.
    """
    return Proposal(
        call_id=interrupt.call_id,
        tool=interrupt.tool,
        effect="write",
        args=args,
        schema=interrupt.schema,
        summary=headlines.after_modification(interrupt, args),
        facts=interrupt.facts,
        facts_stale=True,
        evidence=tuple(interrupt.exhibits),
    )
