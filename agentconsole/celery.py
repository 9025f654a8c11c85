"""The Celery app. Its one task is a hint, so losing it or getting it twice does no harm."""

from celery import Celery
from django.conf import settings

ADVANCE = "agentconsole.advance"

# Django's fixup would close connections around each task, on threads that never open one.
app = Celery("agentconsole", fixups=[])
app.set_default()  # the pool's threads look tasks up in the default app
app.conf.update(
    broker_url=settings.CONFIG.redis_url,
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
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
)
