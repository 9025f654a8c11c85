"""Tells open consoles what changed in the queue.

Each change is published at its commit. The web processes that receive it merge changes, in
`inbox/live/hub.py`, so a storm costs the browsers no more than a few changes do.
"""

from typing import Literal

from agentconsole.core.realtime import publish, topics
from interventions.models import Interrupt

Topic = Literal["requests", "team", "controls", "notes", "viewers", "notices", "conversations"]


def request_changed(interrupt: Interrupt) -> None:
    assignee, decided_by = interrupt.assignee, interrupt.decided_by
    state = {
        "id": str(interrupt.id),
        "status": str(interrupt.status),
        "revision": interrupt.revision,
        "approvers": list(interrupt.approvers),
        "assignee": assignee.name if assignee else None,
        "decided_by": decided_by.name if decided_by else None,
    }
    session = interrupt.session
    _publish("requests", requests=[state], owner=[session.owning_agent, session.started_by_id])


def changed(topic: Topic, interrupt_id: object = None) -> None:
    _publish(topic, touched=[str(interrupt_id)] if interrupt_id else [])


def notified(person_ids: set[int]) -> None:
    _publish("notices", notified=sorted(person_ids))


def _publish(topic: Topic, **details: object) -> None:
    publish.publish_on_commit(topics.GROUP, {"type": "queue.changed", "topics": [topic], **details})
