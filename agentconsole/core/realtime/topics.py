"""Tells open pages that something they show has changed."""

from agentconsole.core.realtime import publish

GROUP = "pages"


def announce(topic: str) -> None:
    """After the commit, have every page fetch its regions marked `data-live="TOPIC"` again."""
    publish.publish_on_commit(GROUP, {"type": "topic.changed", "topic": topic})
