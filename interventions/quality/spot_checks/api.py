from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from ninja import Router, Status
from pydantic import AfterValidator, BaseModel, Field

from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.models import Person
from agentconsole.core.fields import storable
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page, paginate
from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions.quality.models import SpotCheck
from interventions.quality.spot_checks import flagging, lookup, shares, verdicts

router = Router(tags=["spot checks"])


class FlagOut(BaseModel):
    by: str
    at: datetime
    comment: str


class SpotCheckOut(BaseModel):
    id: UUID
    session: UUID
    call_id: str
    agent: str
    tool: str
    summary: str
    args: JsonObject = Field(description="As they ran, with secrets masked")
    rule: str | None = Field(description="The rule that allowed it, or that asked for approval")
    basis: Literal["rule", "approval", "grant", "deadline"]
    interrupt: UUID | None
    decided_by: list[str]
    started_at: datetime
    drawn: bool = Field(description="It was drawn at random, so it counts in the error rates")
    flag: FlagOut | None
    status: Literal["open", "checked"]
    may_check: bool = Field(description="False for the caller's own decision")
    verdict: Literal["right", "wrong"] | None
    comment: str
    checked_by: str | None
    checked_at: datetime | None


class VerdictIn(Input):
    verdict: Literal["right", "wrong"]
    comment: str | None = None


class FlagIn(Input):
    session: UUID
    call_id: Annotated[str, AfterValidator(storable)]
    comment: str | None = None


class SharesIn(Input):
    allowed: str = Field(examples=["5%"], description="Of the writes that nobody was asked about")
    approved: str = Field(examples=["2%"], description="Of the writes that people approved")


class SharesOut(BaseModel):
    allowed: str
    approved: str


@router.get("spot-checks", response=Page[SpotCheckOut], summary="Spot checks, the oldest first")
def list_spot_checks(
    request: ApiRequest,
    status: lookup.Status | None = None,
    flagged: bool | None = None,
    cursor: str | None = None,
) -> Page[SpotCheckOut]:
    rows = lookup.listed(request.auth)
    if status:
        rows = rows.filter(lookup.STATUSES[status])
    if flagged is not None:
        rows = rows.filter(flagged_by__isnull=not flagged)
    return paginate(rows, cursor, lambda row: _out(row, request.auth), order=("created_at", "id"))


@router.post("spot-checks", response={201: SpotCheckOut}, summary="Flag a past call")
def flag_call(request: ApiRequest, body: FlagIn) -> Status[SpotCheckOut]:
    check = flagging.flag(body.session, body.call_id, by=request.auth, comment=body.comment or "")
    return Status(201, _out(check, request.auth))


@router.get("spot-checks/shares", response=SharesOut, summary="The default shares")
def get_spot_check_shares(request: ApiRequest) -> SharesOut:
    return SharesOut(**shares.get_shares(by=request.auth))


@router.put("spot-checks/shares", response=SharesOut, summary="Set the default shares")
def put_spot_check_shares(request: ApiRequest, body: SharesIn) -> SharesOut:
    return SharesOut(**shares.set_shares(**dict(body), by=request.auth))


@router.get("spot-checks/{uuid:id}", response=SpotCheckOut)
def get_spot_check(request: ApiRequest, id: UUID) -> SpotCheckOut:
    return _out(lookup.view_check(id, request.auth), request.auth)


@router.post("spot-checks/{uuid:id}/verdict", response=SpotCheckOut)
def give_verdict(request: ApiRequest, id: UUID, body: VerdictIn) -> SpotCheckOut:
    check = verdicts.give(id, body.verdict, by=request.auth, comment=body.comment or "")
    return _out(check, request.auth)


@router.delete("spot-checks/{uuid:id}/verdict", response=SpotCheckOut)
def withdraw_verdict(request: ApiRequest, id: UUID) -> SpotCheckOut:
    return _out(verdicts.reopen(id, by=request.auth), request.auth)


def _out(check: SpotCheck, by: Person) -> SpotCheckOut:
    call, flagger = check.call, check.flagged_by
    flag = flagger and {"by": flagger.name, "at": check.flagged_at, "comment": check.flag_comment}
    return SpotCheckOut(
        id=check.id,
        session=call.session_id,
        call_id=call.call_id,
        agent=call.agent,
        tool=call.tool,
        summary=call.summary,
        args=masking.mask_arguments(call.args, call.secret),
        rule=check.rule or None,
        basis=check.basis,
        interrupt=check.interrupt_id,
        decided_by=sorted(each.name for each in check.deciders.all()),
        started_at=check.started_at,
        drawn=check.is_drawn,
        flag=flag,
        status="open" if check.is_open else "checked",
        may_check=lookup.objection(by, check) is None,
        verdict=check.verdict or None,
        comment=check.comment,
        checked_by=check.checked_by.name if check.checked_by else None,
        checked_at=check.checked_at,
    )
