import agentconsole.core.clock
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('agent_sessions', '0005_unread_messages'),
    ]

    operations = [
        migrations.CreateModel(
            name='GatewayConversation',
            fields=[
                ('session', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='agent_sessions.session')),
                ('name', models.CharField(max_length=24, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name='GatewayCall',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('call_id', models.CharField(max_length=40)),
                ('key', models.CharField(max_length=24, null=True, unique=True)),
                ('filled_key', models.CharField(max_length=24, null=True, unique=True)),
                ('created_at', models.DateTimeField(default=agentconsole.core.clock.now)),
                ('effect', models.CharField(default='', max_length=10)),
                ('was_asked', models.BooleanField(default=False)),
                ('outcome', models.CharField(default='', max_length=10)),
                ('finished_seq', models.PositiveIntegerField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('answered_at', models.DateTimeField(null=True)),
                ('session', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agent_sessions.session')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('session', 'call_id'), name='gateway_call')],
            },
        ),
    ]
