"""`agentconsole user`."""

import sys

import click

from agentconsole.accounts import people, profiles
from agentconsole.accounts.roles import Role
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
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
def add(name: str, role: str, email: str, skills: tuple[str, ...], password_stdin: bool) -> None:
    """Add a person, or a service (a program, which has no password)."""
    password = _read_password() if password_stdin else None
    person = people.add_person(name, role, password=password, email=email, skills=skills)
    click.echo(f"Added {person.name} as {person.role}.", err=True)
    if password:
        try:
            profiles.check_password(password, person.user)
        except Invalid as weak:
            click.echo(f"Warning: {weak.errors[0].message}", err=True)


def _read_password() -> str:
    password = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    if not password:
        raise click.ClickException("Standard input held no password.")
    return password
