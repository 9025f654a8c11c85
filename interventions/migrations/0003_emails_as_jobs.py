"""Moves each email that is still owed to the job queue, with its due time and its attempts."""

from itertools import islice
from typing import Any

from django.db import migrations


def add_jobs(apps: Any, schema_editor: object) -> None:
    Job = apps.get_model("console_core", "Job")
    owed = apps.get_model("interventions", "Notice").objects.exclude(email_at=None)
    rows = owed.order_by("id").values(
        "id", "person_id", "interrupt__session_id", "email_at", "email_attempts"
    )
    jobs = (
        Job(
            kind="email",
            key=str(row["id"]),
            lane=str(row["person_id"]),
            session_id=row["interrupt__session_id"],
            due_at=row["email_at"],
            attempts=row["email_attempts"],
        )
        for row in rows.iterator()
    )
    while batch := list(islice(jobs, 1000)):
        Job.objects.bulk_create(batch, ignore_conflicts=True)


class Migration(migrations.Migration):

    dependencies = [
        ("console_core", "0002_jobs"),
        ("interventions", "0002_stale_facts"),
    ]

    operations = [
        migrations.RunPython(add_jobs, migrations.RunPython.noop),
        migrations.RemoveIndex(model_name="notice", name="notice_email"),
        migrations.RemoveField(model_name="notice", name="email_at"),
        migrations.RemoveField(model_name="notice", name="email_attempts"),
    ]
