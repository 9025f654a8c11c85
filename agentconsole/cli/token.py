"""`agentconsole token`."""

from datetime import timedelta

import click

from agentconsole.accounts import people, tokens
from agentconsole.accounts.models import Token
from agentconsole.core import clock


@click.group("token")
def command() -> None:
    """Create and revoke API tokens."""


@command.command()
@click.argument("name")
@click.option("--label", default="", help="What it is for.")
@click.option("--days", type=click.IntRange(1, 3650), help="Let it expire after this many days.")
def create(name: str, label: str, days: int | None) -> None:
    """Print a new token for the user NAME. It cannot be shown again."""
    expires_at = clock.now() + timedelta(days=days) if days else None
    click.echo(tokens.create_token(people.find_person(name), label=label, expires_at=expires_at))


@command.command("list")
def list_() -> None:
    """Print each token's id, start, owner, state and label."""
    for token in Token.objects.select_related("person__user").order_by("pk"):
        columns = (token.pk, f"{token.prefix}...", token.person.name, token.status, token.label)
        click.echo("\t".join(map(str, columns)))


@command.command()
@click.argument("token_id", metavar="ID", type=int)
def revoke(token_id: int) -> None:
    """Revoke the token that `token list` gives this id."""
    click.echo(f"Revoked {tokens.revoke_token(token_id, by=None).prefix}...")
