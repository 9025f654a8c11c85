"""What users' programs depend on changes only on purpose."""

import importlib
import os
from pathlib import Path

import click

from agentconsole.api import api
from agentconsole.cli import main
from agentconsole.config import Config, Limits
from agentconsole.routing import websocket_urlpatterns
from sessions.events import TYPES

SNAPSHOT = Path(__file__).with_name("public-surface.txt")
PACKAGES = ["", ".client", ".mcp", ".providers", ".testing"]


def commands(command, words):
    options = sorted(max(p.opts, key=len) for p in command.params if isinstance(p, click.Option))
    arguments = [p.name.upper() for p in command.params if isinstance(p, click.Argument)]
    yield " ".join([*words, *arguments, *options])
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), [*words, name])


def variables():
    fields = [(kind, *each) for kind in (Config, Limits) for each in kind.model_fields.items()]
    return {
        kind.variable(field.validation_alias or name): field
        for kind, name, field in fields
        if name != "limits"
    }


def surface():
    for package in (f"agentconsole{suffix}" for suffix in PACKAGES):
        yield from (f"python {package}.{n}" for n in importlib.import_module(package).__all__)
    yield from commands(main, ["command"])
    yield from (f"variable {name}" for name in variables())
    for path, methods in api.get_openapi_schema()["paths"].items():
        yield from (f"route {path} {method.upper()}" for method in methods)
    yield from (f"websocket /{each.pattern}" for each in websocket_urlpatterns)
    yield from (f"event {name}" for name, kind in TYPES.items() if "tests" not in kind.__module__)


def test_the_public_surface_is_as_recorded():
    found = sorted(surface())
    if os.environ.get("UPDATE_SNAPSHOTS"):
        SNAPSHOT.write_text("\n".join([*found, ""]))

    assert found == SNAPSHOT.read_text().splitlines(), "On purpose? Run with UPDATE_SNAPSHOTS=1."
