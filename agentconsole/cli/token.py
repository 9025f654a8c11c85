"""`agentconsole token`."""

from datetime import timedelta

import click

from agentconsole.accounts import people, tokens
from agentconsole.core import clock


@click.group("token")
def command() -> None:
    """Create API tokens."""


@command.command()
@click.argument("name")
@click.option("--label", default="", help="What it is for.")
@click.option("--days", type=click.IntRange(1, 3650), help="Let it expire after this many days.")
def create(name: str, label: str, days: int | None) -> None:
    """Print a new token for the user NAME. It cannot be shown again."""
    expires_at = clock.now() + timedelta(days=days) if days else None
    click.echo(tokens.create_token(people.find_person(name), label=label, expires_at=expires_at))
