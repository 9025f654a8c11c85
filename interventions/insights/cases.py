"""The requests behind one figure."""

from django.db.models import Q, QuerySet
from pydantic import Field, field_validator

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from interventions.insights.figures import causes, shadows
from interventions.insights.learning import suggested_warnings, suggestions
from interventions.insights.scope import DECIDED, FAILED, OUTCOMES, Label, Outcome, Scope
from interventions.models import Interrupt
from interventions.policy import conditions


class Selection(Scope):
    tool: Label | None = None
    rule: Label | None = None
    code: Label | None = None
    outcome: Outcome | None = None
    decided: bool = False
    missed: bool = Field(False, description="Missed their deadline")
    failed: bool = Field(False, description="Were approved, and then failed")
    changed: Label | None = Field(None, description="A person changed this argument")
    reason: Label | None = Field(None, description="Were rejected for this reason")
    allowable: Label | None = Field(None, description="An allow rule with this condition covers")
    warnable: Label | None = Field(None, description="A new warning with this condition covers")
    shadow: Label | None = Field(None, description="This shadow rule matched")

    @field_validator("allowable", "warnable")
    @classmethod
    def _is_condition(cls, source: str | None) -> str | None:
        if source:
            conditions.check(source, conditions.CASE_VARIABLES)
        return source


def select(selection: Selection, *, by: Person) -> QuerySet[Interrupt]:
    require(by, Permission.READ_INSIGHTS)
    rows = selection.requests(by).filter(
        OUTCOMES[selection.outcome] if selection.outcome else Q(),
        DECIDED if selection.decided else Q(),
        FAILED if selection.failed else Q(),
        Q(deadline_missed=True) if selection.missed else Q(),
        **selection.model_dump(include={"tool", "rule", "code"}, exclude_none=True),
    )
    if selection.changed is not None:
        edits = causes.edits(rows)
        rows = rows.filter(id__in={e.request for e in edits if e.argument == selection.changed})
    if selection.reason is not None:
        rows = rows.filter(id__in=causes.by_reason(rows).get(causes.gist(selection.reason), []))
    if selection.allowable is not None:
        covered = suggestions.covered(selection.allowable, suggestions.examples(rows))
        rows = rows.filter(id__in=[each.request for each in covered])
    if selection.warnable is not None:
        covered = suggestions.covered(selection.warnable, suggested_warnings.unwarned(rows))
        rows = rows.filter(id__in=[each.request for each in covered])
    if selection.shadow is not None:
        rows = rows.filter(id__in=shadows.requests_matched(selection.shadow, selection, by))
    return rows
