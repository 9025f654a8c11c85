"""Lays a storm out as a table, for `interventions.requests.batches.decide_many`."""

from dataclasses import dataclass

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import NotFound
from interventions import authority, lookup
from interventions.models import Interrupt, Storm
from interventions.requests.batches import MAX_ROWS
from interventions.storms import detection, outliers


@dataclass(frozen=True)
class Row:
    interrupt: Interrupt
    outliers: dict[str, str]  # why it stands out, by column, `CUSTOMER` or `CHECKS`
    objection: str | None  # why this person cannot approve it in a batch


@dataclass(frozen=True)
class Review:
    storm: Storm
    columns: list[str]
    varying: list[str]  # the columns in which even the rows that do not stand out differ
    rows: list[Row]
    more: bool


def get_storm(storm_id: int, *, by: Person) -> Storm:
    require(by, Permission.READ)
    storm = Storm.objects.visible_to(by).filter(id=storm_id).first()
    if storm is None:
        raise NotFound(f"There is no storm {storm_id}.")
    return storm


def review(storm_id: int, *, by: Person) -> Review:
    storm = get_storm(storm_id, by=by)
    members = detection.members(storm).visible_to(by).by_urgency()
    found = list(lookup.with_people(members)[: MAX_ROWS + 1])
    group = found[:MAX_ROWS]
    # What is usual is judged with the decided rows, or those left over would pass for usual.
    decided = detection.closed_members(storm).visible_to(by)[: MAX_ROWS if group else 0]
    marks = outliers.find([*group, *decided])[: len(group)]
    rows = [
        Row(each, marked, authority.objection(by, each, authority.consent(each), in_batch=True))
        for each, marked in zip(group, marks, strict=True)
    ]
    varying = outliers.varying(group, marks)
    return Review(storm, outliers.columns(group), varying, rows, more=len(found) > MAX_ROWS)
