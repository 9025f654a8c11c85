from pathlib import Path

import click
from django.conf import settings

from agentconsole.cli.progress import progress
from agentconsole.processes import backups


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Copy the embedded store to a new zip FILE. The console may go on running."""
    backups.back_up(file, progress)
    click.echo(f"Wrote {file}.")
    if settings.CONFIG.secret_key:
        click.echo("A restore also needs your AGENTCONSOLE_SECRET_KEY, which is not in it.")
    else:
        click.echo("It holds the secret key and every conversation, so keep it private.")
