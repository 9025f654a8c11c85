"""Requests as the API gives them, with secret arguments masked."""

from datetime import datetime
from typing import Any, Self
from uuid import UUID

from django.db.models import Prefetch, prefetch_related_objects
from pydantic import BaseModel, Field

from agentconsole.accounts.models import Person
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.operations import Priority
from interventions import lookup, request_context
from interventions.context.call_context import Check
from interventions.controls import budgets
from interventions.models import Action, Decision, Interrupt, Kind, Status
from interventions.models.interrupts import InterruptQuerySet
from interventions.policy.budgets.usage import BudgetOut
from interventions.requests import batches
from sessions.models import CallRecord


class DecisionOut(BaseModel):
    by: str
    at: datetime
    action: Action
    revision: int
    comment: str
    args: JsonObject | None
    value: Any


class InterruptCustomer(BaseModel):
    id: str
    name: str
    url: str


class CheckOut(BaseModel):
    code: str
    text: str
    seq: int | None = Field(description="The event that it rests on, if there is one.")
    interrupt: UUID | None = Field(description="The other request that it is about.")
    change: JsonObject | None = Field(None, description="The arguments that it would change.")

    @classmethod
    def of(cls, check: Check) -> Self:
        about = {"seq": check.seq, "interrupt": check.request, "change": check.change or None}
        return cls(code=check.code, text=check.text, **about)


class InterruptOut(BaseModel):
    id: UUID
    session: UUID
    parent_session: UUID | None
    agent: str
    customer: InterruptCustomer | None
    kind: Kind
    status: Status
    actions: list[Action]
    summary: str
    code: str
    reason: str
    rule: str | None
    priority: Priority
    tool: str | None
    args: JsonObject | None
    proposed_args: JsonObject | None
    modified: bool
    revision: int
    form: JsonObject = Field(description="The JSON Schema of the arguments, or of the answer.")
    default: Any
    locked: list[str]
    facts: JsonObject
    facts_stale: bool = Field(description="An outside agent sent them before a modification.")
    facts_version: str = Field(description="Changes when a refresh finds anything new.")
    looked_up_at: datetime | None = Field(description="When the tool's hooks last ran.")
    preview: str
    evidence: list[JsonObject]
    checks: list[CheckOut] = Field(description="What a reviewer should check.")
    records: JsonObject = Field(description="By argument: the record that it names.")
    budgets: list[BudgetOut] = Field(description="Of an open request. Empty in a list.")
    unread_message: int | None = Field(
        description="The `seq` of the customer's newest message, if the agent had not read it. "
        "For a sub-agent's request, it is a `seq` of the root session."
    )
    skills: list[str]
    approvals_needed: int
    approvers: list[str]
    comment_required: bool
    assignee: str | None
    escalated: bool
    storm: int | None
    opened_at: datetime
    deadline_at: datetime | None
    resolved_at: datetime | None
    decided_by: str | None
    comment: str
    value: Any
    call_outcome: str | None
    decisions: list[DecisionOut]


class BriefOut(BaseModel):
    """A row of a list. Fetch the request itself before deciding it."""

    id: UUID
    summary: str
    agent: str
    tool: str | None
    kind: Kind
    status: Status
    priority: Priority
    assignee: str | None
    opened_at: datetime
    deadline_at: datetime | None

    @classmethod
    def of(cls, interrupt: Interrupt) -> Self:
        return cls(**_brief(interrupt))


class ResultOut(BaseModel):
    """The result of one row. `status` is what the route for one request would have answered."""

    id: str
    status: int = 200
    detail: str = ""


class ResultsOut(BaseModel):
    items: list[ResultOut]

    @classmethod
    def of(cls, results: list[batches.Result]) -> Self:
        return cls(items=[_result_out(each) for each in results])


def for_listing(interrupts: InterruptQuerySet) -> InterruptQuerySet:
    return lookup.with_people(interrupts).prefetch_related(_decisions())


def interrupt_out(row: Interrupt | CallRecord, by: Person | None = None) -> InterruptOut:
    """Build the API's form of a request.

    With `by`, it also computes the context and checks that are not stored. Lists skip that.
    """
    interrupt = Interrupt.from_record(row) if isinstance(row, CallRecord) else row
    prefetch_related_objects([interrupt], _decisions())
    context = request_context.context_of(interrupt) if by else interrupt.context
    checks = request_context.checks_of(interrupt, context, by) if by else context.checks
    terms, customer = interrupt.terms, interrupt.session.customer
    return InterruptOut(
        **_brief(interrupt),
        session=interrupt.session_id,
        parent_session=interrupt.session.parent_id,
        customer=InterruptCustomer(**vars(customer)) if customer else None,
        actions=list(interrupt.actions),
        code=interrupt.code,
        reason=interrupt.reason,
        rule=interrupt.rule or None,
        args=interrupt.shown_args,
        proposed_args=interrupt.shown_proposed_args,
        modified=interrupt.modified,
        revision=interrupt.revision,
        form=interrupt.schema,
        default=interrupt.default,
        locked=interrupt.locked,
        facts=interrupt.shown_facts,
        facts_stale=interrupt.facts_stale,
        facts_version=interrupt.facts_version,
        looked_up_at=interrupt.looked_up_at,
        preview=interrupt.preview,
        evidence=interrupt.evidence,
        checks=list(map(CheckOut.of, checks)),
        records=context.by_argument(interrupt.shown_args or {}),
        budgets=[each.out() for each in budgets.of_request(interrupt)] if by else [],
        unread_message=interrupt.unread_message,
        skills=list(terms.skills),
        approvals_needed=terms.approvals,
        approvers=interrupt.approvers,
        comment_required=terms.comment_required,
        escalated=interrupt.escalated_at is not None,
        storm=interrupt.storm_id,
        resolved_at=interrupt.resolved_at,
        decided_by=_name(interrupt.decided_by),
        comment=interrupt.comment,
        value=interrupt.value,
        call_outcome=interrupt.call_outcome or None,
        decisions=[_decision_out(each) for each in interrupt.decisions.all()],
    )


def _brief(interrupt: Interrupt) -> dict[str, Any]:
    return {
        "id": interrupt.id,
        "summary": interrupt.summary,
        "agent": interrupt.agent,
        "tool": interrupt.tool or None,
        "kind": interrupt.kind,
        "status": interrupt.status,
        "priority": interrupt.priority,
        "assignee": _name(interrupt.assignee),
        "opened_at": interrupt.opened_at,
        "deadline_at": interrupt.deadline_at,
    }


def _decisions() -> Any:
    return Prefetch("decisions", Decision.objects.select_related("by__user"))


def _decision_out(decision: Decision) -> DecisionOut:
    return DecisionOut(
        by=decision.by.name,
        at=decision.at,
        action=Action(decision.action),
        revision=decision.revision,
        comment=decision.comment,
        args=decision.args,
        value=decision.value,
    )


def _result_out(result: batches.Result) -> ResultOut:
    if result.problem is None:
        return ResultOut(id=result.id)
    return ResultOut(id=result.id, status=result.problem.status, detail=result.problem.detail)


def _name(person: Person | None) -> str | None:
    return person.name if person else None
