"""Fills a database by copying real rows, far faster than running that many sessions."""

import psycopg

_PEOPLE = """
    from django.contrib.auth import get_user_model
    from agentconsole.accounts.models import Person

    User = get_user_model()
    users = User.objects.bulk_create(User(username=f"operator{n}") for n in range(count))
    Person.objects.bulk_create(Person(user=user, role="operator") for user in users)
"""
# The copies count as indexed for search, or the worker would be busy with them for minutes.
_SKIP_INDEXING = """
    from agentconsole.audit.models import EntryIndex
    from agentconsole.core.search.words import tokens_of

    EntryIndex.objects.get_or_create(id=through, defaults={"tokens": tokens_of([])})
"""


def fill(stack, requests, people, entries):
    """Add sessions that wait on a request, as many that were decided, people and audit entries."""
    waiting, decided = (stack.start_session("payer") for _ in range(2))
    stack.wait_for_request(waiting)
    stack.decide(stack.wait_for_request(decided), "approve")
    stack.wait_for_event(decided, "turn.finished")
    stack.python(_PEOPLE, count=people)
    stack.python(_SKIP_INDEXING, through=entries)
    copy_request(stack, waiting, requests - 1)
    copy_request(stack, decided, requests - 1)
    with psycopg.connect(stack.postgres.url, autocommit=True) as database:
        (last,) = database.execute("SELECT max(seq) FROM console_audit_entry").fetchone()
        copies = f"generate_series(1, {entries - last}) n WHERE"
        _copy(database, "console_audit_entry", f"{copies} seq = {last}", seq=f"{last} + n")
        _copy(
            database, "console_audit_details", f"{copies} entry_id = {last}", entry_id=f"{last} + n"
        )
        database.execute("VACUUM ANALYZE")


def copy_request(stack, session, count):
    """Copy a session that has one request, with its events."""
    new_id, ago = f"md5('{session}' || n)::uuid", "now() - n * interval '1 second'"
    own = {"customer_id": "'c' || n", "session_id": new_id}
    sessions = own | {"id": new_id, "created_at": ago, "updated_at": ago, "is_indexed": "true"}
    requests = own | {"id": f"md5('request{session}' || n)::uuid", "opened_at": ago}
    copies = f"generate_series(1, {count}) n WHERE"
    with psycopg.connect(stack.postgres.url) as database:
        _copy(database, "agent_sessions_session", f"{copies} id = '{session}'", **sessions)
        _copy(database, "agent_sessions_event", f"{copies} session_id = '{session}'", **own)
        _copy(database, "interventions_interrupt", f"{copies} session_id = '{session}'", **requests)


def _copy(database, table, source, **changed):
    columns = [column.name for column in database.execute(f"TABLE {table} LIMIT 0").description]
    values = ", ".join(changed.get(name, f'"{name}"') for name in columns)
    database.execute(f"INSERT INTO {table} SELECT {values} FROM {table}, {source}")
