"""Gives a job to each outside session that has a call which is running or has been decided."""

from typing import Any

from django.db import migrations
from django.db.models import Min


def add_jobs(apps: Any, schema_editor: object) -> None:
    Job = apps.get_model("console_core", "Job")
    due = apps.get_model("console_outside", "OutsideCall").objects.exclude(due_at=None)
    Job.objects.bulk_create(
        Job(kind="outside.due_calls", key=str(session_id), session_id=session_id, due_at=due_at)
        for session_id, due_at in due.values_list("session_id").annotate(Min("due_at"))
    )


class Migration(migrations.Migration):
    dependencies = [("console_core", "0002_jobs"), ("console_outside", "0003_move_verdicts")]

    operations = [migrations.RunPython(add_jobs, migrations.RunPython.noop)]
