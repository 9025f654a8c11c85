"""Times are sent in UTC; `static/js/times.js` rewrites them in the viewer's zone."""

from datetime import UTC, datetime, timedelta, tzinfo
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.safestring import SafeString

from agentconsole.core import clock


def duration(length: timedelta | float | None) -> str:
    """Format a duration in its two largest units, as in `4m 12s`. A number means seconds."""
    if length is None or isinstance(length, str):
        return ""
    seconds = max(0, length.total_seconds() if isinstance(length, timedelta) else length)
    if 0 < seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes}m"
    if minutes >= 10:
        return f"{minutes}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def local_time(moment: datetime | str | None, style: str = "short") -> SafeString:
    """Render a `<time>` element that the browser shows in its own zone.

    The styles are `short`, `seconds`, `full` and `date`, and also `ago`, `since` and `left`, which
    keep counting.
    """
    if not moment:
        return SafeString("")
    moment = (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(UTC)
    age = round((clock.now() - moment).total_seconds())
    relative = {"ago": f"{duration(age)} ago", "since": duration(age), "left": duration(-age)}
    text = relative.get(style) or f"{moment:%Y-%m-%d %H:%M} UTC"
    stamp = moment.isoformat(timespec="milliseconds")
    return format_html('<time datetime="{}" data-style="{}">{}</time>', stamp, style, text)


def viewer_zone(request: HttpRequest) -> tzinfo:
    """Return the viewer's time zone, from the cookie that every page sets."""
    try:
        return ZoneInfo(unquote(request.COOKIES.get("timezone", "UTC")))
    except (KeyError, ValueError, OSError):
        return UTC
