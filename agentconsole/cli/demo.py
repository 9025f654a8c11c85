"""`agentconsole demo`.

This loads before Django's settings, which must see none of the user's own configuration.
"""

import importlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from agentconsole.cli.frame import start_django
from agentconsole.sdk.errors import SetupError

_MARK = "this-is-a-demo"
_CONSOLE_VARIABLES = ("AGENTCONSOLE_", "DATABASE_URL", "REDIS_URL")
_MODEL_VARIABLES = ("OPENAI_", "ANTHROPIC_")


@click.command("demo")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--public-url", default="", help="Its address, when a proxy stands in front.")
@click.option("--model", metavar="PROVIDER:NAME", help="Use a real model, and its key.")
@click.option(
    "--history",
    default=40,
    show_default=True,
    type=click.IntRange(0, 100_000),
    help="How many past sessions to generate.",
)
@click.option("--traffic", is_flag=True, help="Keep customers coming, with a storm now and then.")
@click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the demo in this folder. By default it is deleted on exit.",
)
def command(
    host: str,
    port: int,
    public_url: str,
    model: str | None,
    history: int,
    traffic: bool,
    home: Path | None,
) -> None:
    """Run the console with example agents and accounts. All its data is invented."""
    if model and traffic:
        raise SetupError("--traffic would call the model without end. Leave out one of the two.")
    ignored = _CONSOLE_VARIABLES if model else _CONSOLE_VARIABLES + _MODEL_VARIABLES
    for name in [name for name in os.environ if name.upper().startswith(ignored)]:
        del os.environ[name]
    with _own_folder(home) as folder:
        os.environ["AGENTCONSOLE_HOME"] = str(folder)
        os.environ["AGENTCONSOLE_PUBLIC_URL"] = public_url
        os.environ["DJANGO_SETTINGS_MODULE"] = "agentconsole.demo.settings"
        start_django()
        launch = importlib.import_module("agentconsole.demo.launch")  # it needs the models
        launch.run(host, port, model=model, history=history, traffic=traffic)


@contextmanager
def _own_folder(home: Path | None) -> Iterator[Path]:
    """Yield a temporary folder, or `home` if it is empty or holds an earlier demo.

    Demo accounts must never be added to a real console's database.
    """
    if home is None:
        with tempfile.TemporaryDirectory("-agentconsole-demo", ignore_cleanup_errors=True) as made:
            yield Path(made)
        return
    home = home.expanduser().absolute()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(home.iterdir()) and not (home / _MARK).exists():
            raise SetupError(f"{home} holds something other than a demo. Give --home a new folder.")
        (home / _MARK).touch()
    except OSError as error:
        raise SetupError(f"{home} cannot be used: {error.strerror}. Choose another.") from error
    yield home
