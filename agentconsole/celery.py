"""The Celery app. Its one task only wakes a session, so it may be lost or sent twice."""

from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from django.conf import settings
from redis import ConnectionPool

ADVANCE = "agentconsole.advance"


def _broker(url: str) -> dict[str, Any]:
    """Give Celery the URL as redis-py reads it. Celery's own reading verifies no certificate."""
    if not url:
        return {}
    parts, options = urlsplit(url), ConnectionPool.from_url(url).connection_kwargs
    return {
        "broker_url": f"{parts.scheme}://{parts.netloc}/{options.get('db', 0)}",
        "broker_use_ssl": {name: options[name] for name in options if name.startswith("ssl_")},
    }


# Django's fixup would close connections around each task, on threads that never open one.
app = Celery("agentconsole", fixups=[])
app.set_default()  # the consumer's thread looks tasks up in the default app
app.conf.update(
    _broker(settings.CONFIG.redis_url),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_connection_timeout=2,
    broker_transport_options={
        "max_retries": 0,  # for sending: the sweeper finds what was not sent
        "socket_connect_timeout": 2,
        "socket_timeout": 10,
        "socket_keepalive": True,
    },
    task_default_queue="agentconsole",
    task_ignore_result=True,
    task_publish_retry=False,
    # Late acknowledgement would add only redeliveries: the lease already covers a dead worker.
    task_acks_late=False,
    worker_prefetch_multiplier=0,  # no limit, since a task only hands its session on
    worker_enable_remote_control=False,
)
