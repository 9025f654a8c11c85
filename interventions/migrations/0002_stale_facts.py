from typing import Any

from django.db import migrations, models
from django.db.models import Exists, OuterRef


def mark_modified_outside_calls(apps: Any, schema_editor: Any) -> None:
    """A modified request, and any later one about the same call, has the first request's facts."""
    requests = apps.get_model("interventions", "Interrupt").objects
    modified = requests.filter(
        session=OuterRef("session"),
        call_id=OuterRef("call_id"),
        opened_seq__lte=OuterRef("opened_seq"),
        revision__gt=1,
    )
    requests.filter(Exists(modified), session__mode="outside").update(facts_stale=True)


class Migration(migrations.Migration):
    dependencies = [("interventions", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="interrupt",
            name="facts_stale",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.RunPython(mark_modified_outside_calls, migrations.RunPython.noop),
    ]
