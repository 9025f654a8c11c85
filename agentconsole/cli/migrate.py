import click

from agentconsole.processes import startup


@click.command("migrate")
def command() -> None:
    """Create or upgrade the database."""
    startup.migrate()
    click.echo("The database is up to date.")
