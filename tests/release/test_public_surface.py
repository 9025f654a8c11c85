"""What users' programs depend on changes only on purpose."""

import importlib
import inspect
import os
from pathlib import Path

import click
from django.utils.module_loading import import_string

from agentconsole.api import api
from agentconsole.cli import main
from agentconsole.config import Config, Limits
from agentconsole.routing import websocket_urlpatterns
from sessions.log.events import TYPES

SNAPSHOT = Path(__file__).with_name("public-surface.txt")
PACKAGES = ["", ".adapters", ".client", ".mcp", ".providers", ".testing"]
# Public too, though in no package's `__all__`.
OTHER_CLASSES = [
    "adapters.langchain.ConsoleMiddleware",
    "adapters.openai_agents.ConsoleApprovals",
    "adapters.pydantic_ai.ConsoleApprovals",
    "sdk.tools.ToolOptions",
    "testing.console.Console",
    "testing.runs.Request",
    "testing.runs.Run",
]


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("agentconsole")


def python_names(name, thing):
    """With their parameters, and a class with its own public members."""
    thing = getattr(thing, "_script", thing)  # a method of both clients
    if not isinstance(thing, type):
        yield name + (parameters(thing) if inspect.isfunction(thing) else "")
        return
    yield name + (parameters(thing.__init__) if is_ours(thing.__init__) else "")
    for owner in filter(is_ours, thing.__mro__):
        for member in {*vars(owner), *inspect.get_annotations(owner)}:
            if not member.startswith(("_", "model_")):
                yield from python_names(f"{name}.{member}", vars(owner).get(member))


def parameters(function):
    """Types and the values of defaults are left out: Python's versions print them differently."""
    signature = inspect.signature(function)
    plain = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else 0)
        for each in signature.parameters.values()
        if each.name not in ("self", "http")
    ]
    return str(inspect.Signature(plain)).replace("=0", "=...")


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
        module = importlib.import_module(package)
        for name in module.__all__:
            yield from python_names(f"python {package}.{name}", getattr(module, name))
    for name in (f"agentconsole.{suffix}" for suffix in OTHER_CLASSES):
        yield from python_names(f"python {name}", import_string(name))
    yield from commands(main, ["command"])
    yield from (f"variable {name}" for name in variables())
    for path, methods in api.get_openapi_schema()["paths"].items():
        yield from (f"route {path} {method.upper()}" for method in methods)
    yield from (f"websocket /{each.pattern}" for each in websocket_urlpatterns)
    yield from (f"event {name}" for name, kind in TYPES.items() if "tests" not in kind.__module__)


def test_the_public_surface_is_as_recorded():
    found = sorted(set(surface()))
    if os.environ.get("UPDATE_SNAPSHOTS"):
        SNAPSHOT.write_text("\n".join([*found, ""]))

    assert found == SNAPSHOT.read_text().splitlines(), "On purpose? Run with UPDATE_SNAPSHOTS=1."
