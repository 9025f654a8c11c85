from typing import Any

from django.db import migrations
from django.db.models import F

_COPIED = (
    *("id", "session_id", "call_id", "agent", "customer_id", "tool", "effect", "summary", "args"),
    *("secret", "facts", "rule", "schema", "locked", "modifiable", "search_text"),
)
_BATCH = 500


def move_verdicts(apps: Any, schema_editor: Any) -> None:
    """Release 0.1.0 stored a rule's verdict on an outside call as a request with no event."""
    calls = apps.get_model("console_outside", "OutsideCall").objects
    record = apps.get_model("agent_sessions", "CallRecord")
    requests = apps.get_model("interventions", "Interrupt").objects
    # One that somebody wrote a note on stays a request, so that the note is kept.
    verdicts = requests.filter(opened_seq=0, notes=None)
    while batch := list(verdicts[:_BATCH]):
        record.objects.bulk_create(
            record(
                **{name: getattr(each, name) for name in _COPIED},
                is_verdict=True,
                created_at=each.opened_at,
                denial=each.reason if each.status == "rejected" else "",
                outcome=each.call_outcome,
            )
            for each in batch
        )
        ids = [each.id for each in batch]
        calls.filter(latest__in=ids).update(latest=None)
        calls.filter(first__in=ids).update(verdict=F("first"), first=None)
        requests.filter(id__in=ids).delete()


class Migration(migrations.Migration):
    dependencies = [("console_outside", "0002_verdicts")]

    operations = [migrations.RunPython(move_verdicts)]
