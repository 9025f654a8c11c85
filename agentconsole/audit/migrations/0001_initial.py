import agentconsole.audit.models
import agentconsole.core.clock
import agentconsole.core.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Check',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=agentconsole.core.clock.now)),
                ('head_seq', models.BigIntegerField()),
                ('head_hash', models.CharField(max_length=64)),
                ('broken_at', models.BigIntegerField(null=True)),
                ('fault', agentconsole.core.fields.LabelField(default='')),
            ],
        ),
        migrations.CreateModel(
            name='Entry',
            fields=[
                ('seq', models.BigIntegerField(primary_key=True, serialize=False)),
                ('at', models.DateTimeField()),
                ('action', models.CharField(max_length=60)),
                ('actor', agentconsole.core.fields.LabelField()),
                ('agent', agentconsole.core.fields.LabelField()),
                ('tool', agentconsole.core.fields.LabelField()),
                ('session_id', models.UUIDField(null=True)),
                ('digest', models.CharField(max_length=64)),
                ('key_id', models.CharField(max_length=16)),
                ('previous', models.CharField(max_length=64)),
                ('hash', models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='Key',
            fields=[
                ('number', models.PositiveIntegerField(primary_key=True, serialize=False)),
                ('fingerprint', models.CharField(max_length=16, unique=True)),
                ('sealed_predecessor', models.TextField(default='')),
                ('created_at', models.DateTimeField(default=agentconsole.core.clock.now)),
            ],
        ),
        migrations.CreateModel(
            name='Details',
            fields=[
                ('entry', models.OneToOneField(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, primary_key=True, related_name='details', serialize=False, to='console_audit.entry')),
                ('salt', models.CharField(max_length=32)),
                ('subject', agentconsole.core.fields.LabelField()),
                ('customer_id', agentconsole.core.fields.LabelField()),
                ('data', agentconsole.audit.models.DetailsField()),
            ],
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['at'], name='audit_by_time'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['action', 'seq'], name='audit_by_action'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['actor', 'seq'], name='audit_by_actor'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['agent', 'seq'], name='audit_by_agent'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['tool', 'seq'], name='audit_by_tool'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['session_id', 'seq'], name='audit_by_session'),
        ),
        migrations.AddIndex(
            model_name='details',
            index=models.Index(fields=['customer_id', 'entry'], name='audit_by_customer'),
        ),
    ]
