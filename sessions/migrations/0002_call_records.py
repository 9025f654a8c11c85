import agentconsole.core.clock
import agentconsole.core.fields
import django.db.models.deletion
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agent_sessions', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='CallRecord',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('call_id', models.CharField(max_length=40)),
                ('created_at', models.DateTimeField(default=agentconsole.core.clock.now)),
                ('agent', agentconsole.core.fields.LabelField()),
                ('customer_id', agentconsole.core.fields.LabelField(default='')),
                ('tool', agentconsole.core.fields.LabelField()),
                ('effect', models.CharField(max_length=10)),
                ('summary', agentconsole.core.fields.LabelField(default='')),
                ('args', agentconsole.core.fields.ExactJsonField(default=dict)),
                ('secret', agentconsole.core.fields.ExactJsonField(default=list)),
                ('facts', agentconsole.core.fields.WrittenJsonField(default=dict)),
                ('rule', agentconsole.core.fields.LabelField(default='')),
                ('interrupt_id', models.UUIDField(null=True)),
                ('started_at', models.DateTimeField(null=True)),
                ('started_seq', models.PositiveIntegerField(null=True)),
                ('outcome', models.CharField(default='', max_length=10)),
                ('is_verdict', models.BooleanField(default=False)),
                ('denial', agentconsole.core.fields.LabelField(default='')),
                ('schema', agentconsole.core.fields.ExactJsonField(default=dict)),
                ('locked', agentconsole.core.fields.ExactJsonField(default=list)),
                ('modifiable', models.BooleanField(default=True)),
                ('search_text', agentconsole.core.fields.LabelField(default='')),
                ('session', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='calls', to='agent_sessions.session')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('is_verdict', True)), fields=['-created_at', '-id'], name='call_verdicts')],
                'constraints': [models.UniqueConstraint(fields=('session', 'call_id'), name='call_id')],
            },
        ),
    ]
