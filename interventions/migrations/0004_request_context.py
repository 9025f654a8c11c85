import agentconsole.core.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agent_sessions', '0002_call_records'),
        ('console_accounts', '0001_initial'),
        ('interventions', '0003_emails_as_jobs'),
    ]

    operations = [
        migrations.AddField(
            model_name='interrupt',
            name='check_count',
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name='interrupt',
            name='stored_context',
            field=agentconsole.core.fields.WrittenJsonField(null=True),
        ),
        migrations.AddField(
            model_name='interrupt',
            name='target',
            field=models.CharField(db_default='', default='', max_length=24),
        ),
        migrations.AddIndex(
            model_name='interrupt',
            index=models.Index(condition=models.Q(('status', 'open'), models.Q(('target', ''), _negated=True)), fields=['target'], name='interrupt_by_target'),
        ),
    ]
