from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agent_sessions', '0005_unread_messages'),
    ]

    operations = [
        migrations.AlterField(
            model_name='session',
            name='mode',
            field=models.CharField(choices=[('live', 'Live'), ('outside', 'Outside'), ('gateway', 'Gateway'), ('rehearsal', 'Rehearsal')], default='live', max_length=10),
        ),
    ]
