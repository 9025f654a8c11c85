import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agent_sessions', '0002_call_records'),
        ('console_outside', '0001_initial'),
        ('interventions', '0002_stale_facts'),
    ]

    operations = [
        migrations.AddField(
            model_name='call',
            name='verdict',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agent_sessions.callrecord'),
        ),
        migrations.AlterField(
            model_name='call',
            name='first',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='interventions.interrupt'),
        ),
        migrations.AlterField(
            model_name='call',
            name='latest',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='interventions.interrupt'),
        ),
    ]
