import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agent_sessions', '0002_call_records'),
        ('console_outside', '0001_initial'),
        ('interventions', '0002_stale_facts'),
    ]

    operations = [
        migrations.RenameModel('Call', 'OutsideCall'),
        migrations.AddField(
            model_name='outsidecall',
            name='verdict',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agent_sessions.callrecord'),
        ),
        migrations.AlterField(
            model_name='outsidecall',
            name='first',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='interventions.interrupt'),
        ),
        migrations.AlterField(
            model_name='outsidecall',
            name='latest',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='interventions.interrupt'),
        ),
    ]
