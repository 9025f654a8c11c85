"""Runs `serve` as a child, and starts it again when an agent's code changes."""

import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import click
import watchfiles
from django.conf import settings
from watchfiles.main import FileChange


def serve_and_watch(host: str, port: int) -> None:
    """Run `serve`, and restart it when a Python file changes.

    A child that fails, such as on a syntax error, is started again at the next change.
    """
    serve = [sys.executable, "-m", "agentconsole", "serve", "--host", host, "--port", str(port)]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    changes = watchfiles.watch(*_folders(), watch_filter=watchfiles.PythonFilter())
    while _run_until_changed([*serve, "--agents", settings.CONFIG.agents], changes):
        pass


def _run_until_changed(command: list[str], changes: Iterator[set[FileChange]]) -> bool:
    with subprocess.Popen(command) as child:
        try:
            _, path = next(changes).pop()
            click.echo(f"{Path(path).name} changed: starting again.")
        except KeyboardInterrupt:
            return False
        finally:
            child.terminate()
    return True


def _folders() -> set[Path]:
    """Return the folders to watch. For a module's name, that is the current folder."""
    sources = [source.strip() for source in settings.CONFIG.agents.split(",")]
    folders = {
        Path(source).expanduser().resolve().parent if source.endswith(".py") else Path.cwd()
        for source in sources
    }
    return {folder for folder in folders if folder.is_dir()} or {Path.cwd()}
