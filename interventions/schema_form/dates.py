"""Parses dates and times as people type them. An ambiguous one is refused, never guessed."""

import re
from datetime import date, datetime

from interventions.schema_form.numbers import Unreadable, plain_digits

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年 ] ?(\d\d?) ?[-/.月 ] ?(\d\d?) ?[.日]?")
_YEAR_LAST = re.compile(r"(\d\d?) ?[-/. ] ?(\d\d?) ?[-/. ] ?(\d{4})")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})"
_IN_WORDS = [
    re.compile(rf"{first}[-., ]*{second}[-., ]+(?P<year>\d{{4}})")
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]
_MOMENT = re.compile(
    r"(?P<date>.+?)(?:t|,? (?:at )?)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d{1,6})?)?)"
    r" ?(?P<half>am|pm)? ?(?P<zone>z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)?"
)
_ISO_MOMENT = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[+-]\d\d:\d\d)?", re.ASCII)


def read_date(typed: str) -> date:
    try:
        return date(*_parts(plain_digits(typed).lower()))
    except Unreadable:
        raise
    except ValueError:
        raise Unreadable("There is no such date") from None


def read_moment(typed: str, *, needs_zone: bool) -> datetime:
    found = _MOMENT.fullmatch(plain_digits(typed).lower())
    if not found:
        raise Unreadable("Type a date and a time, as in 2030-01-31 14:30 +01:00")
    if needs_zone and not found["zone"]:
        raise Unreadable("Add the time zone, as in UTC or +01:00")
    day, hour = read_date(found["date"]), int(found["hour"])
    if found["half"]:
        if not 1 <= hour <= 12:
            raise Unreadable("There is no such time")
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    offset = (found["zone"].lstrip("zutcgm") or "Z") if found["zone"] else ""
    try:
        return datetime.fromisoformat(f"{day}T{hour:02}{found['rest']}{offset}")
    except ValueError:
        raise Unreadable("There is no such time") from None


def iso_moment(typed: str, *, needs_zone: bool) -> str:
    """Return a typed date and time in ISO form.

    Text that is already in that form is kept as it is, since the tool may pass it on as text.
    """
    iso = _ISO_MOMENT.fullmatch(typed.strip())
    # Python keeps only six digits of a second.
    moment = read_moment(iso[1] + (iso[2] or "") if iso else typed, needs_zone=needs_zone)
    if iso:
        return iso[0]
    names_utc = typed.strip().lower().endswith(("z", "utc", "gmt"))
    return moment.isoformat().replace("+00:00", "Z") if names_utc else moment.isoformat()


def _parts(text: str) -> tuple[int, int, int]:
    if found := _YEAR_FIRST.fullmatch(text):
        return int(found[1]), int(found[2]), int(found[3])
    if found := _YEAR_LAST.fullmatch(text):
        month, day = sorted((int(found[1]), int(found[2])))
        if 0 < month < day <= 12:
            readings = f"{found[3]}-{month:02}-{day:02} or {found[3]}-{day:02}-{month:02}"
            raise Unreadable(f"This can be read in two ways. Type {readings}")
        return int(found[3]), month, day
    for found in filter(None, (form.fullmatch(text) for form in _IN_WORDS)):
        for number, name in enumerate(_MONTHS, start=1):
            if name.startswith(found["month"]):
                return int(found["year"]), number, int(found["day"])
    raise Unreadable("Type a date with its whole year, as in 2030-01-31")
