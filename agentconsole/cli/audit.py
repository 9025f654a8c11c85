"""`agentconsole audit`."""

import click

from agentconsole.audit import keys, verification


@click.group("audit")
def command() -> None:
    """Verify the audit log."""


@command.command()
def verify() -> None:
    """Check the whole chain. Exits with 1, naming the first broken entry, unless it is whole."""
    keys.check_key()
    check = verification.verify()
    if check.broken_at is not None:
        raise click.ClickException(f"The chain is broken. Entry {check.broken_at} {check.fault}.")
    click.echo(f"The chain is whole: {check.head_seq:,} entries.")
