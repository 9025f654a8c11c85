"""Limits each user's requests in this process, to a rate with two seconds' worth of burst."""

import threading
from time import monotonic

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from ninja.throttling import BaseThrottle

from agentconsole.core.db.database import OUTAGES
from agentconsole.core.http import refusals
from agentconsole.core.problems import TooMany

_BURST_SECONDS = 2
_MAX_REMEMBERED = 10_000

_lock = threading.Lock()
_paid_until: dict[object, float] = {}


def admits(who: object) -> bool:
    rate = settings.CONFIG.limits.requests_per_second
    with _lock:
        now = monotonic()
        until = max(_paid_until.get(who, now), now) + 1 / rate
        if until > now + _BURST_SECONDS:
            return False
        _paid_until.pop(who, None)
        _paid_until[who] = until
        if len(_paid_until) > _MAX_REMEMBERED:
            del _paid_until[next(iter(_paid_until))]
    return True


def too_many() -> TooMany:
    rate = settings.CONFIG.limits.requests_per_second
    return TooMany(f"One user may send {rate} requests a second. Slow down.")


class ApiThrottle(BaseThrottle):
    def allow_request(self, request: HttpRequest) -> bool:
        user_id = getattr(getattr(request, "auth", None), "user_id", None)
        return admits(str(user_id) if user_id else hash(request.headers.get("Authorization")))


class PageThrottle(MiddlewareMixin):
    """Limits pages by the login, or by the address of someone who has none."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if refusals.is_for_programs(request.path):
            return None
        try:
            who = request.session.get(SESSION_KEY) or request.META.get("REMOTE_ADDR")
        except OUTAGES as error:
            return refusals.refuse_error(request, error)
        return None if admits(who) else refusals.refuse(request, too_many())
