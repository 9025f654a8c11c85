"""The worker process: Celery hands sessions to the runner, whose sweeper finds the rest.

Celery has no setting for the pause between attempts to connect, and no public way to stop a worker
that does not own the process's signals. So this file overrides `Consumer.ensure_connected` and sets
`state.should_stop`, and pyproject.toml caps Celery's version. Raise the cap only when
tests/processes passes with the new one.
"""

import logging
import signal
import threading
from typing import Any
from uuid import UUID

from celery.worker import state
from celery.worker.consumer import Consumer

from agentconsole.celery import ADVANCE, app
from agentconsole.processes.startup import tune_interpreter
from agentconsole.processes.tasks import send_wakes_to_celery
from agentconsole.processes.turns import HostedWorker
from agentconsole.sdk.errors import SetupError

logger = logging.getLogger(__name__)


class _EagerConsumer(Consumer):
    def ensure_connected(self, conn: Any) -> Any:
        """Try Redis twice a second. Celery's own pauses between attempts grow to 30 seconds."""
        return conn.ensure_connection(
            lambda error, pause: logger.warning("Redis is away; the sweeper stands in: %s", error),
            interval_start=0.5,
            interval_step=0,
            callback=state.maybe_shutdown,
        )


def work() -> None:
    """Run until SIGTERM or SIGINT, then drain.

    Celery gets a thread and no signals: its own shutdown can hang on a silent Redis, and must
    not delay handing the leases back.
    """
    runner = HostedWorker()
    stopping = threading.Event()

    @app.task(name=ADVANCE, shared=False)
    def advance(session_id: str) -> None:
        runner.heartbeat.count_task()
        runner.submit(UUID(session_id))

    def consume() -> None:
        try:
            app.WorkController(
                pool_cls="solo",  # the task returns at once, so no wake-up waits behind a turn
                consumer_cls=_EagerConsumer,
                without_gossip=True,
                without_heartbeat=True,
                without_mingle=True,
                ready_callback=lambda consumer: logger.info("The worker is ready."),
            ).start()
        finally:
            stopping.set()

    signalled: list[int] = []

    def stop(number: int, frame: object) -> None:
        signalled.append(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl+C ends it at once
        stopping.set()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    send_wakes_to_celery()
    runner.begin()
    consumer = threading.Thread(target=consume, name="agentconsole-celery", daemon=True)
    consumer.start()
    tune_interpreter()
    stopping.wait()

    state.should_stop = 0  # type: ignore[assignment]  # an exit status
    runner.end()
    consumer.join(2)
    if not signalled:
        raise SetupError("Celery stopped by itself. The log above has the cause.")
