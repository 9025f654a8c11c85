from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connection

from agentconsole.core import clock
from agentconsole.core.http.api.idempotency import forget_old_answers
from agentconsole.core.models import StoredAnswer
from agentconsole.core.problems import TooMany
from sessions.api.schemas import SessionOut
from sessions.log import wake
from sessions.models import Session
from tests.agents.plumbing import treasurer

START = {"agent": "parrot", "message": "My card ends in 4242"}


def test_a_repeat_gets_the_first_answer_and_has_no_second_effect(shop):
    first, again = (shop.post("sessions", START, key="k") for _ in range(2))

    assert (again.status_code, again.content) == (201, first.content)
    assert again["Idempotent-Replayed"] == "true"
    assert Session.objects.count() == 1


def test_repeats_that_arrive_together_have_one_effect(shop):
    def start(_):
        try:
            return shop.post("sessions", START, key="k").json()["id"]
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        ids = set(threads.map(start, range(6)))

    assert ids == {str(Session.objects.get().id)}


def test_a_key_belongs_to_one_user_and_one_route(shop, api_as):
    session = shop.post("sessions", START, key="k").json()["id"]

    assert api_as("service", "other").post("sessions", START, key="k").json()["id"] != session
    assert shop.post(f"sessions/{session}/messages", {"text": "More"}, key="k").status_code == 202


def test_a_key_with_another_body_is_refused_rather_than_dropping_that_body(shop):
    shop.post("sessions", START, key="k")

    refusal = shop.post("sessions", START | {"message": "Another"}, key="k")

    assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, "Idempotency-Key")
    assert Session.objects.count() == 1


@pytest.mark.parametrize(("error", "status"), [(OperationalError("gone"), 503), (TooMany(""), 429)])
def test_a_passing_failure_keeps_neither_the_effect_nor_the_key(shop, monkeypatch, error, status):
    def fail(session):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(SessionOut, "of", fail)
        assert shop.post("sessions", START, key="k").status_code == status
    assert not Session.objects.exists()

    assert shop.post("sessions", START, key="k").status_code == 201


def test_a_stored_answer_cannot_be_read_and_is_dropped_after_a_day(shop):
    shop.post("sessions", START, key="k")
    forget_old_answers()
    assert b"4242" not in bytes(StoredAnswer.objects.get().sealed_body)

    clock.offset = timedelta(hours=25)
    forget_old_answers()

    assert not StoredAnswer.objects.exists()


def test_a_batch_commits_row_by_row_and_its_repeat_gets_the_first_answer(
    console, api_as, monkeypatch
):
    operator, commits = api_as("operator"), []
    rows = [{"id": str(console.request(console.start(treasurer)).id)} for _ in range(2)]
    monkeypatch.setattr(wake, "_send", lambda id: commits.append(len(console.requests())))

    first, again = (
        operator.post("batches/decision", {"items": rows, "action": "reject"}, key="k")
        for _ in range(2)
    )

    assert commits == [1, 0]
    assert (again.status_code, again.content) == (200, first.content)
