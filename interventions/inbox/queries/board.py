"""The supervisor's view of the whole queue. Counts stop at `inbox.MAX_COUNTED`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from typing import Literal

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.teams.lookup import deciding_colleagues
from agentconsole.core import clock
from interventions import announcements, lookup
from interventions.controls import breakers, pauses
from interventions.inbox.queries import inbox
from interventions.models import Breaker, HeldConversation, Interrupt, Pause, Presence
from interventions.routing import router
from sessions.log import events
from sessions.log.append import Log
from sessions.models import Mode, Session, Status

AT_RISK = timedelta(minutes=5)
BAR = timedelta(minutes=5)

_BARS = 12
_MAX_LISTED = 10
_MAX_TIMED = 200

State = Literal["available", "busy", "away", "offline"]


@dataclass(frozen=True)
class Member:
    person: Person
    state: State  # "busy" is available but full; "away" has the console open, off the queue
    load: int


@dataclass(frozen=True)
class Bar:
    start: datetime
    in_storms: int
    others: int


@dataclass(frozen=True)
class Board:
    at: datetime
    counts: inbox.Counts
    requests: inbox.Rows
    oldest: list[Interrupt]
    at_risk: list[Interrupt]
    at_risk_count: int
    late: list[Interrupt]  # overdue or escalated, the most urgent first
    overdue_count: int
    escalated_count: int
    median_decision: timedelta | None  # of the last hour's latest decisions
    decisions_timed: int
    members: list[Member]
    arrivals: list[Bar]  # oldest first; it leaves out the bars before the latest 1,000 requests
    storms: list[inbox.Row]
    failed: list[Session]
    conversations: list[HeldConversation]
    conversations_count: int
    pauses: list[Pause]
    breakers: list[Breaker]


def board(by: Person, limit: int = 50, *, most_offline: int | None = None) -> Board:
    require(by, Permission.READ_INSIGHTS)
    now, waiting = clock.now(), Interrupt.objects.visible_to(by).open()
    timed = waiting.filter(deadline_missed=False, deadline_at__isnull=False)
    at_risk = timed.filter(deadline_at__lte=now + AT_RISK)
    late = waiting.filter(escalated_at__isnull=False)  # a missed deadline escalates too
    unattended = Session.objects.visible_to(by).filter(mode=Mode.LIVE, depth=0, taken_over_by="")
    failed = unattended.filter(status=Status.FAILED).defer("checkpoint")
    held = HeldConversation.objects.visible_to(by)
    waits = _decision_times(now, by)
    return Board(
        at=now,
        counts=inbox.counts(by),
        requests=inbox.rows(by, inbox.Filters(), limit),
        oldest=list(lookup.with_people(waiting).order_by("opened_at", "id")[:_MAX_LISTED]),
        at_risk=list(lookup.with_people(at_risk).order_by("deadline_at")[:_MAX_LISTED]),
        at_risk_count=inbox.count(at_risk),
        late=list(lookup.with_people(late).by_urgency()[:_MAX_LISTED]),
        overdue_count=inbox.count(late.filter(deadline_missed=True)),
        escalated_count=inbox.count(late),
        median_decision=timedelta(seconds=median(waits)) if waits else None,
        decisions_timed=len(waits),
        members=members(by, most_offline),
        arrivals=_arrivals(now, by),
        storms=[row for row in inbox.folded(waiting, by) if row.storm],
        failed=list(failed.order_by("-created_at")[:_MAX_LISTED]),
        conversations=list(held.longest_wait_first()[:limit]),
        conversations_count=inbox.count(held),
        pauses=pauses.in_force(by=by),
        breakers=breakers.open_now(by=by),
    )


def members(by: Person, most_offline: int | None = None) -> list[Member]:
    """Return this person's colleagues who may decide requests, those with the console open first.

    A load counts only the requests that this person may see. Whether a member is busy goes by all
    of their requests, as routing does.
    """
    require(by, Permission.READ)
    present = Presence.objects.filter(online_until__gt=clock.now())
    everyone, online = deciding_colleagues(by), {each.person_id: each for each in present}
    people = [*everyone.filter(pk__in=online), *everyone.exclude(pk__in=online)[:most_offline]]
    ids = [person.id for person in people]
    totals, seen = router.loads(ids), router.loads(ids, among=Interrupt.objects.visible_to(by))
    states = {each: _state(each, online.get(each.id), totals.get(each.id, 0)) for each in people}
    found = [Member(each, state, seen.get(each.id, 0)) for each, state in states.items()]
    return sorted(found, key=lambda member: (member.state == "offline", member.state == "away"))


def listen(log: Log, appended: Sequence[events.Event]) -> None:
    """Refresh the board when a turn fails, is retried, is put on hold or is taken over."""
    for event in appended:
        match event.payload:
            case events.TurnFinished(reason="failed") | events.TurnRetried():
                announcements.changed("team")
            case events.ConversationTakenOver() | events.SessionHeld():
                announcements.changed("team")


def _state(person: Person, presence: Presence | None, load: int) -> State:
    if presence is None or not presence.available:
        return "away" if presence else "offline"
    return "available" if load < person.capacity else "busy"


def _decision_times(now: datetime, by: Person) -> list[float]:
    recent = Interrupt.objects.visible_to(by).filter(resolved_at__gt=now - timedelta(hours=1))
    latest = recent.order_by("-resolved_at").values_list("opened_at", "resolved_at", "decided_by")
    timed = latest[:_MAX_TIMED]
    return [(end - start).total_seconds() for start, end, decider in timed if end and decider]


def _arrivals(now: datetime, by: Person) -> list[Bar]:
    start = now - _BARS * BAR
    recent = Interrupt.objects.visible_to(by).filter(opened_at__gt=start, opened_at__lte=now)
    found = list(
        recent.order_by("-opened_at").values_list("opened_at", "storm")[: inbox.MAX_COUNTED]
    )
    tallies = [[0, 0] for _ in range(_BARS)]
    for opened_at, storm in found:
        tallies[min((opened_at - start) // BAR, _BARS - 1)][storm is None] += 1
    first = min((found[-1][0] - start) // BAR, _BARS - 1) if len(found) == inbox.MAX_COUNTED else 0
    return [Bar(start + index * BAR, *tallies[index]) for index in range(first, _BARS)]
