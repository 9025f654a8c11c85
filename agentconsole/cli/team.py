"""`agentconsole team`."""

from collections.abc import Iterable

import click

from agentconsole.accounts.teams import changes, lookup, names
from agentconsole.cli.options import agents_option

_move_option = click.option(
    "--move", is_flag=True, help="Take an agent from its present team, with its past work."
)


@click.group("team")
def command() -> None:
    """Add and manage teams."""


@command.command()
@click.argument("name")
@click.option("--agent", "agent_names", multiple=True, help="May be repeated.")
@click.option("--member", "members", multiple=True, help="May be repeated.")
@_move_option
@agents_option
def add(name: str, agent_names: tuple[str, ...], members: tuple[str, ...], move: bool) -> None:
    """Add a team. Only its members, admins and auditors see its agents' work."""
    team = changes.add_team(name, agent_names, members, by=None, move=move)
    click.echo(f"Added the team {team.name}.", err=True)
    warn_of_unknown_agents(team.agent_names)


@command.command("list")
def list_() -> None:
    """Print each team's name, agents and members."""
    for team in lookup.list_teams(by=None):
        click.echo(f"{team.name}\t{', '.join(team.agent_names)}\t{', '.join(team.member_names)}")


@command.command("add-agent")
@click.argument("name")
@click.argument("agent")
@_move_option
@agents_option
def add_agent(name: str, agent: str, move: bool) -> None:
    """Give the team NAME an agent."""
    team = changes.add_agent(lookup.find_team(name).pk, agent, by=None, move=move)
    click.echo(f"{agent.strip()} belongs to the team {team.name}.")
    warn_of_unknown_agents([agent.strip()])


@command.command("remove-agent")
@click.argument("name")
@click.argument("agent")
def remove_agent(name: str, agent: str) -> None:
    """Take an agent out of the team NAME. All staff then see its work."""
    changes.remove_agent(lookup.find_team(name).pk, agent, by=None)
    click.echo(f"{agent.strip()} has no team, so all staff see its work.")


@command.command("add-member")
@click.argument("name")
@click.argument("person")
def add_member(name: str, person: str) -> None:
    """Put a person on the team NAME."""
    team = changes.add_member(lookup.find_team(name).pk, person, by=None)
    click.echo(f"{person} is on the team {team.name}.")


@command.command("remove-member")
@click.argument("name")
@click.argument("person")
def remove_member(name: str, person: str) -> None:
    """Take a person off the team NAME, and free its requests that they hold."""
    team = changes.remove_member(lookup.find_team(name).pk, person, by=None)
    click.echo(f"{person} is not on the team {team.name}.")


@command.command()
@click.argument("name")
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Change a team's name."""
    team = changes.update_team(lookup.find_team(name).pk, name=new_name, by=None)
    click.echo(f"The team is now called {team.name}.")


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a team that has no agents and no webhooks."""
    team = lookup.find_team(name)
    changes.remove_team(team.pk, by=None)
    click.echo(f"Removed the team {team.name}.")


def warn_of_unknown_agents(agent_names: Iterable[str]) -> None:
    for warning in names.unknown_agents(agent_names).values():
        click.echo(f"Warning: {warning}", err=True)
