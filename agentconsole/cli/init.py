from importlib.resources import files
from pathlib import Path

import click

from agentconsole.sdk.errors import SetupError

_FILES = ("agents.py", "policy.toml", "test_agents.py")
_NEXT = """
Next, in that folder:
  pytest
  export AGENTCONSOLE_AGENTS=agents.py
  agentconsole migrate
  agentconsole user add NAME --role admin
  agentconsole policy load policy.toml
  agentconsole serve --reload"""


@click.command("init")
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write a first agent, a policy and a test into FOLDER. It overwrites nothing."""
    if taken := [name for name in _FILES if (folder / name).exists()]:
        raise SetupError(
            f"{folder / taken[0]} exists, so nothing was written. Name another folder: "
            "agentconsole init FOLDER"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in _FILES:
            starter = files("agentconsole.cli") / "starter" / f"{name}.txt"
            (folder / name).write_bytes(starter.read_bytes())
    except OSError as error:
        raise SetupError(f"Cannot write to {folder}: {error.strerror}.") from error
    click.echo(f"Wrote {', '.join(_FILES)} to {folder.resolve()}.\n{_NEXT}")
