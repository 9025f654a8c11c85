import pytest
from django.db import transaction

from agentconsole.core import live, push
from interventions import changes
from tests.harness.programs import wait_until


@pytest.fixture
def pushed(db, monkeypatch):
    messages = []

    def publish(group, message):
        if group == live.GROUP and message["type"] == "queue.changed":
            messages.append(message)

    monkeypatch.setattr(changes, "_merger", changes._Merger())
    monkeypatch.setattr(push, "publish", publish)
    return messages


def test_open_consoles_hear_who_decided_a_request(console, floor, pushed):
    request = console.decide(floor.request(), "reject")

    def latest():
        return [each for message in pushed for each in message["requests"]][-1]

    wait_until(lambda: latest()["status"] == "rejected")
    assert (latest()["id"], latest()["decided_by"]) == (str(request.id), "operator")


def test_a_burst_of_changes_is_merged_and_none_is_lost(pushed, monkeypatch):
    monkeypatch.setattr(changes, "_INTERVAL", 0.5)
    with transaction.atomic():
        for person_id in range(200):
            changes.notified({person_id})
        assert pushed == []
    wait_until(lambda: sum(len(each["notified"]) for each in pushed) == 200)
    assert len(pushed) < 10
