"""Options that several commands share."""

import click
from django.conf import settings


def _use_agents(context: click.Context, option: click.Parameter, sources: tuple[str, ...]) -> None:
    if sources:
        settings.CONFIG.agents = ",".join(sources)


agents_option = click.option(
    "--agents",
    metavar="MODULES",
    multiple=True,
    expose_value=False,
    callback=_use_agents,
    help="Modules or .py files with agents, in place of AGENTCONSOLE_AGENTS.",
)
