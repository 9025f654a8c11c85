from datetime import datetime
from typing import Annotated, Literal

from ninja import Path, Router, Status
from pydantic import BaseModel, Field

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page, paginate
from agentconsole.runtime.jsontext import JsonObject
from interventions.policy.differences import RuleChange
from interventions.policy.models import Proposal
from interventions.policy.proposals import closing, effects, opening, option, signers

router = Router(tags=["policy"])

Number = Annotated[int, Path(ge=1, lt=2**31)]
ProposalStatus = Literal["open", "accepted", "declined", "withdrawn"]


class TwoPeopleIn(Input):
    on: bool
    note: str = Field("", max_length=2000)


class TwoPeopleOut(BaseModel):
    on: bool
    proposal: int | None = Field(None, description="The proposal to turn it off, with a 202")


class ProposalCommentIn(Input):
    comment: str = Field("", max_length=2000)


class AcceptanceIn(ProposalCommentIn):
    based_on: int | None = Field(None, description="The `in_force` of the proposal as you read it")


class ProposalOut(BaseModel):
    id: int
    kind: str = Field(description="`rules`, `reinstate` or `turn_off`")
    status: str
    summary: str
    note: str
    author: str
    signed_by: str | None = Field(description="The first of the two admins")
    created_at: datetime
    based_on: int
    closed_by: str | None
    closed_at: datetime | None
    comment: str
    version: int | None = Field(description="The version that accepting it made")


class ProposalDetail(ProposalOut):
    rules: list[JsonObject] = Field(description="As they were proposed")
    in_force: int
    changes: list[RuleChange] = Field(description="What accepting it would change now")
    obstacle: str | None = Field(description="Why nobody can accept it")
    waiting_for: list[str] = Field(description="The admins who may accept it")


@router.get("policy/two-people", response=TwoPeopleOut, summary="Whether a change needs two admins")
def get_two_people(request: ApiRequest) -> TwoPeopleOut:
    require(request.auth, Permission.READ_SETTINGS)
    return TwoPeopleOut(on=option.is_on())


@router.put("policy/two-people", response={200: TwoPeopleOut, 202: TwoPeopleOut})
def put_two_people(request: ApiRequest, body: TwoPeopleIn) -> Status[TwoPeopleOut]:
    if body.on:
        option.turn_on(by=request.auth)
    elif proposal := opening.propose_turning_off(by=request.auth, note=body.note):
        return Status(202, TwoPeopleOut(on=True, proposal=proposal.pk))
    return Status(200, TwoPeopleOut(on=body.on))


@router.get("policy/proposals", response=Page[ProposalOut])
def list_proposals(
    request: ApiRequest, status: ProposalStatus | None = None, cursor: str | None = None
) -> Page[ProposalOut]:
    require(request.auth, Permission.READ_SETTINGS)
    rows = Proposal.objects.select_related("signer__user").defer("rules")
    return paginate(rows.filter(status=status) if status else rows, cursor, _out, order=("-id",))


@router.get("policy/proposals/{number}", response=ProposalDetail)
def get_proposal(request: ApiRequest, number: Number) -> ProposalDetail:
    proposal = effects.get_proposal(number, by=request.auth)
    effect = effects.effect_of(proposal)
    is_waiting = proposal.is_open and not effect.obstacle
    return ProposalDetail(
        **dict(_out(proposal)),
        rules=proposal.rules,
        in_force=effect.in_force.version,
        changes=effect.changes,
        obstacle=effect.obstacle or None,
        waiting_for=signers.who_may_accept(proposal) if is_waiting else [],
    )


@router.post("policy/proposals/{number}/accept", response=ProposalOut)
def accept_proposal(request: ApiRequest, number: Number, body: AcceptanceIn) -> ProposalOut:
    return _out(closing.accept(number, by=request.auth, **dict(body)))


@router.post("policy/proposals/{number}/decline", response=ProposalOut)
def decline_proposal(request: ApiRequest, number: Number, body: ProposalCommentIn) -> ProposalOut:
    return _out(closing.decline(number, by=request.auth, comment=body.comment))


@router.post("policy/proposals/{number}/withdraw", response=ProposalOut)
def withdraw_proposal(request: ApiRequest, number: Number, body: ProposalCommentIn) -> ProposalOut:
    return _out(closing.withdraw(number, by=request.auth, comment=body.comment))


def _out(row: Proposal) -> ProposalOut:
    own = ("id", "kind", "status", "summary", "note", "author", "created_at", "based_on")
    return ProposalOut(
        **{name: getattr(row, name) for name in (*own, "closed_at", "comment", "version")},
        signed_by=row.signer.name if row.signer else None,
        closed_by=row.closed_by or None,
    )
