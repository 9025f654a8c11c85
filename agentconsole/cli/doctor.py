from collections.abc import Callable

import click

from agentconsole.cli.options import agents_option
from agentconsole.monitoring import checks

# Each check, with the one that must pass before it can run.
_CHECKS: dict[str, tuple[Callable[[], str], str | None]] = {
    "Database": (checks.database, None),
    "Migrations": (checks.migrations, "Database"),
    "Secret key": (checks.secret_key, "Migrations"),
    "Admins": (checks.admins, "Migrations"),
    "Redis": (checks.broker, None),
    "Workers": (checks.workers, "Migrations"),
    "Agents": (checks.agents, None),
    "Model keys": (checks.model_keys, "Agents"),
}


@click.command("doctor")
@agents_option
def command() -> None:
    """Check the set-up, and say how to fix it. Exits 1 if anything is wrong."""
    passed: set[str | None] = {None}
    for name, (check, needs) in _CHECKS.items():
        if needs not in passed:
            mark, text = click.style("skip", dim=True), f"fix “{needs}” first"
        elif (found := checks.finding(check)).is_ok:
            mark, text = click.style("ok  ", fg="green"), found.text
            passed.add(name)
        else:
            mark, text = click.style("FAIL", fg="red", bold=True), found.text
        click.echo(f"{mark}  {name:<11} {text}")
    if not passed.issuperset(_CHECKS):
        raise SystemExit(1)
