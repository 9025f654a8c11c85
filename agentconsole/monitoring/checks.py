"""Health checks. Each returns what it found, or raises `SetupError` with the fix."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

import redis
from django.conf import settings
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from agentconsole import providers
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.audit.keys import check_key
from agentconsole.core.db import disk
from agentconsole.core.diagnosis import database_place, explain_database_error
from agentconsole.core.workers import alive
from agentconsole.sdk.errors import SetupError
from sessions import registry

_OUR_APP_LABEL = re.compile(r"agent_sessions|interventions|console_\w+")


@dataclass(frozen=True)
class Finding:
    is_ok: bool
    text: str


def finding(check: Callable[[], str]) -> Finding:
    try:
        return Finding(True, check())
    except SetupError as error:
        return Finding(False, str(error))
    except Error as error:
        return Finding(False, explain_database_error(error))


def database() -> str:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return f"{connection.display_name} at {database_place()}"


def disk_space() -> str:
    if disk.is_full():
        raise SetupError(f"The disk of the database {database_place()} is full. Make room on it.")
    return "not full"


def migrations() -> str:
    executor = MigrationExecutor(connection)
    # Older code would ignore the safeguards that a later release has stored.
    unknown = executor.loader.applied_migrations.keys() - executor.loader.graph.nodes.keys()
    if later := sorted(f"{app}.{name}" for app, name in unknown if _OUR_APP_LABEL.fullmatch(app)):
        raise SetupError(
            f"A later release has upgraded the database {database_place()} (migration {later[0]}). "
            "Install that release, or restore the backup from before the upgrade."
        )
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise SetupError(
            f"The database {database_place()} is not up to date. Run `agentconsole migrate`."
        )
    return "up to date"


def secret_key() -> str:
    return f"matches the database's (fingerprint {check_key().id})"


def broker() -> str:
    if not (url := settings.CONFIG.redis_url):
        return "not used: `serve` runs the turns itself"
    place = urlsplit(url).netloc.rpartition("@")[2]
    try:
        with redis.Redis.from_url(url, socket_connect_timeout=2, socket_timeout=2) as client:
            client.ping()
    except (redis.RedisError, TypeError, ValueError) as error:  # TypeError: an unknown option
        cause = str(error).rstrip(".")
        fix = (
            "Use the host name on its certificate. If your own authority signed that, add "
            "?ssl_ca_certs=/path/to/ca.pem to REDIS_URL."
            if "certificate verify failed" in cause
            else "Check that it is running and that REDIS_URL is right."
        )
        raise SetupError(f"Redis at {place} does not answer: {cause}. {fix}") from error
    return f"answers at {place}"


def workers() -> str:
    if names := sorted(alive().values_list("name", flat=True)):
        return ", ".join(names)
    command = "worker" if settings.CONFIG.redis_url else "serve"
    raise SetupError(f"No process is running turns. Start `agentconsole {command}`.")


def slots() -> str:
    """Check that some worker could start another turn. `workers` checks that there is one."""
    reports = list(alive().values_list("counters", flat=True))
    if reports and all(each.get("is_full") for each in reports):
        raise SetupError("No worker has a free slot. Add one, or raise AGENTCONSOLE_CONCURRENCY.")
    return "not all in use"


def agents() -> str:
    if known := [*registry.agents(), *registry.outside_agents()]:
        return ", ".join(known)
    raise SetupError(
        "No agents are registered. Set AGENTCONSOLE_AGENTS, pass --agents, or write a first one "
        "with `agentconsole init`."
    )


def model_keys() -> str:
    """Check that each agent's model has a key.

    No model is called, so a wrong key shows only in a turn.
    """
    names = set()
    hosted, outside = registry.agents().values(), registry.outside_agents().values()
    needed = [
        *((each.name, "model", each.model) for each in hosted),
        *((each.name, "second opinion", each.second_opinion) for each in hosted),
        *((each.name, "second opinion", each.second_opinion) for each in outside),
    ]
    for name, role, model in needed:
        try:
            if model:  # a workflow may have none
                names.add(providers.resolve(model).name)
        except SetupError as error:
            raise SetupError(f"The agent {name} cannot reach its {role}. {error}") from error
    return f"set for {', '.join(sorted(names))}" if names else "none needed"


def admins() -> str:
    if count := Person.objects.filter(role=Role.ADMIN, user__is_active=True).count():
        return str(count)
    raise SetupError("There is no admin yet. Add one: agentconsole user add NAME --role admin")
