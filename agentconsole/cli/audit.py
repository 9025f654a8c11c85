"""`agentconsole audit`."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO

import click
from django.conf import settings

from agentconsole.audit import keys, rotation, verification
from agentconsole.audit.exports import Export, Format
from agentconsole.audit.search import Filters
from agentconsole.audit.verification import Head
from agentconsole.cli.progress import progress
from agentconsole.core.decoding import decode_text
from agentconsole.core.problems import Invalid
from agentconsole.settings.home import KEY_FILE

_DAY = click.DateTime(["%Y-%m-%d"])


@click.group("audit")
def command() -> None:
    """Verify and export the audit log."""


@command.command()
@click.option("--head", "heads", multiple=True, help="An earlier output of `audit head`.")
@click.option(
    "--heads",
    "heads_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file with one of those on each line.",
)
def verify(heads: tuple[str, ...], heads_file: Path | None) -> None:
    """Check the whole chain. Exits with 1, naming the first broken entry, unless it is whole."""
    saved = [Head.parse(each) for each in heads] + (_read_heads(heads_file) if heads_file else [])
    keys.check_key()
    with progress("Verifying") as report:
        check = verification.verify(saved, report=report)
    if check.fault:
        raise click.ClickException(f"The chain is broken. {check.finding}")
    click.echo(f"The chain is whole: {check.head_seq:,} entries.")


@command.command()
def head() -> None:
    """Print the chain's head. Keep it elsewhere, and `verify` can prove that no tail was cut."""
    click.echo(Head.current())


@command.command()
@click.option("--format", "kind", type=click.Choice(["csv", "jsonl"]), help="[default: by name]")
@click.option("--output", "-o", type=click.File("wb"), default="-", help="[default: stdout]")
@click.option("--from", "first", type=_DAY, help="The first day, in UTC.")
@click.option("--to", "last", type=_DAY, help="The last day, in UTC.")
@click.option("--search", "q", default="")
@click.option("--actor", default="")
@click.option("--action", default="")
@click.option("--agent", default="")
@click.option("--tool", default="")
@click.option("--customer", default="")
@click.option("--session", type=click.UUID)
def export(
    kind: Format | None,
    output: BinaryIO,
    first: datetime | None,
    last: datetime | None,
    **exact: Any,
) -> None:
    """Write the matching entries, oldest first."""
    filters = Filters(
        since=first and first.replace(tzinfo=UTC),
        until=last and last.replace(tzinfo=UTC) + timedelta(days=1),
        **exact,
    )
    is_csv = str(getattr(output, "name", "")).lower().endswith(".csv")
    output.write(b"")  # opens the file, so that a wrong path fails before the export is recorded
    exported = Export(filters, kind or ("csv" if is_csv else "jsonl"), by=None)
    # A bar would be drawn over the entries, also when `head` or `less` shows them.
    with progress("Exporting", hidden=output.isatty() or not output.seekable()) as report:
        for chunk, reached in exported.chunks():
            output.write(chunk)
            report(reached, exported.end)


@command.command("rotate-key")
def rotate_key() -> None:
    """Sign with a new secret key from now on. Old entries still verify, without the old key.

    With a generated key, stop the console and run this: it replaces the key's file.

    Otherwise restart every process with the new key in AGENTCONSOLE_SECRET_KEY and the old one
    in AGENTCONSOLE_OLD_SECRET_KEYS, run this with the same two, and then drop the old one.
    """
    if settings.CONFIG.secret_key:
        key = rotation.rotate_to(settings.CONFIG.secret_key)
        then = "Remove the old key from AGENTCONSOLE_OLD_SECRET_KEYS."
    else:
        key = rotation.rotate_file(settings.CONFIG.home / KEY_FILE)
        then = "Restart every process, and back up the new key."
    click.echo(f"The chain is now signed with key {key.id}. {then}")


def _read_heads(path: Path) -> list[Head]:
    heads = []
    for number, line in enumerate(decode_text(path.read_bytes(), "replace").splitlines(), 1):
        try:
            heads += [Head.parse(line)] if line.strip() else []
        except Invalid as invalid:
            raise click.ClickException(f"{path}:{number}: {invalid.errors[0].message}") from None
    if not heads:
        raise click.ClickException(f"{path} holds no head. `agentconsole audit head` prints one.")
    return heads
