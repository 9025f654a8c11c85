from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("interventions", "0011_list_held_conversations")]

    operations = [
        migrations.AddIndex(
            model_name="interrupt",
            index=models.Index(
                condition=models.Q(("status", "open"), ("escalated_at__isnull", False)),
                fields=["rank", "order_at", "id"],
                name="interrupt_escalated",
            ),
        ),
    ]
