"""Lists the conversations that people already hold, and checks those whose customer is waiting.

Old conversations that were never handed back would flood the queue, so each of the others is first
checked when its customer writes again.
"""

from typing import Any

from django.db import migrations
from django.db.models import Max, Min, Q


def list_held(apps: Any, schema_editor: object) -> None:
    HeldConversation = apps.get_model("interventions", "HeldConversation")
    Job = apps.get_model("console_core", "Job")
    people = apps.get_model("console_accounts", "Person").objects
    holders = dict(people.values_list("user__username", "id"))
    sessions = apps.get_model("agent_sessions", "Session").objects.exclude(taken_over_by="")
    events = apps.get_model("agent_sessions", "EventRow").objects
    for pk, name, status, updated_at in list(
        sessions.values_list("id", "taken_over_by", "status", "updated_at")
    ):
        if name not in holders:
            continue
        log = events.filter(session_id=pk)
        last = log.aggregate(
            taken=Max("at", filter=Q(type="conversation.taken_over")),
            reply=Max("seq", filter=Q(type="agent.replied")),
        )
        unread = log.filter(type="message.received", seq__gt=last["reply"] or 0)
        is_waiting = status != "idle"
        taken_at = last["taken"] or updated_at
        since = unread.aggregate(at=Min("at"))["at"] or taken_at
        HeldConversation.objects.create(
            session_id=pk,
            holder_id=holders[name],
            taken_at=taken_at,
            waiting_since=since if is_waiting else None,
            unread=unread.count() if is_waiting else 0,
        )
        if is_waiting:
            Job.objects.get_or_create(kind="held-conversation", key=str(pk), session_id=pk)


class Migration(migrations.Migration):

    dependencies = [
        ("console_core", "0002_jobs"),
        ("interventions", "0010_held_conversations"),
    ]

    operations = [migrations.RunPython(list_held, migrations.RunPython.noop)]
