"""Loads only the command that was asked for, and turns refusals into short messages."""

import importlib
import os
from typing import Any

import click
import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import Error as DatabaseError

from agentconsole.core.diagnosis import explain_database_error
from agentconsole.core.problems import Problem
from agentconsole.sdk.errors import SetupError

# Listed here so that `--help` loads no app and makes no home folder.
COMMANDS = {
    "demo": "Run the console with example agents and accounts.",
    "init": "Write a first agent, a policy and a test.",
    "migrate": "Create or upgrade the database.",
    "serve": "Run the web process and, without REDIS_URL, the turns.",
    "worker": "Run turns, as a Celery worker.",
    "run": "Stream one turn of an agent to the terminal.",
    "user": "Add and change people and services.",
    "team": "Add and change teams.",
    "token": "Create and revoke API tokens.",
    "policy": "Load, try and dump the rules.",
    "eval": "Export decided calls as tests, and run them against an agent.",
    "audit": "Verify and export the audit log.",
    "erase": "Erase a customer's data.",
    "doctor": "Check the set-up, and say how to fix it.",
    "backup": "Copy the embedded store, also while it runs.",
    "restore": "Put a backup of the embedded store in place.",
}

# These choose or make the home folder, so they call `start_django` themselves, or never.
_BEFORE_DJANGO = {"demo", "init"}


def start_django() -> None:
    """Read the environment, and load the settings and the apps."""
    module = os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentconsole.settings")
    try:
        is_ours = hasattr(settings, "CONFIG")
    except (ImportError, ImproperlyConfigured) as error:
        raise SetupError(
            f"The settings in {module} did not load: {error}. Check DJANGO_SETTINGS_MODULE and "
            "PYTHONPATH."
        ) from error
    if not is_ours:
        raise SetupError(
            f"The settings in {module} are not the console's. Unset DJANGO_SETTINGS_MODULE, or "
            "start them with `from agentconsole.settings import *`."
        )
    django.setup()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if cmd_name not in _BEFORE_DJANGO:
            start_django()
        command: click.Command = importlib.import_module(f"agentconsole.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (SetupError, Problem) as error:
            raise click.ClickException(str(error)) from error
        except DatabaseError as error:
            raise click.ClickException(explain_database_error(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agentconsole")
def main() -> None:
    """Run AI agents whose risky actions wait for a person."""
