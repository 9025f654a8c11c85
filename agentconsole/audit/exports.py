"""Streams entries as CSV or JSON Lines, oldest first, in constant memory."""

import csv
import io
import unicodedata
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import asdict
from typing import Any, Literal

from django.core.handlers.asgi import ASGIRequest
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from agentconsole.accounts.models import Person
from agentconsole.audit.chain import COMMAND_LINE, record
from agentconsole.audit.models import Entry
from agentconsole.audit.schemas import AuditEntry
from agentconsole.audit.search import Filters, find_entries
from agentconsole.core import clock
from agentconsole.core.db.database import query
from agentconsole.core.http.api.bodies import render_json
from agentconsole.runtime import jsontext

Format = Literal["csv", "jsonl"]

_MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl; charset=utf-8"}
_FIRST = ("seq", "at", "action", "actor", "agent", "tool", "session", "customer", "subject")
_FROM_DETAILS = (
    *("comment", "outcome", "proposed_args", "executed_args"),
    *("rules", "policy_version", "model", "role"),
)
_LAST = ("details", "erased", "hash")
_BATCH = 500


class Export:
    """An export of matching entries.

    It is recorded in the chain before the first byte is sent, and holds nothing later than that
    entry.
    """

    def __init__(self, filters: Filters, kind: Format, *, by: Person | None) -> None:
        found = find_entries(filters, by=by)
        self.kind = kind
        self.end = _record(filters, kind, by).seq
        self._entries = found.filter(seq__lte=self.end).order_by("seq")

    def chunks(self) -> Iterator[tuple[bytes, int]]:
        """Yield the export in chunks, each with the number of its last entry."""
        if self.kind == "csv":
            # Without the byte order mark, Excel reads UTF-8 as the local code page.
            yield b"\xef\xbb\xbf" + _csv([_FIRST + _FROM_DETAILS + _LAST]), 0
        for batch in _batches(self._entries):
            shown = [dict(AuditEntry.of(entry)) for entry in batch]
            yield _csv(map(_row, shown)) if self.kind == "csv" else _lines(shown), batch[-1].seq

    def response(self, request: HttpRequest) -> StreamingHttpResponse:
        content = (chunk for chunk, _ in self.chunks())
        name = f"audit-{clock.now():%Y%m%d-%H%M%S}.{self.kind}"
        return StreamingHttpResponse(
            # Under ASGI, Django would read a plain iterator to its end before sending any of it.
            _one_at_a_time(content) if isinstance(request, ASGIRequest) else content,
            content_type=_MEDIA_TYPES[self.kind],
            headers={"Content-Disposition": f'attachment; filename="{name}"'},
        )


def _record(filters: Filters, kind: Format, by: Person | None) -> Entry:
    used = {name: str(value) for name, value in asdict(filters).items() if value}
    summary = f"Filtered by {', '.join(used)}" if used else "Everything"
    if filters.q:
        used["q"] = "(not kept)"  # it may name a customer, and no erasure could find it here
    return record(
        "audit.exported",
        by=by or COMMAND_LINE,
        subject=f"Audit log as {kind.upper()}",
        session_id=filters.session,
        customer_id=filters.customer.strip(),
        details={"summary": summary, "filters": used},
    )


def _batches(entries: QuerySet[Entry]) -> Iterator[list[Entry]]:
    last = 0
    while batch := list(entries.filter(seq__gt=last)[:_BATCH]):
        yield batch
        last = batch[-1].seq


async def _one_at_a_time(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while chunk := await query(lambda: next(chunks, b"")):
        yield chunk


def _lines(entries: list[dict[str, Any]]) -> bytes:
    text = "".join(render_json(entry) + "\n" for entry in entries)
    for separator in "\x85\u2028\u2029":  # some readers end a line at these
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text.encode()


def _row(entry: dict[str, Any]) -> list[str]:
    details = entry["details"] or {}
    entry["at"], entry["session"] = entry["at"].isoformat(), str(entry["session"] or "")
    values = [*map(entry.get, _FIRST), *map(details.get, _FROM_DETAILS), *map(entry.get, _LAST)]
    return [_cell(value) for value in values]


def _cell(value: Any) -> str:
    """Write a value as a CSV cell.

    Text that a spreadsheet could run as a formula gets a leading apostrophe.
    """
    text = value if isinstance(value, str) else "" if value is None else jsontext.dumps(value)
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])
    risky = text.startswith(("\t", "\r", "\n")) or start in ("=", "+", "-", "@")
    return ("'" if risky else "") + text.replace("\0", "\\u0000")


def _csv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    # Unquoted, a semicolon would start a new cell wherever that is the list separator.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")
