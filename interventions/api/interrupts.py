"""Reading requests, waiting for them and deciding them."""

import asyncio
from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Query
from pydantic import BaseModel, Field

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest, authenticate_again
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.db import database
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page, paginate
from agentconsole.core.realtime import subscribe
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.operations import Priority
from interventions import authority, lookup
from interventions.api.base import router
from interventions.api.schemas import BriefOut, InterruptOut, ResultsOut, for_listing, interrupt_out
from interventions.controls import grants
from interventions.inbox.queries import inbox, related
from interventions.models import Action, Interrupt, Kind, Status
from interventions.requests import batches, decisions, giving_back, refreshing
from sessions.log import frames

_LONGEST_WAIT = 300
_READ_AGAIN_SECONDS = 2  # a push may be lost


class InterruptSearch(BaseModel):
    status: Status | None = None
    session: UUID | None = None
    kind: Kind | None = None
    priority: Priority | None = None
    agent: str = ""
    tool: str = ""
    customer: str = ""
    search: str = ""
    cursor: str | None = None


class Patience(BaseModel):
    wait: float = Field(
        0, ge=0, allow_inf_nan=False, description="Seconds. Over 300 counts as 300."
    )


class DecisionIn(Input):
    action: Action
    comment: str | None = Field(None, description="The agent reads this.")
    args: JsonObject | None = None
    value: Any = None
    revision: int = 1
    grant: bool = Field(False, description="Also allow the tool for the rest of the session.")
    seen: int | None = Field(
        None,
        ge=0,
        description="The `seq` of the last event that you saw. If the customer has written after "
        "it, an approval, a modification or the answer to a question gets 409.",
    )
    facts_version: str | None = Field(None, description="As you read it. 409 if it has changed.")


class GivingBackIn(Input):
    comment: str = Field("", description="The agent reads this.")


class ShownRow(Input):
    id: UUID
    revision: int = 1


class BatchIn(Input):
    items: list[ShownRow]
    action: Action
    comment: str = ""
    value: Any = None


class EarlierWriteOut(BaseModel):
    session_id: UUID
    at: datetime
    certain: bool
    same_args: bool


class ContextOut(BaseModel):
    objections: dict[str, str] = Field(description="Why you may not take an action.")
    grant_bounds: dict[str, float] | None
    grant_limits: dict[str, str] | None
    earlier_write: EarlierWriteOut | None
    same_customer: list[BriefOut]


@router.get("interrupts", response=Page[InterruptOut])
def list_interrupts(request: ApiRequest, query: Query[InterruptSearch]) -> Page[InterruptOut]:
    """List requests, the newest first. A service sees only those of its own sessions."""
    filters = inbox.Filters(
        search=query.search,
        agent=query.agent,
        tool=query.tool,
        customer=query.customer,
        kind=query.kind or "",
        priority=query.priority or "",
    )
    exact = {"status": query.status, "session": query.session}

    def matching(rows: Any) -> Any:
        return inbox.matching(rows, filters).filter(**{k: v for k, v in exact.items() if v})

    asked, also = matching(for_listing(Interrupt.objects.visible_to(request.auth))), None
    if query.status != Status.OPEN:
        # A verdict has no rule until a second opinion has agreed to it.
        also = matching(lookup.verdicts(request.auth).exclude(rule=""))
    return paginate(asked, query.cursor, interrupt_out, order=("-opened_at", "-id"), also=also)


@router.get("interrupts/{id}", response=InterruptOut)
async def get_interrupt(request: ApiRequest, id: str, query: Query[Patience]) -> InterruptOut:
    """Get a request. With `wait`, answer when it closes or after that many seconds."""
    found = await database.query(_read, id, request.auth)
    if found.status != Status.OPEN or not query.wait:
        return found
    loop = asyncio.get_running_loop()
    until = loop.time() + min(query.wait, _LONGEST_WAIT)
    with subscribe.listen(frames.group(found.session)) as listener:
        while await database.query(_is_open, found.id, request.auth):
            if (left := until - loop.time()) <= 0:
                break
            await listener.take(min(left, _READ_AGAIN_SECONDS))
    return await database.query(lambda: _read(id, authenticate_again(request)))


@router.post("interrupts/{id}/decision", response=InterruptOut)
def decide(request: ApiRequest, id: str, body: DecisionIn) -> InterruptOut:
    """Decide a request.

    It stays `open` while it needs more people. The answer is 409 if someone decided or revised it
    first.
    """
    decided = decisions.decide(
        id,
        body.action,
        by=request.auth,
        comment=body.comment or "",
        args=body.args,
        value=body.value,
        revision=body.revision,
        grant=body.grant,
        seen=body.seen,
        facts_version=body.facts_version,
    )
    return interrupt_out(decided)


@router.post("interrupts/{id}/refresh", response=InterruptOut)
def refresh(request: ApiRequest, id: str) -> InterruptOut:
    """Run the tool's hooks again. 503 if they fail or take too long, and nothing then changes."""
    return interrupt_out(refreshing.refresh(id, by=request.auth), request.auth)


@router.post("interrupts/{id}/give-back", response=InterruptOut)
def give_back(request: ApiRequest, id: str, body: GivingBackIn) -> InterruptOut:
    """Withdraw a call that has an `unread_message`, so that its agent reads the message."""
    return interrupt_out(giving_back.give_back(id, by=request.auth, comment=body.comment))


@router.post("batches/decision", response=ResultsOut)
def decide_many(request: ApiRequest, body: BatchIn) -> ResultsOut:
    """Decide many requests. Each is decided and audited on its own, and has its own result."""
    rows = [(row.id, row.revision) for row in body.items]
    return ResultsOut.of(
        batches.decide_many(
            rows, body.action, by=request.auth, comment=body.comment, value=body.value
        )
    )


@router.get("interrupts/{id}/context", response=ContextOut)
def get_context(request: ApiRequest, id: str) -> ContextOut:
    """Get what the console shows beside a request."""
    require(request.auth, Permission.READ)
    interrupt = lookup.view_interrupt(id, request.auth)
    objections = {
        action.value: authority.objection(request.auth, interrupt, action)
        for action in interrupt.actions
    }
    earlier, bounds = related.earlier_write(interrupt, by=request.auth), grants.offer(interrupt)
    return ContextOut(
        objections={action: why for action, why in objections.items() if why},
        grant_bounds=bounds,
        grant_limits=None if bounds is None else grants.limits(interrupt),
        earlier_write=EarlierWriteOut(**vars(earlier)) if earlier else None,
        same_customer=[
            BriefOut.of(each) for each in related.same_customer(interrupt, by=request.auth)
        ],
    )


def _read(interrupt_id: str, by: Person) -> InterruptOut:
    return interrupt_out(lookup.view_interrupt(interrupt_id, by), by)


def _is_open(interrupt_id: UUID, by: Person) -> bool:
    return Interrupt.objects.visible_to(by).open().filter(id=interrupt_id).exists()
