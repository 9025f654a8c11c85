"""Release 0.1.0 had no globs, so `*`, `?` and `[` in a saved name must go on meaning themselves."""

import re
from typing import Any

from django.db import migrations


def escape_names(apps: Any, schema_editor: Any) -> None:
    for version in apps.get_model("console_policy", "PolicyVersion").objects.iterator():
        names = [(rule, key) for rule in version.rules for key in ("agent", "tool") if key in rule]
        if special := [(rule, key) for rule, key in names if re.search(r"[*?[]", rule[key])]:
            for rule, key in special:
                rule[key] = re.sub(r"[*?[]", r"[\g<0>]", rule[key])
            version.save(update_fields=["rules"])


class Migration(migrations.Migration):
    dependencies = [("console_policy", "0001_initial")]

    operations = [migrations.RunPython(escape_names, migrations.RunPython.noop)]
