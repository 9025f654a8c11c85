"""Hosts the runner in a process, with its heartbeat, its sweeps and an orderly stop."""

import logging

from django.conf import settings
from django.db import connection

from agentconsole.core.http.api.idempotency import forget_old_answers
from agentconsole.monitoring import tracing
from agentconsole.monitoring.heartbeat import HeartbeatWriter
from sessions import ports, registry
from sessions.runner import Worker

logger = logging.getLogger(__name__)


class HostedWorker(Worker):
    def __init__(self) -> None:
        registry.agents()  # they may set up a tracer provider of their own
        tracing.start()
        super().__init__()

    def begin(self) -> None:
        self.heartbeat = HeartbeatWriter(self.slots)
        self.heartbeat.beat()
        connection.close()
        ports.listeners.append(self.heartbeat.time_steps)
        ports.sweeps.extend([self.heartbeat.beat, forget_old_answers])
        self.start()

    def end(self) -> None:
        logger.info("Stopping. Writes that are running may finish first.")
        if not self.drain(seconds := settings.CONFIG.drain_seconds):
            logger.warning(
                "Some calls outlasted AGENTCONSOLE_DRAIN_SECONDS (%g). A person will be asked "
                "what became of each write among them.",
                seconds,
            )
        self.heartbeat.stop()
        connection.close()
