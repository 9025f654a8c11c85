"""Which requests a figure rests on. Every figure links to its selection as a query string."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlencode

from django.db.models import F, Q, QuerySet
from pydantic import AfterValidator, BaseModel, Field, model_validator

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.fields import storable
from interventions.models import Interrupt, Kind, Status

Period = Literal["1h", "24h", "7d", "30d", "90d"]
PERIODS: dict[Period, timedelta] = {
    "1h": timedelta(hours=1),
    "24h": timedelta(hours=24),
    "7d": timedelta(days=7),
    "30d": timedelta(days=30),
    "90d": timedelta(days=90),
}

_UNCHANGED = Q(args=F("proposed_args")) | Q(proposed_args=None)
Outcome = Literal["approved", "modified", "rejected", "answered", "expired", "cancelled", "open"]
OUTCOMES: dict[Outcome, Q] = {
    "approved": Q(status=Status.APPROVED) & _UNCHANGED,
    "modified": Q(status=Status.APPROVED) & ~_UNCHANGED,
    "rejected": Q(status=Status.REJECTED),
    "answered": Q(status=Status.ANSWERED),
    "expired": Q(status=Status.EXPIRED),
    "cancelled": Q(status=Status.CANCELLED),
    "open": Q(status=Status.OPEN),
}
DECIDED = Q(
    decided_by__isnull=False, status__in=[Status.APPROVED, Status.REJECTED, Status.ANSWERED]
)
APPROVED_CALL = Q(kind=Kind.APPROVAL, status=Status.APPROVED)
FAILED = APPROVED_CALL & Q(call_outcome__in=["error", "crashed", "timeout", "invalid", "unknown"])


def _moment(moment: datetime) -> datetime:
    if not 1970 < moment.year < 3000:
        raise ValueError("must be a time between 1971 and 2999")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_moment)]
Label = Annotated[str, AfterValidator(storable)]


class Scope(BaseModel):
    period: Period = Field("30d", description="Ends at `until`; `since` replaces it")
    since: Moment | None = None
    until: Moment | None = None
    agent: Label = ""

    @model_validator(mode="after")
    def _fix_times(self) -> Self:
        self.until = self.until or clock.now()
        self.since = self.since or self.until - PERIODS[self.period]
        if self.since >= self.until:
            raise ValueError("the period must end after it begins")
        return self

    @property
    def span(self) -> tuple[datetime, datetime]:
        assert self.since
        assert self.until
        return self.since, self.until

    def requests(self, by: Person) -> QuerySet[Interrupt]:
        """Return the requests in this scope, the newest first."""
        rows = Interrupt.objects.visible_to(by).filter(opened_at__range=self.span)
        return (rows.filter(agent=self.agent) if self.agent else rows).order_by("-opened_at", "-id")

    def link(self, **narrower: Any) -> str:
        since, until = (moment.isoformat() for moment in self.span)
        own = {"since": since, "until": until} | ({"agent": self.agent} if self.agent else {})
        return urlencode(own | narrower, errors="replace")
