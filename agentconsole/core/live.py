"""Tells open pages that something they show has changed."""

from agentconsole.core import push

GROUP = "pages"


def announce(topic: str) -> None:
    """After the commit, every region marked `data-live="TOPIC"` is fetched again."""
    push.publish_on_commit(GROUP, {"type": "topic.changed", "topic": topic})
