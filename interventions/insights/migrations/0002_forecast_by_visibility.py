"""Stores a forecast for each visibility. The table is a cache that lasts a minute, so it is made anew."""

from django.db import migrations, models

import agentconsole.core.fields


class Migration(migrations.Migration):

    dependencies = [
        ("console_insights", "0001_initial"),
    ]

    operations = [
        migrations.DeleteModel(name="StoredForecast"),
        migrations.CreateModel(
            name="StoredForecast",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("learnt_at", models.DateTimeField()),
                ("data", agentconsole.core.fields.ExactJsonField()),
            ],
        ),
    ]
