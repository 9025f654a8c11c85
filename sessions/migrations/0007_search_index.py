import agentconsole.core.fields
import agentconsole.core.search.index
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agent_sessions', '0006_gateway_mode'),
        ('console_accounts', '0003_two_people'),
    ]

    operations = [
        migrations.CreateModel(
            name='SearchLine',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('seq', models.PositiveIntegerField(default=0)),
                ('kind', models.CharField(choices=[('said', 'Said'), ('call', 'Call'), ('metadata', 'Metadata')], max_length=10)),
                ('interrupt_id', models.UUIDField(null=True)),
                ('by', agentconsole.core.fields.LabelField(default='')),
                ('text', agentconsole.core.fields.LabelField()),
                ('folded', agentconsole.core.fields.LabelField()),
            ],
        ),
        migrations.CreateModel(
            name='SessionIndex',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('through', models.PositiveIntegerField()),
                ('secret_count', models.PositiveIntegerField(default=0)),
                ('tokens', agentconsole.core.search.index.TokensField()),
            ],
        ),
        migrations.AddField(
            model_name='session',
            name='is_indexed',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(condition=models.Q(('is_indexed', False)), fields=['-created_at'], name='session_to_index'),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(condition=models.Q(('held_for', ''), _negated=True), fields=['-created_at', '-id'], name='session_on_hold'),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(condition=models.Q(('taken_over_by', ''), _negated=True), fields=['-created_at', '-id'], name='session_with_a_person'),
        ),
        migrations.AddField(
            model_name='searchline',
            name='session',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agent_sessions.session'),
        ),
        migrations.AddField(
            model_name='sessionindex',
            name='session',
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='search_index', to='agent_sessions.session'),
        ),
        agentconsole.core.search.index.create_index('agent_sessions_sessionindex'),
    ]
