from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agent_sessions', '0004_lease_recoveries'),
        ('console_accounts', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='session',
            name='last_message',
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name='session',
            name='read_through',
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(condition=models.Q(('root_id__isnull', False)), fields=['root_id'], name='session_by_root'),
        ),
    ]
