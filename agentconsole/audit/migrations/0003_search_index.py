import agentconsole.core.search.index
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('console_audit', '0002_append_only'),
    ]

    operations = [
        migrations.CreateModel(
            name='EntryIndex',
            fields=[
                ('id', models.BigIntegerField(primary_key=True, serialize=False)),
                ('tokens', agentconsole.core.search.index.TokensField()),
            ],
        ),
        agentconsole.core.search.index.create_index('console_audit_entryindex'),
    ]
