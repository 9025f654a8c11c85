"""Rewrites a headline after a modification, where the tool's own summary cannot be run again."""

import re
from collections import Counter
from decimal import Decimal
from typing import Any

from agentconsole.core.display.text import shortened
from agentconsole.runtime import jsontext, numerals
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.tools import plain_headline
from interventions.context import ids
from interventions.models import Interrupt

_NUMBER = re.compile(r"(?<![\w.,-])-?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?(?!\w|[.,-]\d)")
_MAX_VALUE_CHARS = 60
_MAX_LISTED = 6

Span = tuple[int, int]


def after_modification(interrupt: Interrupt, args: JsonObject) -> str:
    """Put the new values in place of the old ones, or else list them after the tool's name."""
    old, new = interrupt.shown_args or {}, interrupt.shown(args) or {}
    return _substituted(interrupt.summary, old, new) or _listed(interrupt, new)


def _substituted(headline: str, old: JsonObject, new: JsonObject) -> str | None:
    """Return None unless it is certain where each changed value stands, and that none is left."""
    places = {name: _places(headline, value) for name, value in old.items()}
    owners = Counter(at for spans in places.values() for span in spans for at in range(*span))
    # Any other number, such as a total, may have been worked out from the old values.
    if any(each.isdigit() and at not in owners for at, each in enumerate(headline)):
        return None
    edits = []
    for name in _changed(old, new):
        spans = places.get(name, [])
        is_shared = any(owners[at] > 1 for span in spans for at in range(*span))
        if len(spans) != 1 or is_shared or not _is_plain(new.get(name)):
            return None
        edits.append((spans[0], new[name]))
    for (start, end), value in sorted(edits, reverse=True):
        headline = headline[:start] + _written_like(value, headline[start:end]) + headline[end:]
    return headline


def _places(headline: str, value: Any) -> list[Span]:
    if not _is_plain(value):
        return []
    if (number := _number(value)) is not None:
        found = _NUMBER.finditer(headline)
        return [each.span() for each in found if Decimal(each[0].replace(",", "")) == number]
    return [each.span() for each in re.finditer(rf"(?<!\w){re.escape(value)}(?!\w)", headline)]


def _written_like(value: Any, old: str) -> str:
    """Keep the old number's separators and decimals, but never round the new one."""
    number = _number(value)
    if number is None or not _NUMBER.fullmatch(old):
        return str(value)
    decimals = max(len(old.partition(".")[2]), len(f"{number:f}".partition(".")[2].rstrip("0")))
    return format(number, f"{',' if ',' in old else ''}.{decimals}f")


def _listed(interrupt: Interrupt, new: JsonObject) -> str:
    names = _changed(interrupt.shown_proposed_args or {}, new)
    if target := ids.target(interrupt.tool, new, interrupt.customer_id):
        names.append(target.key)
    shown = [f"{name} {_written(new.get(name))}" for name in dict.fromkeys(names)]
    more = [f"and {len(shown) - _MAX_LISTED} more"] if len(shown) > _MAX_LISTED else []
    listed = ", ".join(shown[:_MAX_LISTED] + more)
    return ": ".join(filter(None, [plain_headline(interrupt.tool), listed]))


def _changed(old: JsonObject, new: JsonObject) -> list[str]:
    return [name for name in new | old if not jsontext.same(old.get(name), new.get(name))]


def _written(value: Any) -> str:
    text = value if isinstance(value, str) else jsontext.dumps_exactly(value)
    return "empty" if value in (None, "") else shortened(text, _MAX_VALUE_CHARS)


def _is_plain(value: Any) -> bool:
    is_text = isinstance(value, str) and 0 < len(value) <= _MAX_VALUE_CHARS
    return is_text or (not isinstance(value, str) and _number(value) is not None)


def _number(value: Any) -> Decimal | None:
    text = str(value)
    is_number = numerals.is_numeral(text) and numerals.is_in_range(text)
    return Decimal(text) if is_number and not numerals.has_leading_zero(text) else None
