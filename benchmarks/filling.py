"""Fills a database by copying real rows, far faster than running that many sessions."""

import psycopg

_SESSION = "md5('session' || n)::uuid"


def fill(stack, sessions):
    """A tenth of the sessions wait on a request. Each has ten events and an audit entry."""
    waiting, decided = (stack.start_session("payer") for _ in range(2))
    stack.wait_for_request(waiting)
    stack.decide(stack.wait_for_request(decided), "approve")
    stack.wait_for_event(decided, "turn.finished")
    ago = "now() - n * interval '1 second'"
    with psycopg.connect(stack.postgres.url, autocommit=True) as database:
        for model, keep in ((waiting, "n % 10 = 0"), (decided, "n % 10 <> 0")):
            copies = f"generate_series(1, {sessions}) n WHERE {keep} AND"
            own = {"customer_id": "'c' || n", "session_id": _SESSION}
            session = own | {"id": _SESSION, "created_at": ago, "updated_at": ago}
            request = own | {"id": "md5('request' || n)::uuid", "opened_at": ago}
            _copy(database, "agent_sessions_session", f"{copies} id = '{model}'", **session)
            _copy(database, "agent_sessions_event", f"{copies} session_id = '{model}'", **own)
            _copy(
                database, "interventions_interrupt", f"{copies} session_id = '{model}'", **request
            )
        _pad_events(database, sessions)
        (last,) = database.execute("SELECT max(seq) FROM console_audit_entry").fetchone()
        copies = f"generate_series(1, {sessions}) n WHERE"
        _copy(database, "console_audit_entry", f"{copies} seq = {last}", seq=f"{last} + n")
        _copy(
            database, "console_audit_details", f"{copies} entry_id = {last}", entry_id=f"{last} + n"
        )
        database.execute("VACUUM ANALYZE")


def _pad_events(database, sessions):
    """The decided sessions get further closing events, until there are ten to a session."""
    (count,) = database.execute("SELECT count(*) FROM agent_sessions_event").fetchone()
    more = -(-(sessions * 10 - count) // (sessions * 9 // 10))
    source = f"generate_series(1, {more}) n WHERE type = 'turn.finished'"
    _copy(database, "agent_sessions_event", source, seq="seq + n")


def _copy(database, table, source, **changed):
    columns = [column.name for column in database.execute(f"TABLE {table} LIMIT 0").description]
    values = ", ".join(changed.get(name, f'"{name}"') for name in columns)
    database.execute(f"INSERT INTO {table} SELECT {values} FROM {table}, {source}")
