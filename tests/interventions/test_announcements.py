import asyncio

import pytest
from django.db import transaction

from agentconsole.core.realtime import publish, topics
from interventions import announcements
from interventions.inbox.live.hub import watching
from interventions.inbox.live.queue_snapshot import QueueSnapshot, Subscription
from tests.harness.programs import wait_until


@pytest.fixture
def pushed(db, monkeypatch):
    messages = []

    def record(group, message):
        if group == topics.GROUP and message["type"] == "queue.changed":
            messages.append(message)

    monkeypatch.setattr(publish, "publish", record)
    return messages


def test_open_consoles_hear_who_decided_a_request(console, queue, pushed):
    request = console.decide(queue.request(), "reject")

    def latest():
        return [each for message in pushed for each in message.get("requests", ())][-1]

    wait_until(lambda: latest()["status"] == "rejected")
    assert (latest()["id"], latest()["decided_by"]) == (str(request.id), "operator")


def test_changes_are_published_at_their_commit(pushed):
    with transaction.atomic():
        for person_id in range(200):
            announcements.notified({person_id})
        assert pushed == []
    assert [each["notified"] for each in pushed] == [[n] for n in range(200)]


def test_a_burst_of_changes_is_merged_and_none_is_lost(console, monkeypatch):
    rounds = []
    monkeypatch.setattr(
        QueueSnapshot, "update", lambda self, pages, heard: rounds.append(heard) or set()
    )

    def notified():
        return [each for heard in rounds for hint in heard for each in hint.get("notified", ())]

    def burst():
        for person_id in range(200):
            announcements.notified({person_id})

    async def scenario(person):
        with watching(Subscription(person)):
            await asyncio.to_thread(wait_until, lambda: len(rounds) >= 2)  # it has subscribed
            burst()
            await asyncio.to_thread(wait_until, lambda: len(notified()) == 200)

    asyncio.run(scenario(console.person()))
    assert notified() == list(range(200))
    assert sum(1 for heard in rounds if heard) < 10
