
import agentconsole.core.clock
import agentconsole.core.fields
import django.db.models.deletion
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('agent_sessions', '0005_unread_messages'),
        ('console_accounts', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Shares',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('allowed', models.FloatField(default=0)),
                ('approved', models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='SpotCheck',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=agentconsole.core.clock.now)),
                ('share', models.FloatField(null=True)),
                ('started_seq', models.PositiveIntegerField()),
                ('started_at', models.DateTimeField()),
                ('basis', models.CharField(choices=[('rule', 'Rule'), ('approval', 'Approval'), ('grant', 'Grant'), ('deadline', 'Deadline')], max_length=10)),
                ('rule', agentconsole.core.fields.LabelField(default='')),
                ('rule_scope', models.CharField(default='', max_length=32)),
                ('interrupt_id', models.UUIDField(null=True)),
                ('shown', agentconsole.core.fields.WrittenJsonField(default=dict)),
                ('flagged_at', models.DateTimeField(null=True)),
                ('flag_comment', agentconsole.core.fields.LabelField(default='')),
                ('viewed_until', models.DateTimeField(null=True)),
                ('verdict', models.CharField(choices=[('right', 'Right'), ('wrong', 'Wrong')], default='', max_length=5)),
                ('comment', agentconsole.core.fields.LabelField(default='')),
                ('checked_at', models.DateTimeField(null=True)),
                ('call', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='spot_check', to='agent_sessions.callrecord')),
                ('checked_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='console_accounts.person')),
                ('deciders', models.ManyToManyField(related_name='+', to='console_accounts.person')),
                ('flagged_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='console_accounts.person')),
                ('viewer', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='console_accounts.person')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('verdict', '')), fields=['created_at', 'id'], name='spot_check_open'), models.Index(fields=['-checked_at', '-id'], name='spot_check_history'), models.Index(fields=['started_at'], name='spot_check_by_time'), models.Index(fields=['rule_scope', 'started_at'], name='spot_check_by_rule')],
            },
        ),
    ]
