"""Internal notes on a request. The agent reads a decision's comment, but never a note."""

from django.conf import settings

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.fields import storable
from agentconsole.core.problems import Invalid
from interventions import announcements, audit_entries, lookup
from interventions.models import Interrupt, Note


def add_note(interrupt_id: lookup.InterruptId, text: str, *, by: Person) -> Note:
    """Add a note to a request, whether it is open or closed."""
    require(by, Permission.DECIDE)
    text = checked_text(text, "text")
    if not text:
        raise Invalid.field("text", "Write the note first.")
    with lookup.locked_for(interrupt_id, by) as (_, interrupt):
        note = attach(interrupt, text, by, Note.Occasion.NOTE)
        audit_entries.record("interrupt.noted", interrupt, by=by, comment=text)
    return note


def notes_of(interrupt: Interrupt, *, by: Person) -> list[Note]:
    require(by, Permission.READ)
    return list(interrupt.notes.select_related("by__user"))


def attach(interrupt: Interrupt, text: str, by: Person, occasion: Note.Occasion) -> Note:
    announcements.changed("notes", interrupt.id)
    return Note.objects.create(interrupt=interrupt, by=by, occasion=occasion, text=text)


def checked_text(text: str, field: str) -> str:
    """Normalize a comment or a note, and check its length.

    A browser's form and a program then store the same text.
    """
    text = storable(text).replace("\r\n", "\n").strip()
    if len(text) > (most := settings.CONFIG.limits.message_chars):
        raise Invalid.field(field, f"Must be at most {most:,} characters, not {len(text):,}.")
    return text
