"""Compiled queries lean on Django's insides, so they are held against the ORM itself."""

import pytest
from django.db import IntegrityError, connection, transaction

from agentconsole.core import statements
from agentconsole.core.fields import pack, unpack
from interventions.models import Decision, Interrupt
from sessions.models import EventRow

AWKWARD = "100%s ' \" 订单 \x00 \ud800"


def columns(row):
    return {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}


def test_a_query_finds_what_the_orm_finds_with_its_related_rows(floor, django_assert_num_queries):
    first, second = floor.request(note=AWKWARD[:12]), floor.request("60.10")
    joined = Interrupt.objects.select_related("session__started_by", "assignee")
    query = statements.Query(joined.filter(tool="refund"))

    for request in [first, second] * 4:  # until PostgreSQL has prepared it
        wanted = joined.get(id=request.id)
        with django_assert_num_queries(1):
            (found,) = query.filter(id=str(request.id), opened_at__lte=request.opened_at)
            assert columns(found) == columns(wanted)
            assert columns(found.session.started_by) == columns(wanted.session.started_by)
            assert found.assignee is None
    assert query.first(id=first.id, opened_at__lt=first.opened_at) is None


def test_inserted_and_updated_rows_read_back_through_the_orm(console, floor):
    request, operator = floor.request(), console.person()
    decision = Decision(interrupt=request, by=operator, action="modify", args={"note": AWKWARD})

    statements.insert(decision)
    assert columns(Decision.objects.get()) == columns(decision)

    decision.args, decision.by = None, console.person("operator2")
    statements.update(decision, ["args", "by"])
    assert columns(Decision.objects.get()) == columns(decision)


def test_a_failed_insert_spoils_its_transaction_on_both_databases(console, floor):
    with transaction.atomic():
        with pytest.raises(IntegrityError):
            statements.insert(Decision(action="approve"))
        assert connection.needs_rollback


@pytest.mark.parametrize("value", [{}, {"text": AWKWARD}, {"text": AWKWARD * 200}, "z" * 600])
def test_packed_json_comes_back_exactly(value):
    assert unpack(pack(value)) == value


def test_a_long_event_is_stored_packed_and_a_short_one_as_it_is(console, floor):
    session = floor.call("find_order", order_id="A long order. " * 200)

    query = f"SELECT type, data FROM {EventRow._meta.db_table}"
    stored = dict(statements.execute(query).fetchall())

    assert (stored["turn.started"], len(stored["message.received"]) < 280) == ("{}", True)
    assert "A long order. " * 200 in console.events(session)[0].text


@pytest.mark.parametrize("prepares", [True, False])
def test_postgresql_prepares_a_statement_unless_told_not_to(stack, prepares):
    code = """
        from django.db.utils import ConnectionHandler
        from unittest import mock
        from agentconsole.config import Config
        from agentconsole.core import statements
        from agentconsole.settings import stores
        settings = stores.database(Config(prepare_statements=prepares))
        del settings["OPTIONS"]["pool"]
        fresh = ConnectionHandler({"default": settings})
        with mock.patch.object(statements, "connections", fresh):
            sums = [statements.execute("SELECT %s + 1", [n]).fetchone()[0] for n in range(3)]
            kept = statements.execute("SELECT count(*) FROM pg_prepared_statements").fetchone()[0]
        fresh.close_all()
        result = sums, kept
    """
    assert stack.python(code, prepares=prepares) == [[1, 2, 3], int(prepares)]
