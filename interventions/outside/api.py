"""The routes of an agent that runs elsewhere."""

from uuid import UUID

from django.http import HttpResponse
from ninja import Router, Status

from agentconsole.accounts.bearer import ApiRequest
from agentconsole.core.http import refusals
from agentconsole.core.problems import Conflict
from interventions import lookup
from interventions.api import router as queue_router
from interventions.api.schemas import InterruptOut, interrupt_out
from interventions.models import Interrupt
from interventions.outside import attempts, proposing
from interventions.outside.schemas import CallIn, Claim, Outcome, ReportIn, Standing, WithdrawalIn
from sessions.ports import Held

_TAGS = ["outside agents"]
_HELD_RETRY_SECONDS = 2

router = Router()


# Ninja cannot split one path between two routers, and the list of interrupts has this one.
@queue_router.post("interrupts", response={200: InterruptOut, 201: InterruptOut}, tags=_TAGS)
def propose_call(request: ApiRequest, body: CallIn) -> Status[InterruptOut]:
    """Propose a call.

    The policy answers at once, or a request opens. Sending the same `key` again returns the same
    request.
    """
    call, is_new = proposing.propose(body, by=request.auth)
    first = lookup.get_interrupt(call.verdict_id or call.beginning.id, request.auth)
    return Status(201 if is_new else 200, interrupt_out(first))


@router.post("interrupts/{uuid:interrupt_id}/start", response=Claim, tags=_TAGS)
def start_call(request: ApiRequest, interrupt_id: UUID) -> Claim | HttpResponse:
    """Claim an approved call, to run it.

    This answers 200 only once per approval. A 409 holds the call's `outcome`, an open `interrupt`,
    or `held`.
    """
    match attempts.start(interrupt_id, by=request.auth):
        case Claim() as claim:
            return claim
        case Outcome() as outcome:
            refusal = Conflict(f"This call has ended: {outcome.status}.", outcome=outcome)
        case Interrupt() as waiting:
            shown = interrupt_out(waiting)
            refusal = Conflict(f"This call waits for a person. {waiting.reason}", interrupt=shown)
        case Held(reason=reason):
            refusal = Conflict(reason, held={"reason": reason, "retry_after": _HELD_RETRY_SECONDS})
    return refusals.details(refusal)


@router.post("interrupts/{uuid:interrupt_id}/outcome", response=Standing, tags=_TAGS)
def report_outcome(request: ApiRequest, interrupt_id: UUID, body: ReportIn) -> Standing:
    """Report how a call ended. A late report settles an `unknown_outcome` that is still open."""
    return Standing(outcome=attempts.report(interrupt_id, body, by=request.auth))


@router.post("interrupts/{uuid:interrupt_id}/withdraw", response=Standing, tags=_TAGS)
def withdraw_call(
    request: ApiRequest, interrupt_id: UUID, body: WithdrawalIn | None = None
) -> Standing:
    """Withdraw a call that has not started, approved or not, or one that has paused."""
    reason = body.reason if body else ""
    return Standing(outcome=attempts.withdraw(interrupt_id, by=request.auth, reason=reason))
