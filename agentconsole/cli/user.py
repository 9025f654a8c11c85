"""`agentconsole user`."""

import sys

import click

from agentconsole.accounts import invitations, people, profiles
from agentconsole.accounts.models import Person, Requirement
from agentconsole.accounts.roles import Role
from agentconsole.accounts.signin import requirement, totp
from agentconsole.cli.team import warn_of_unknown_agents
from agentconsole.core.decoding import decode_text
from agentconsole.core.problems import Invalid

_ROLES = click.Choice(Role.values, case_sensitive=False)


@click.group("user")
def command() -> None:
    """Add and manage people and services."""


@command.command()
@click.argument("name")
@click.option("--role", required=True, type=_ROLES)
@click.option("--email", default="", help="For notices and for resetting the password.")
@click.option("--skill", "skills", multiple=True, help="May be repeated.")
@click.option("--team", "teams", multiple=True, help="May be repeated.")
@click.option("--agent", "agents", multiple=True, help="Binds a service. May be repeated.")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
def add(
    name: str,
    role: str,
    email: str,
    skills: tuple[str, ...],
    teams: tuple[str, ...],
    agents: tuple[str, ...],
    password_stdin: bool,
) -> None:
    """Add a person, or a service (a program, which has no password)."""
    password = _read_password() if password_stdin else None
    person = people.add_person(
        name, role, password=password, email=email, skills=skills, teams=teams, agents=agents
    )
    click.echo(f"Added {person.name} as {person.role}.", err=True)
    warn_of_unknown_agents(person.agents or ())
    if password:
        try:
            profiles.check_password(password, person.user)
        except Invalid as weak:
            click.echo(f"Warning: {weak.errors[0].message}", err=True)
    elif role != Role.SERVICE:
        click.echo(
            f"`agentconsole user invite {person.name}` lets them choose a password.", err=True
        )


@command.command("list")
def list_() -> None:
    """Print each one's name, role and state."""
    for person in Person.objects.order_by("user__username"):
        state = "active" if person.user.is_active else "disabled"
        click.echo(f"{person.name}\t{person.role}\t{state}")


@command.command()
@click.argument("name")
def invite(name: str) -> None:
    """Print a link with which NAME chooses a password, their first or a new one."""
    invited = invitations.invite(name, by=None)
    click.echo(invited.link)
    if invited.emailed:
        click.echo("It was also emailed to them.", err=True)
    elif invited.link.startswith("/"):
        click.echo("Put the console's address before it, or set AGENTCONSOLE_PUBLIC_URL.", err=True)


@command.command("role")
@click.argument("name")
@click.argument("role", type=_ROLES)
def change_role(name: str, role: str) -> None:
    """Change someone's role."""
    click.echo(f"{people.update_person(name, role=role, by=None).name} is now {role}.")


@command.command()
@click.argument("name")
@click.option("--agent", "agents", multiple=True, help="May be repeated.")
@click.option("--any-agent", is_flag=True, help="Let it use every agent again.")
def bind(name: str, agents: tuple[str, ...], any_agent: bool) -> None:
    """Set the only agents that the service NAME may use."""
    if bool(agents) == any_agent:
        raise click.UsageError("Give either --agent or --any-agent.")
    service = people.update_person(name, agents=agents, by=None)
    click.echo(f"{service.name} may use {', '.join(service.agents or ['any agent'])}.")
    warn_of_unknown_agents(service.agents or ())


@command.command()
@click.argument("name")
def disable(name: str) -> None:
    """End someone's logins, sockets and tokens, and free their requests."""
    click.echo(f"Disabled {people.disable_person(name, by=None).name}.")


@command.command()
@click.argument("name")
def enable(name: str) -> None:
    """Let someone sign in again."""
    click.echo(f"Enabled {people.enable_person(name, by=None).name}.")


@command.command("reset-totp")
@click.argument("name")
def reset_totp(name: str) -> None:
    """Remove the authenticator app of someone who has lost it."""
    click.echo(f"Removed the app of {totp.remove_authenticator(name, by=None).name}.")


@command.command()
@click.argument("what", type=click.Choice(Requirement.values, case_sensitive=False))
def require(what: str) -> None:
    """Set what every sign-in takes. `none` gets you back in while the provider is down."""
    requirement.set_requirement(Requirement(what), by=None)
    click.echo(f"{Requirement(what).label}.")


def _read_password() -> str:
    try:
        password = decode_text(sys.stdin.buffer.readline()).rstrip("\r\n")
    except UnicodeDecodeError:
        raise click.ClickException("The password on standard input is not UTF-8.") from None
    if not password:
        raise click.ClickException("Standard input held no password.")
    return password
