import click
from django.core.management import call_command

from agentconsole.audit.keys import check_key


@click.command("migrate")
def command() -> None:
    """Create or upgrade the database."""
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    check_key()
    click.echo("The database is up to date.")
