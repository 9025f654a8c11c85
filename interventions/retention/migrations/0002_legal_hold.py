from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("console_retention", "0001_initial")]

    operations = [migrations.RenameModel("Hold", "LegalHold")]
