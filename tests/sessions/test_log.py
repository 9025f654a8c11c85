import pytest
from django.db import transaction

from agentconsole.core.realtime import publish
from sessions import actions
from sessions.log import frames, wake
from tests.agents.plumbing import parrot


@pytest.mark.parametrize("commits", [True, False])
def test_a_task_and_a_push_are_sent_only_after_the_commit(console, monkeypatch, commits):
    session, sender, hints = console.start(parrot), console.person("supervisor"), []
    wake.send_with(hints.append)
    monkeypatch.setattr(publish, "publish", lambda group, message: hints.append(group))
    expected = {session.id, frames.group(session.id)}

    with transaction.atomic():
        actions.send_message(session.id, "Again", by=sender)
        assert not expected & set(hints)
        transaction.set_rollback(not commits)

    assert expected & set(hints) == (expected if commits else set())
