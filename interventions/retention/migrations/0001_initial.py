import agentconsole.core.clock
import agentconsole.core.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('agent_sessions', '0001_initial'),
        ('console_accounts', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Schedule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('days', models.PositiveIntegerField(null=True)),
                ('includes_audit', models.BooleanField(default=False)),
                ('due_at', models.DateTimeField(default=agentconsole.core.clock.now)),
            ],
        ),
        migrations.CreateModel(
            name='Hold',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('customer_id', agentconsole.core.fields.LabelField(db_index=True, default='')),
                ('reason', agentconsole.core.fields.LabelField()),
                ('created_at', models.DateTimeField(default=agentconsole.core.clock.now)),
                ('placed_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='console_accounts.person')),
                ('session', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agent_sessions.session')),
            ],
        ),
    ]
