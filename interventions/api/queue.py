"""The queue in its order, and a storm as a table."""

from typing import Annotated, Self
from uuid import UUID

from ninja import Query
from pydantic import BaseModel, Field

from agentconsole.accounts.bearer import ApiRequest
from agentconsole.runtime.jsontext import JsonObject
from interventions.api.base import router
from interventions.api.schemas import BriefOut
from interventions.inbox.queries import inbox, storm_table

RowId = Annotated[int, Field(ge=0, lt=2**63)]


class QueueQuery(BaseModel):
    tab: inbox.Tab = "all"
    search: str = ""
    agent: str = ""
    tool: str = ""
    priority: str = ""
    kind: str = ""
    customer: str = ""
    storm: RowId | None = None


class RowOut(BaseModel):
    """A storm is one row, which shows its most urgent request."""

    interrupt: BriefOut
    storm: int | None
    count: int

    @classmethod
    def of(cls, row: inbox.Row) -> Self:
        storm = row.storm.id if row.storm else None
        return cls(interrupt=BriefOut.of(row.interrupt), storm=storm, count=row.count)


class QueueOut(BaseModel):
    items: list[RowOut]
    more: bool
    counts: dict[str, int]


class StormRowOut(BaseModel):
    id: UUID
    revision: int
    summary: str
    customer: str
    args: JsonObject | None
    outliers: dict[str, str]
    objection: str | None


class StormOut(BaseModel):
    id: int
    agent: str
    tool: str
    code: str
    items: list[StormRowOut]
    more: bool


@router.get("queue", response=QueueOut)
def get_queue(request: ApiRequest, query: Query[QueueQuery]) -> QueueOut:
    """List the 100 most urgent rows, by priority and then deadline. Counts stop at 1,000."""
    rows = inbox.rows(request.auth, inbox.Filters(**query.model_dump()), limit=100)
    counts = vars(inbox.counts(request.auth))
    return QueueOut(items=[RowOut.of(row) for row in rows.items], more=rows.more, counts=counts)


@router.get("storms/{id}", response=StormOut)
def review_storm(request: ApiRequest, id: int) -> StormOut:
    """List a storm's open requests with their outliers marked, for `batches/decision`."""
    review = storm_table.review(id, by=request.auth)
    items = [
        StormRowOut(
            id=row.interrupt.id,
            revision=row.interrupt.revision,
            summary=row.interrupt.summary,
            customer=row.interrupt.customer_id,
            args=row.interrupt.shown_args,
            outliers=row.outliers,
            objection=row.objection,
        )
        for row in review.rows
    ]
    storm = review.storm
    return StormOut(
        id=storm.id,
        agent=storm.agent,
        tool=storm.tool,
        code=storm.code,
        items=items,
        more=review.more,
    )
