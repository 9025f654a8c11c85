"""Records on each sub-agent's session, and on each fork, the agent whose work it is."""

from typing import Any

from django.db import migrations
from django.db.models import F, OuterRef, Q, Subquery, TextField, Value
from django.db.models.functions import Coalesce, NullIf

import agentconsole.core.fields


def fill_root_agent(apps: Any, schema_editor: object) -> None:
    """Each round copies the name one step down, from a parent or from a fork's original."""
    sessions = apps.get_model("agent_sessions", "Session").objects
    owner = Coalesce(NullIf("root_agent", Value("")), "agent", output_field=TextField())
    source = sessions.filter(id=Coalesce(OuterRef("parent_id"), OuterRef("forked_from_id")))
    inherited = Subquery(source.values(owner=owner)[:1])
    derived = sessions.filter(Q(parent__isnull=False) | Q(forked_from__isnull=False))
    outdated = derived.alias(inherited=inherited).exclude(root_agent=F("inherited"))
    while outdated.update(root_agent=inherited):
        pass


class Migration(migrations.Migration):

    dependencies = [
        ("agent_sessions", "0002_call_records"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="root_agent",
            field=agentconsole.core.fields.LabelField(db_default="", default=""),
        ),
        migrations.RunPython(fill_root_agent, migrations.RunPython.noop),
    ]
