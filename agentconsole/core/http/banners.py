"""Lines shown across the top of every page. Any layer may add a source at start-up."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from django.db import Error

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Banner:
    text: str
    tone: Literal["info", "warn", "danger"] = "info"


sources: list[Callable[[], Banner | None]] = []


def current() -> list[Banner]:
    found = []
    for source in sources:
        try:
            found.append(source())
        except Error as error:  # the page that says the database is down has banners too
            logger.warning("A banner could not be read: %r", error)
    return [banner for banner in found if banner]
