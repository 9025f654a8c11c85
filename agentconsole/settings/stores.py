"""How the database, Redis and the mail server are reached."""

from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import dj_database_url

from agentconsole.config import Config
from agentconsole.settings.home import DATABASE_FILE

# Without these, a connection to a host that vanished would hang for a quarter of an hour.
_NETWORK = {
    "connect_timeout": 3,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}


def database(config: Config) -> dict[str, Any]:
    return _postgres(config) if config.database_url else _sqlite(config)


def channel_layer(config: Config) -> dict[str, Any]:
    if not config.redis_url:
        return {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 10_000}}
    host = {"address": config.redis_url, "socket_connect_timeout": 2, "socket_keepalive": True}
    # Pub/sub ignores the database number, so it goes into the names.
    url = urlsplit(config.redis_url)
    prefix = f"agentconsole{dict(parse_qsl(url.query)).get('db') or url.path.strip('/') or 0}"
    return {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [host], "prefix": prefix},
    }


def email(config: Config) -> dict[str, Any]:
    if not config.email_url:
        return {"EMAIL_BACKEND": "django.core.mail.backends.dummy.EmailBackend"}
    url = urlsplit(config.email_url)
    return {
        "EMAIL_HOST": url.hostname,
        "EMAIL_PORT": url.port or {"smtp": 25, "smtp+tls": 587, "smtps": 465}[url.scheme],
        "EMAIL_HOST_USER": unquote(url.username or ""),
        "EMAIL_HOST_PASSWORD": unquote(url.password or ""),
        "EMAIL_USE_TLS": url.scheme == "smtp+tls",
        "EMAIL_USE_SSL": url.scheme == "smtps",
        "EMAIL_TIMEOUT": 10,
    }


def _sqlite(config: Config) -> dict[str, Any]:
    return {
        "ENGINE": "agentconsole.core.db.sqlite",
        "NAME": config.home / DATABASE_FILE,
        "OPTIONS": {
            # SQLite ignores `select_for_update`: taking the write lock at once stands in for it.
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }


def _postgres(config: Config) -> dict[str, Any]:
    parsed: dict[str, Any] = dict(dj_database_url.parse(config.database_url))
    own = parsed.get("OPTIONS", {})
    # A process that freezes inside a transaction loses its row locks along with its lease.
    idle_seconds = max(config.lease_seconds, 10)
    url_sets_idle = "idle_in_transaction_session_timeout" in own.get("options", "")
    return parsed | {
        "ENGINE": "agentconsole.core.db.postgres",
        "IDLE_TRANSACTION_SECONDS": None if url_sets_idle else idle_seconds,
        "OPTIONS": {
            "application_name": "agentconsole",
            # `core.db.postgres.prepared` chooses the statements.
            "prepare_threshold": 1 if config.prepare_statements else None,
            **_NETWORK,
            **own,
            "pool": {
                "min_size": 1,
                "max_size": config.database_connections,
                "timeout": 1,  # then the backend finds out whether to go on waiting
                "reconnect_timeout": 1,  # a longer back-off would outlast the outage
            },
        },
    }
