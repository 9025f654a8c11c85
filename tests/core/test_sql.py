"""Plain SQL gives and stores the same values as the ORM does."""

import uuid
from datetime import timedelta
from decimal import Decimal
from functools import partial

import pytest

from agentconsole.accounts.people import add_person
from agentconsole.core import clock
from agentconsole.core.db import sql
from sessions.models import Session

AWKWARD = "100% 'quoted' %s \x00 \ud800"


def values(session):
    return {field.name: getattr(session, field.attname) for field in Session._meta.fields}


@pytest.fixture
def new_session(db):
    now, person = clock.now(), add_person("shop", "service")
    given = {"agent": AWKWARD, "metadata": {"note": AWKWARD}, "cost": Decimal("0.25")}
    return partial(Session, started_by=person, created_at=now, updated_at=now, due_at=now, **given)


def test_an_inserted_row_is_the_one_that_the_orm_would_store(new_session):
    plain = new_session()
    by_orm = Session(**{f.attname: getattr(plain, f.attname) for f in Session._meta.fields})
    by_orm.id = uuid.uuid4()
    by_orm.save()

    sql.insert(Session, [plain])

    stored, expected = (values(Session.objects.get(id=each.id)) for each in (plain, by_orm))
    assert stored == expected | {"id": plain.id}


def test_a_row_is_found_by_an_id_a_time_and_awkward_text(new_session):
    session = new_session()
    session.save()
    where, tick = "id = %s AND due_at > %s AND agent = %s", timedelta(microseconds=1)

    (found,) = sql.select(Session, where, session.id, session.due_at - tick, AWKWARD)

    assert values(found) == values(Session.objects.get())
    assert sql.select(Session, where, session.id, session.due_at, AWKWARD) == []


def test_more_rows_than_fit_in_one_statement_are_all_inserted(new_session):
    sql.insert(Session, [new_session(title=str(number)) for number in range(250)])

    assert sorted(int(each.title) for each in Session.objects.all()) == list(range(250))


def test_saving_stores_only_the_named_fields_of_that_row(new_session):
    parent, session = new_session(), new_session(title="Old")
    sql.insert(Session, [parent, session])
    session.parent, session.title = parent, "Not stored"

    sql.save(session, ["parent"])

    assert list(Session.objects.filter(parent=parent).values_list("title")) == [("Old",)]


def test_saving_a_mistyped_field_is_an_error(new_session):
    with pytest.raises(ValueError, match="Session lacks one of the fields titel"):
        sql.save(new_session(), ["titel"])
