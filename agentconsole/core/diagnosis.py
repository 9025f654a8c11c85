"""Says what a database error means to whoever runs the console."""

import re

from django.db import connection

_OLD_SCHEMA = re.compile(r"no such (table|column)|(relation|column) \S+ does not exist")


def database_place() -> str:
    settings = connection.settings_dict
    if connection.vendor == "sqlite":
        return str(settings["NAME"])
    return f"{settings['HOST'] or 'localhost'}:{settings['PORT'] or 5432}/{settings['NAME']}"


def explain_database_error(error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0].rpartition("failed: ")[2].rstrip(".")
    if _OLD_SCHEMA.search(cause):
        return f"The database {database_place()} is not up to date. Run `agentconsole migrate`."
    fix = (
        "Check the file, its disk and AGENTCONSOLE_HOME."
        if connection.vendor == "sqlite"
        else "Check that PostgreSQL is running and that DATABASE_URL is right."
    )
    return f"The database {database_place()} cannot be used: {cause}. {fix}"
