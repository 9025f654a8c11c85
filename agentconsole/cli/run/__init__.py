"""`agentconsole run`: one turn, in this process, shown on the terminal or as JSON lines."""

import sys
from contextlib import suppress
from pathlib import Path

import click
from django.conf import settings

from agentconsole import providers
from agentconsole.accounts import people
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.cli.options import agents_option
from agentconsole.cli.run.displays import JsonLines, Terminal
from agentconsole.cli.run.prompts import Prompter
from agentconsole.cli.run.turn import TerminalTurn
from agentconsole.core.decoding import decode_text
from agentconsole.core.problems import Invalid, NotFound
from agentconsole.processes import startup
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Customer
from agentconsole.sdk.evidence import File
from sessions import actions, registry

STARTER = "command-line"


@click.command("run")
@click.argument("agent")
@click.argument("message")
@click.option("--json", "as_json", is_flag=True, help="Print the events as JSON lines.")
@click.option("--wait", is_flag=True, help="Wait for requests to be decided in the browser.")
@click.option("--as", "decider", metavar="NAME", help="The person who decides at the prompts.")
@click.option("--no-prompt", is_flag=True, help="Act as if there were no terminal.")
@click.option("--session", "session_id", metavar="ID", help="Write to this session, not a new one.")
@click.option("--customer", metavar="ID", help="Whom a new session is about.")
@click.option("--metadata", metavar="JSON", help="An object, for a new session's tools and rules.")
@click.option(
    "--file",
    "paths",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Attach a file to the message.",
)
@agents_option
def command(
    agent: str,
    message: str,
    as_json: bool,
    wait: bool,
    decider: str | None,
    no_prompt: bool,
    session_id: str | None,
    customer: str | None,
    metadata: str | None,
    paths: tuple[Path, ...],
) -> None:
    """Stream one turn of AGENT to the terminal. A MESSAGE of - is read from standard input.

    \b
    Exit status:
      0  the turn completed      3  it waits for a person
      1  it failed               4  it was stopped, or hit a limit
    """
    if session_id and (customer or metadata):
        raise click.UsageError("A session's customer and metadata are fixed when it starts.")
    given_metadata = _object(metadata or "{}")
    startup.prepare(runs_turns=False)
    _check_agent(agent)
    if message == "-":
        message = _piped_message()
    files = [File(path.name, path.read_bytes()) for path in paths]
    person = people.find_person(decider) if decider else None
    has_terminal = sys.stdin.isatty() and sys.stderr.isatty() and not no_prompt

    if session_id:
        by = person or _starter()
        session = actions.get_session(session_id, by)
        if session.agent != agent:
            raise Invalid.field("--session", f"It is with {session.agent}, not {agent}.")
        after = session.last_seq
        actions.send_message(session.id, message, by=by, files=files)
    else:
        by, after = _starter(), 0
        about = Customer(customer) if customer else None
        session = actions.start_session(
            agent, message, by=by, customer=about, metadata=given_metadata, files=files
        )
    display = JsonLines(session) if as_json else Terminal(session)
    prompter = Prompter(person) if has_terminal else None
    sys.exit(TerminalTurn(session, after, display, prompter, by=by, waits=wait).follow())


def _check_agent(name: str) -> None:
    """Check that the agent exists and that its model is set up. Other agents are not checked."""
    agent = registry.agents().get(name)
    if agent is None:
        raise NotFound(registry.explain_missing(name))
    if agent.model:
        providers.resolve(agent.model)


def _piped_message() -> str:
    most_bytes = 4 * settings.CONFIG.limits.message_chars + 4
    return decode_text(sys.stdin.buffer.read(most_bytes), "replace").strip()


def _object(text: str) -> JsonObject:
    try:
        value = jsontext.loads_exactly(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise click.BadParameter('give an object, like {"plan": "pro"}.', param_hint="--metadata")
    return value


def _starter() -> Person:
    """Return the account that starts sessions, and add it if it is missing.

    It is a service, so that nothing can be decided in its name.
    """
    with suppress(NotFound):
        return people.find_person(STARTER)
    with suppress(Invalid):  # another run has just added it
        people.add_person(STARTER, Role.SERVICE)
    return people.find_person(STARTER)
