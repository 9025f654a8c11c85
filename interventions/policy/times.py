"""Time zones in conditions, and times that are written without one."""

import functools
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from interventions.policy.operators import Undecidable


@functools.cache
def zone_names() -> frozenset[str]:
    return frozenset(available_timezones())


def find_zone(name: str) -> tzinfo | None:
    """Return the zone with a name such as `Europe/Berlin`, or an offset such as `+02:00`."""
    if name in zone_names():
        return ZoneInfo(name)
    try:
        return datetime.strptime(name if name[:1] in "+-" else f"+{name}", "%z").tzinfo
    except ValueError:
        return None


def read_in_zone(text: str, zone: str) -> datetime:
    """Read an ISO date or time. `zone` applies if the text gives no offset of its own."""
    if (found := find_zone(zone)) is None:
        raise Undecidable("its time zone is not known")
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or found).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Undecidable("a time is not written like 2030-01-31T09:00:00") from None
