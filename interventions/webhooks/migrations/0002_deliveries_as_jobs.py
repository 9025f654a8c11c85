"""Gives each pending delivery a job, with the due time and the failures that it had."""

from itertools import islice
from typing import Any

from django.db import migrations


def add_jobs(apps: Any, schema_editor: object) -> None:
    Job = apps.get_model("console_core", "Job")
    pending = apps.get_model("console_webhooks", "Delivery").objects.exclude(due_at=None)
    rows = pending.order_by("created_at").values(
        "id", "webhook_id", "webhook__format", "session_id", "due_at", "failures"
    )
    jobs = (
        Job(
            kind=f"webhook.{row['webhook__format']}",
            key=str(row["id"]),
            lane=str(row["webhook_id"]),
            session_id=row["session_id"],
            due_at=row["due_at"],
            attempts=row["failures"],
        )
        for row in rows.iterator()
    )
    while batch := list(islice(jobs, 1000)):
        Job.objects.bulk_create(batch, ignore_conflicts=True)


class Migration(migrations.Migration):

    dependencies = [
        ("console_core", "0002_jobs"),
        ("console_webhooks", "0001_initial"),
    ]

    operations = [migrations.RunPython(add_jobs, migrations.RunPython.noop)]
