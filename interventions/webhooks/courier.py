"""Carries due deliveries on a loop of its own, so that no receiver can hold up the sweeper."""

import logging
from concurrent.futures import Future
from datetime import timedelta

from agentconsole.core import clock
from agentconsole.core.database import OUTAGES, query
from agentconsole.sdk.loops import BackgroundLoop
from interventions.webhooks import schedule, sending
from interventions.webhooks.models import Format

logger = logging.getLogger(__name__)

# Each webhook has its own lanes, so a dead one delays no other. People read Slack in order.
_LANES: dict[str, int] = {Format.JSON: 4, Format.SLACK: 1}
_CLEANING_BATCH = 1000
_CLEANING_INTERVAL = timedelta(hours=1)


class Courier:
    def __init__(self) -> None:
        self._loop = BackgroundLoop("agentconsole-webhooks")
        self._lanes: dict[tuple[int, int], Future[None]] = {}
        self._cleaning_at = clock.now()

    def sweep(self) -> None:
        self._lanes = {key: lane for key, lane in self._lanes.items() if not lane.done()}
        for webhook in schedule.webhooks_with_work():
            for number in range(_LANES[webhook.format]):
                if (webhook.pk, number) not in self._lanes:
                    self._lanes[webhook.pk, number] = self._loop.submit(_carry(webhook.pk))
        now = clock.now()
        if now >= self._cleaning_at and schedule.forget_old(_CLEANING_BATCH) < _CLEANING_BATCH:
            self._cleaning_at = now + _CLEANING_INTERVAL


async def _carry(webhook_id: int) -> None:
    """If this fails, the claim lapses and a later sweep takes the delivery again."""
    try:
        while delivery := await query(schedule.claim, webhook_id):
            await query(schedule.record, delivery, await sending.send(delivery))
    except OUTAGES as error:
        logger.warning("Webhook %s waits for the database: %s", webhook_id, error)
    except Exception:
        logger.exception("A delivery to webhook %s failed, and will be tried again", webhook_id)
