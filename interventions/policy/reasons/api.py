from ninja import Router
from pydantic import BaseModel, Field

from agentconsole.accounts.bearer import ApiRequest
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page
from interventions.policy.models import ReasonList
from interventions.policy.reasons import lists

router = Router(tags=["policy"])


class ReasonListIn(Input):
    agent: str = Field("", description="A name or a glob. Empty for every agent")
    tool: str = Field("", description="A name or a glob. Empty for every tool")
    reasons: list[str] = Field(description="An empty list removes it")
    outside: bool = Field(False, description="The agent runs elsewhere, so check no names")


class ReasonListOut(BaseModel):
    agent: str
    tool: str
    reasons: list[str]


@router.get("rejection-reasons", response=Page[ReasonListOut], summary="Most specific first")
def list_rejection_reasons(request: ApiRequest) -> Page[ReasonListOut]:
    return Page(items=[_out(each) for each in lists.all_lists(by=request.auth)], next=None)


@router.put("rejection-reasons", response=ReasonListOut, summary="Set or remove one list")
def put_rejection_reasons(request: ApiRequest, body: ReasonListIn) -> ReasonListOut:
    return _out(lists.set_reasons(**dict(body), by=request.auth))


def _out(row: ReasonList) -> ReasonListOut:
    return ReasonListOut(agent=row.agent, tool=row.tool, reasons=row.reasons)
