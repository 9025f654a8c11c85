"""Notes, for the sessions that are under way, whether the customer has an unread message."""

from typing import Any

from django.db import migrations, models
from django.db.models import Max, Q

import agentconsole.core.fields
from agentconsole.runtime import masking


def find_unread_messages(apps: Any, schema_editor: object) -> None:
    sessions = apps.get_model("agent_sessions", "Session").objects
    requests = apps.get_model("interventions", "Interrupt").objects
    asking = requests.filter(status="open").values("session_id")
    under_way = Q(status__in=["running", "waiting"]) | Q(id__in=asking)
    for root in sessions.filter(under_way, root_id=None).only("id"):
        reads = root.events.filter(type__in=["messages.read", "turn.started"])
        read_through = reads.aggregate(seq=Max("seq"))["seq"] or 0
        theirs = requests.filter(session__in=sessions.filter(Q(id=root.id) | Q(root_id=root.id)))
        sessions.filter(id=root.id).update(read_through=read_through)
        theirs.filter(status="open").update(read_through=read_through)
        unread = root.events.filter(type="message.received", seq__gt=read_through).order_by("-seq")
        newest = next((e for e in unread if e.data.get("author", "customer") == "customer"), None)
        if newest is None:
            continue
        sessions.filter(id=root.id).update(last_message=newest.seq)
        for request in theirs.filter(Q(status="open") | Q(resolved_at__gt=newest.at)):
            text = masking.mask_in_text(newest.data["text"], request.args or {}, request.secret)
            theirs.filter(id=request.id).update(
                last_message=newest.seq,
                read_through=read_through,
                unread_text=text[:200],
                storm=None if request.status == "open" else request.storm_id,
            )


class Migration(migrations.Migration):

    dependencies = [
        ('interventions', '0004_request_context'),
        ('agent_sessions', '0005_unread_messages'),
    ]

    operations = [
        migrations.AddField(
            model_name='interrupt',
            name='last_message',
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name='interrupt',
            name='looked_up_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='interrupt',
            name='read_through',
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name='interrupt',
            name='unread_text',
            field=agentconsole.core.fields.LabelField(db_default='', default=''),
        ),
        migrations.RunPython(find_unread_messages, migrations.RunPython.noop),
    ]
