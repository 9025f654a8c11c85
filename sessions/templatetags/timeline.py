"""`{% load timeline %}`. The page also needs `{% stylesheets "timeline" %}`."""

from collections.abc import Iterable
from typing import Any

from django import template

from sessions.files import IMAGE_TYPES, StoredEvidence
from sessions.log.events import FileRef
from sessions.models import Session
from sessions.timeline import stretches

register = template.Library()

_COMPACT_EVENTS = 40


@register.inclusion_tag("sessions/timeline/list.html")
def timeline(session: Session, compact: bool = False, through: int | None = None) -> dict[str, Any]:
    """Render the end of a session's timeline. A compact one adds the start, and has no controls."""
    size = _COMPACT_EVENTS if compact else stretches.PAGE_EVENTS
    stretch = stretches.ending_at(
        session.id, through or session.last_seq, size=size, evidence=not compact
    )
    opening = stretches.opening(session.id, before=stretch.start) if compact else None
    return {"session": session, "stretch": stretch, "opening": opening, "compact": compact}


@register.inclusion_tag("sessions/exhibits.html")
def exhibits(
    session: Session, evidence: Iterable[StoredEvidence | dict[str, Any]]
) -> dict[str, Any]:
    return {
        "session": session,
        "exhibits": [StoredEvidence.model_validate(each) for each in evidence],
    }


@register.filter
def is_image(file: FileRef) -> bool:
    return file.media_type in IMAGE_TYPES


@register.filter
def percent(fraction: float, plus: float = 0) -> str:
    return f"{min(1, fraction + plus):.2%}"


@register.filter
def columns(rows: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


@register.filter
def cells(row: dict[str, Any], names: list[str]) -> list[tuple[bool, Any]]:
    """Return, for each column, whether the row has it and its value."""
    return [(name in row, row.get(name)) for name in names]
