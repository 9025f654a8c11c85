"""`agentconsole erase`."""

import click
from rich.console import Console

from interventions.retention import erasure


@click.command("erase")
@click.argument("customer")
@click.option("--reference", default="", help="Such as a ticket. It stays in the audit log.")
@click.option("--dry-run", is_flag=True, help="Only say what would be erased.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def command(customer: str, reference: str, dry_run: bool, yes: bool) -> None:
    """Erase everything about the customer with the id CUSTOMER. It cannot be undone."""
    found = erasure.footprint_of(customer, by=None)
    click.echo(f"Found {found}.", err=not dry_run)
    if found.obstacle:
        raise click.ClickException(found.obstacle)
    if dry_run:
        return
    if not yes:
        click.confirm("Erase them?", abort=True, err=True)
    with Console(stderr=True).status("Erasing"):
        erased = erasure.erase_customer(customer, reference=reference, by=None)
    click.echo(f"Erased {erased}.")
