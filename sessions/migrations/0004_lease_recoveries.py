from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("agent_sessions", "0003_root_agent")]

    operations = [migrations.RenameField("session", "takeovers", "lease_recoveries")]
