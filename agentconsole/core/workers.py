"""Which processes are running turns."""

from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet

from agentconsole.core import clock
from agentconsole.core.http.banners import Banner
from agentconsole.core.models import Heartbeat

BEAT = timedelta(seconds=5)


def alive() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(seen_at__gt=clock.now() - 4 * BEAT)


def warning() -> Banner | None:
    """Return a banner if no worker is running.

    Without Redis there is none, since the web process runs the turns itself.
    """
    if settings.CONFIG.redis_url and not alive().exists():
        text = "No worker is running. Decisions are kept, but no agent goes on until one starts."
        return Banner(text, "danger")
    return None
