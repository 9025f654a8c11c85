from pathlib import Path

import click

from agentconsole.cli.progress import progress
from agentconsole.processes import backups


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Put the backup FILE in place of the embedded store, which is kept beside it."""
    kept = backups.restore(file, progress)
    click.echo(f"Restored {file}." + (f" The store that it replaced is in {kept}." if kept else ""))
    click.echo(
        "The console now knows nothing of what happened after the backup. A call that was waiting "
        "or approved then may have run since: check your own records before it runs again."
    )
