"""The sessions under way that will likely need a person soon."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from interventions.insights.models import Reservation
from interventions.insights.prediction import forecast
from interventions.insights.prediction.trails import trails
from sessions.models import Mode, Session, Status, visible_sessions

# A conversation spends most of its time idle, while the customer types.
_STILL_TALKING = timedelta(minutes=5)
_MAX_OF_A_STATUS = 100
_LAST_EVENTS = 40
_MAX_SHOWN = 10


@dataclass(frozen=True)
class Likely:
    session: UUID
    title: str
    agent: str
    customer: str
    recent_calls: tuple[str, ...]
    need: str | None
    chance: float
    cases: int
    reserved_by: str | None


@dataclass(frozen=True)
class Outlook:
    items: list[Likely]
    learnt_sessions: int
    score: forecast.Score | None  # None with too few sessions, and then nothing is predicted


def outlook(*, by: Person) -> Outlook:
    """List the sessions that will likely need a person soon.

    A reserved session stays listed when its chance falls, so that it can be released.
    """
    require(by, Permission.READ)
    model = forecast.current(by)
    reservations = Reservation.objects.filter(visible_sessions(by.visibility, "session__"))
    held = reservations.filter(until__gt=clock.now()).select_related("person__user")
    reserved = {each.session_id: each.person.name for each in held[:_MAX_OF_A_STATUS]}
    visible = Session.objects.visible_to(by).defer("checkpoint", "metadata")
    live = visible.filter(mode=Mode.LIVE, taken_over_by="")
    sessions = {session.id: session for session in live.filter(id__in=list(reserved))}
    for status in (Status.RUNNING, Status.IDLE) if model.score else ():
        for session in live.filter(status=status).order_by("-created_at")[:_MAX_OF_A_STATUS]:
            is_talking = not session.parent_id and session.updated_at > clock.now() - _STILL_TALKING
            if status == Status.RUNNING or is_talking:
                sessions[session.id] = session
    items = []
    for trail in trails(list(sessions.values()), _LAST_EVENTS):
        session, estimate = sessions[trail.session], model.estimate(trail.agent, trail.recent)
        estimate = estimate or forecast.Estimate(chance=0, need=None, moments=0)
        if estimate.chance >= forecast.LIKELY or session.id in reserved:
            items.append(
                Likely(
                    session=session.id,
                    title=session.title,
                    agent=session.agent,
                    customer=session.customer_name or session.customer_id,
                    recent_calls=trail.recent,
                    need=estimate.need,
                    chance=estimate.chance,
                    cases=estimate.moments,
                    reserved_by=reserved.get(session.id),
                )
            )
    items.sort(key=lambda each: (each.reserved_by != by.name, -each.chance))
    return Outlook(items[:_MAX_SHOWN], model.sessions, model.score)
