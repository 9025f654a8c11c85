"""The lists that browsers are showing. Each is queried and encoded once, for all who show it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from time import monotonic

from django.template.loader import render_to_string

from agentconsole.accounts.models import Person
from agentconsole.runtime import jsontext
from interventions.inbox.queries import inbox as queue

_PLAIN = [queue.Filters(tab=tab) for tab in ("mine", "unassigned", "all")]
_SEARCH_GAP = 1.0
_REREAD_SHARED = 2.0
_REREAD_OTHERS = 15.0
_MAX_REREAD = 10
_MAX_DRAWN = 5000

_serials = count(1)


@dataclass(frozen=True)
class View:
    filters: queue.Filters
    limit: int
    owner: str | None  # only "Mine" differs from person to person


@dataclass(frozen=True)
class Listing:
    rows: dict[str, str]
    more: bool
    changed: frozenset[str]  # the keys of the rows that differ from the previous listing
    follows: int = 0
    serial: int = field(default_factory=_serials.__next__)

    def part(self, last_sent: int) -> str:
        return self._changes if last_sent and last_sent == self.follows else self._whole

    @cached_property
    def _changes(self) -> str:
        return self._encode({key: self.rows[key] for key in self.changed})

    @cached_property
    def _whole(self) -> str:
        return self._encode(self.rows)

    def _encode(self, rows: dict[str, str]) -> str:
        return jsontext.dumps({"order": list(self.rows), "rows": rows, "more": self.more})


class Listings:
    def __init__(self) -> None:
        self.current: dict[View, Listing] = {}
        self._read_at: dict[View, float] = {}
        self._stale: set[View] = set()
        self._drawn: dict[object, str] = {}

    def note_changes(self, ids: set[str], assignees: set[str]) -> None:
        """Mark the lists that these changes may affect as stale.

        A person's own list is marked only if a change concerns them or one of its rows.
        """
        for view, listing in self.current.items():
            is_touched = view.owner in assignees or not ids.isdisjoint(listing.rows)
            if view.owner is None or is_touched:
                self._stale.add(view)

    def update(self, wanted: Mapping[View, Person]) -> None:
        now = monotonic()
        ages = {view: now - self._read_at[view] for view in wanted if view in self.current}
        due = {view for view in wanted if view not in ages or self._is_due(view, ages[view])}
        # Pushes can be lost, so every list is also read again now and then, a few at a time.
        old = [view for view, age in ages.items() if age > _reread_after(view)]
        due.update(sorted(old, key=_reread_after)[:_MAX_REREAD])
        self.current = {
            v: self._read(v, wanted[v]) if v in due else self.current[v] for v in wanted
        }
        self._read_at = {view: now if view in due else self._read_at[view] for view in wanted}
        self._stale = (self._stale - due) & wanted.keys()

    def _is_due(self, view: View, age: float) -> bool:
        return view in self._stale and (view.filters in _PLAIN or age >= _SEARCH_GAP)

    def _read(self, view: View, person: Person) -> Listing:
        found = queue.rows(person, view.filters, limit=view.limit)
        rows = {row_key(row): self._draw(row) for row in found.items}
        last = self.current.get(view)
        if last is None:
            return Listing(rows, found.more, frozenset(rows))
        if list(rows.items()) == list(last.rows.items()) and found.more == last.more:
            return last
        changed = frozenset(key for key, html in rows.items() if last.rows.get(key) != html)
        return Listing(rows, found.more, changed, follows=last.serial)

    def _draw(self, row: queue.Row) -> str:
        r = row.interrupt
        looks = (
            *(row_key(row), row.count, r.id, r.revision, r.rank, r.assignee_id, len(r.approvers)),
            *(r.deadline_at, r.deadline_missed, r.escalated_at, row.to_check, r.last_message),
        )
        if looks not in self._drawn:
            if len(self._drawn) >= _MAX_DRAWN:
                self._drawn.clear()
            self._drawn[looks] = render_to_string("inbox/row.html", {"row": row}).strip()
        return self._drawn[looks]


def row_key(row: queue.Row) -> str:
    return f"storm-{row.storm.pk}" if row.storm else str(row.interrupt.pk)


def _reread_after(view: View) -> float:
    return _REREAD_SHARED if view.owner is None and view.filters in _PLAIN else _REREAD_OTHERS
