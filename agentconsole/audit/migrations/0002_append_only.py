from django.db import migrations

from agentconsole.audit import triggers


class Migration(migrations.Migration):
    dependencies = [("console_audit", "0001_initial")]

    operations = [
        migrations.RunPython(
            lambda apps, editor: triggers.install(), lambda apps, editor: triggers.lift()
        )
    ]
