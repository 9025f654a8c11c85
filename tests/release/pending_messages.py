"""Leaves emails and deliveries pending in the tables of 0.1.0, upgrades, and prints what goes out.

python -m tests.release.pending_messages RECEIVER_URL, with an empty database.
"""

import json
import sys
import uuid
from datetime import timedelta

import django
from django.core import mail
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test import override_settings

from agentconsole.core import clock

django.setup()

from agentconsole.core import jobs  # noqa: E402
from interventions.webhooks.models import Delivery  # noqa: E402


def store_as_released(url):
    apps = ("console_core", "console_accounts", "console_webhooks", "interventions")
    executor = MigrationExecutor(connection)
    user_table = executor.loader.graph.leaf_nodes("auth")
    old = executor.migrate([*user_table, *((app, "0001_initial") for app in apps)]).apps

    def create(model, **fields):
        return old.get_model(model).objects.create(**fields)

    now, later = clock.now(), clock.now() + timedelta(hours=1)
    user = create("auth.User", username="olga", email="olga@example.com")
    person = create("console_accounts.Person", user=user, role="operator")
    storm = create("interventions.Storm", threshold=5, started_at=now, last_at=now, quiet_at=now)
    for title, due_at, attempts in [("due", now, 0), ("later", later, 7), ("sent", None, 1)]:
        email = {"email_at": due_at, "email_attempts": attempts}
        create("interventions.Notice", person=person, storm=storm, title=title, **email)
    for name, form, fields in [
        ("due", "json", {}),
        ("slack", "slack", {}),
        ("later", "json", {"due_at": later, "failures": 9}),
        ("sent", "json", {"due_at": None, "status": "delivered"}),
    ]:
        webhook = create("console_webhooks.Webhook", url=url, format=form, secret="c2VjcmV0")
        message = {"id": uuid.uuid4(), "subject": name, "body": {}}
        create("console_webhooks.Delivery", webhook=webhook, **message, **fields)


def send_due():
    jobs.run_due()
    return {
        "emails": [each.body.partition("\n")[0] for each in mail.outbox],
        "deliveries": dict(Delivery.objects.values_list("subject", "status")),
        "attempts": sorted(jobs.Job.objects.values_list("kind", "attempts")),
    }


store_as_released(sys.argv[1])
call_command("migrate", verbosity=0, skip_checks=True)
mail.outbox = []
with override_settings(EMAIL_BACKEND="django.core.mail.backends.locmem.EmailBackend"):
    at_once = send_due()
    clock.offset += timedelta(hours=1)
    print(json.dumps([at_once, send_due()]))
