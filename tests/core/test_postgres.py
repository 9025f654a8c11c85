"""What the console's PostgreSQL backend adds to Django's."""

import re

import pytest

WITH_SETTINGS = """
    from django.conf import settings
    from django.db import connections, transaction
    from agentconsole.accounts.models import Person
    from agentconsole.settings import stores
    from interventions.models import Interrupt
    from sessions.models import Session

    config = settings.CONFIG.model_copy(update=changes)
    config.database_url += query
    given = connections.configure_settings({"default": stores.database(config)})["default"]
    connections["fresh"] = fresh = type(connections["default"])(given, "fresh")
    try:
        with transaction.atomic("fresh"), fresh.cursor() as cursor:
            names = [Person.objects.using("fresh").get(user__username="sam").role for _ in "abc"]
            for _ in range(3):
                list(Session.objects.using("fresh").filter(agent="none"))
                list(Interrupt.objects.using("fresh").filter(tool="none"))
                # A user's own SQL, whose value PostgreSQL could not bind.
                cursor.execute("SET LOCAL search_path = %s; SELECT '100%%'", ["public"])
            cursor.execute("SHOW idle_in_transaction_session_timeout")
            (timeout,) = cursor.fetchone()
        with fresh.cursor() as cursor:
            for _ in range(3):
                list(Person.objects.using("fresh").filter(role="admin"))
            cursor.execute("SELECT statement FROM pg_prepared_statements")
            result = {"roles": names, "timeout": timeout, "prepared": cursor.fetchall()}
    finally:
        fresh.close()
        fresh.close_pool()
"""


@pytest.mark.parametrize("prepares", [True, False])
def test_our_statements_in_a_transaction_are_prepared_unless_that_is_turned_off(stack, prepares):
    seen = stack.python(WITH_SETTINGS, changes={"prepare_statements": prepares}, query="")

    assert seen["roles"] == ["supervisor"] * 3
    bound = sorted(re.search(r'"(\w+)" = \$1', sql)[1] for (sql,) in seen["prepared"])
    assert bound == (["agent", "tool", "username"] if prepares else [])


@pytest.mark.parametrize(
    ("lease", "query", "timeout"),
    [
        (45, "", "45s"),
        (1, "", "10s"),
        (45, "?options=-c%20idle_in_transaction_session_timeout%3D7s", "7s"),
    ],
)
def test_a_transaction_may_idle_as_long_as_a_lease_unless_the_url_says_otherwise(
    stack, lease, query, timeout
):
    seen = stack.python(WITH_SETTINGS, changes={"lease_seconds": lease}, query=query)

    assert seen["timeout"] == timeout
