"""Log lines for people or for machines, each with the session that it is about."""

import json
import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

# Set for the length of a turn. A single line can also pass `extra={"session": id}`.
current_session: ContextVar[str] = ContextVar("current_session", default="")

_CONTROL = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
)


class TextFormatter(logging.Formatter):
    """Escapes control characters, so that a user's text can forge no line and drive no terminal."""

    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        session = f" session={entry['session']}" if "session" in entry else ""
        head = f"{entry['at']} {entry['level']:<7} {entry['logger']}{session}: {entry['message']}"
        rest = (f"    {line}" for line in entry.get("traceback", "").splitlines())
        return "\n".join(_CONTROL.sub(lambda m: ascii(m[0])[1:-1], line) for line in (head, *rest))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_entry(record))


class WithoutEchoes(logging.Filter):
    """Passes the same warning once in ten seconds: an outage repeats it for every request."""

    def __init__(self) -> None:
        self._since = 0.0
        self._seen: set[tuple[str, str]] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING:
            return True
        if record.created - self._since > 10:
            self._since, self._seen = record.created, set()
        line = (record.getMessage(), current_session.get())
        is_new = line not in self._seen
        self._seen.add(line)
        return is_new


def _is_a_fault(record: logging.LogRecord) -> bool:
    """Return False for Django's log of a refusal.

    Its cause went to the caller, or is already in the log.
    """
    return getattr(record, "status_code", 500) == 500


def configuration(style: str, level: str) -> dict[str, Any]:
    ours = {"level": level.upper()}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"()": JsonFormatter if style == "json" else TextFormatter}},
        "filters": {"echoes": {"()": WithoutEchoes}},
        "handlers": {
            "stderr": {"class": "logging.StreamHandler", "formatter": "line", "filters": ["echoes"]}
        },
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "agentconsole": ours,
            "sessions": ours,
            "interventions": ours,
            "django": {"handlers": [], "level": "WARNING"},
            "django.request": {"filters": [_is_a_fault]},
            # These repeat an outage once a second, which we report ourselves.
            "psycopg.pool": {"level": "ERROR"},
            "channels_redis": {"level": "CRITICAL"},
        },
    }


def _entry(record: logging.LogRecord) -> dict[str, str]:
    entry = {
        "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": record.getMessage(),
    }
    if session := getattr(record, "session", "") or current_session.get():
        entry["session"] = str(session)
    if record.exc_info and record.exc_info[0]:
        entry["traceback"] = logging.Formatter().formatException(record.exc_info)
    return entry
