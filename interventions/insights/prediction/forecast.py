"""Predicts requests from what followed the same recent calls in earlier sessions.

The forecast is scored on later sessions.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from pydantic import BaseModel

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.runtime import jsontext
from interventions.insights.models import StoredForecast
from interventions.insights.prediction.trails import Trail, trails
from sessions.models import Mode, Session, Status

LIKELY = 0.5
FEWEST_SESSIONS = 20

_FEWEST_MOMENTS = 5
_LEARNT_SHARE = 0.7
_MAX_SESSIONS = 500
_LAST_EVENTS = 300
_FRESH_FOR = timedelta(minutes=1)


class Estimate(BaseModel):
    chance: float
    need: str | None
    moments: int  # the earlier ones with the same recent calls


class Checked(BaseModel):
    """One of the sessions that the score rests on."""

    session: UUID
    agent: str
    moments: int = 0
    needed: int = 0
    flagged: int = 0
    caught: int = 0
    named: int = 0  # caught, and for the right tool or code


class Score(BaseModel):
    learnt_sessions: int
    checked: list[Checked]
    moments: int
    needed: int
    flagged: int
    caught: int
    named: int
    base_rate: float
    precision: float | None
    recall: float | None


class Forecast(BaseModel):
    sessions: int
    estimates: dict[str, Estimate]
    score: Score | None = None

    def estimate(self, agent: str, recent: tuple[str, ...]) -> Estimate | None:
        """Return the estimate for these recent calls, or for fewer of them if cases are too few."""
        known = (self.estimates.get(key) for key in _contexts(agent, recent))
        return next(filter(None, known), None)


def current(by: Person) -> Forecast:
    """Learn from the sessions that this person may see, and share it with all who see the same."""
    now, key = clock.now(), by.visibility.key
    if stored := StoredForecast.objects.filter(key=key, learnt_at__gt=now - _FRESH_FOR).first():
        return Forecast.model_validate(stored.data)
    # What follows in a running session is not known yet, so it teaches nothing.
    ended = Session.objects.visible_to(by).filter(mode=Mode.LIVE).exclude(status=Status.RUNNING)
    newest = list(ended.only("id", "agent").order_by("-created_at")[:_MAX_SESSIONS])
    history = trails(newest[::-1], _LAST_EVENTS)
    forecast = _learn(history)
    if len(history) >= FEWEST_SESSIONS:
        forecast.score = _score(history)
        row = {"learnt_at": now, "data": forecast.model_dump(mode="json")}
        StoredForecast.objects.filter(learnt_at__lte=now - _FRESH_FOR).delete()
        StoredForecast.objects.update_or_create(key=key, defaults=row)
    return forecast


def _contexts(agent: str, recent: tuple[str, ...]) -> list[str]:
    """Return the keys to look an estimate up by, the longest history first.

    An empty history means a session's start, so it is never a fallback.
    """
    return [jsontext.digest([agent, recent[skip:]]) for skip in range(len(recent) or 1)]


def _learn(history: Sequence[Trail]) -> Forecast:
    followers: dict[str, Counter[str | None]] = defaultdict(Counter)
    for trail in history:
        for moment in trail.moments():
            for key in _contexts(trail.agent, moment.recent):
                followers[key][moment.need] += 1
    estimates = {
        key: Estimate(
            chance=1 - seen[None] / seen.total(),
            need=next((need for need, _ in seen.most_common() if need), None),
            moments=seen.total(),
        )
        for key, seen in followers.items()
        if seen.total() >= _FEWEST_MOMENTS
    }
    return Forecast(sessions=len(history), estimates=estimates)


def _score(history: Sequence[Trail]) -> Score:
    split = round(len(history) * _LEARNT_SHARE)
    older = _learn(history[:split])
    checked = [_check(older, trail) for trail in history[split:]]
    moments, needed, flagged, caught, named = (
        sum(getattr(each, name) for each in checked)
        for name in ("moments", "needed", "flagged", "caught", "named")
    )
    return Score(
        learnt_sessions=split,
        checked=checked,
        moments=moments,
        needed=needed,
        flagged=flagged,
        caught=caught,
        named=named,
        base_rate=needed / moments,
        precision=caught / flagged if flagged else None,
        recall=caught / needed if needed else None,
    )


def _check(forecast: Forecast, trail: Trail) -> Checked:
    checked = Checked(session=trail.session, agent=trail.agent)
    for moment in trail.moments():
        estimate = forecast.estimate(trail.agent, moment.recent)
        checked.moments += 1
        checked.needed += moment.need is not None
        if estimate and estimate.chance >= LIKELY:
            checked.flagged += 1
            checked.caught += moment.need is not None
            checked.named += moment.need == estimate.need
    return checked
