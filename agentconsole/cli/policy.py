"""`agentconsole policy`."""

from collections.abc import Sequence
from typing import BinaryIO

import click

from agentconsole.audit.chain import COMMAND_LINE
from agentconsole.cli.options import agents_option
from agentconsole.core.display.text import spelled
from agentconsole.core.http import links
from agentconsole.runtime import jsontext
from interventions.insights.learning.trial import Trial, try_on_history
from interventions.insights.scope import PERIODS, Period, Scope
from interventions.policy import cautions, changes, files, store
from interventions.policy.mistakes import BadRules
from interventions.policy.models import Proposal
from interventions.policy.proposals import opening, option
from interventions.policy.rules import Rule

_file = click.argument("file", type=click.File("rb"))


@click.group("policy")
def command() -> None:
    """Load, check, try and dump the rules. FILE is TOML, or - for standard input."""


@command.command()
@_file
@agents_option
@click.option("--note", default="", help="Why, for the history and the audit log.")
@click.option("--based-on", type=int, metavar="VERSION", help="Fail unless it is in force.")
def load(file: BinaryIO, note: str, based_on: int | None) -> None:
    """Replace the rules with those of FILE, with effect on running workers."""
    rules = _read(file, accepted=store.current().rules)
    saved = changes.save(rules, by=COMMAND_LINE, note=note, based_on=based_on)
    _warn(rules)
    if saved.proposal:
        _say(f"{saved.outcome} {links.absolute('proposal', saved.proposal)}")
        return
    _say(
        f"{saved.summary}. Version {saved.version} is in force, with {_count(len(rules), 'rule')}."
    )


@command.command("two-people")
@click.argument("state", type=click.Choice(["on", "off"]), required=False)
def two_people(state: str | None) -> None:
    """Show or set whether a change needs two admins. Turning that off is only proposed."""
    if state == "on":
        option.turn_on(by=COMMAND_LINE)
    elif state and (proposal := opening.propose_turning_off(by=COMMAND_LINE)):
        _say(f"{proposal.outcome} {links.absolute('proposal', proposal.pk)}")
    _say(f"A change to the policy needs {'two admins' if option.is_on() else 'one admin'}.")


@command.command()
def proposals() -> None:
    """List the changes that wait. Admins accept them in the console, and never by a command."""
    for each in Proposal.objects.open().defer("rules").order_by("pk"):
        fields = (str(each.pk), each.author, each.summary, links.absolute("proposal", each.pk))
        click.echo("\t".join(map(spelled, fields)))


@command.command()
def dump() -> None:
    """Print the rules in force."""
    click.echo(files.write_rules(store.current().rules).encode(), nl=False)


@command.command()
@_file
@agents_option
def check(file: BinaryIO) -> None:
    """Exit with 1, naming each mistake, unless FILE is valid. It needs no database."""
    _say(f"The policy is valid, with {_count(len(_read(file)), 'rule')}.")


@command.command("try")
@_file
@agents_option
@click.option("--period", type=click.Choice(list(PERIODS)), default="90d", show_default=True)
@click.option("--agent", default="", help="Only this agent's history.")
def try_(file: BinaryIO, period: Period, agent: str) -> None:
    """Report what FILE would have done to past calls. It changes nothing."""
    rules = _read(file, accepted=store.current().rules)
    _warn(rules)
    trial = try_on_history(rules, Scope(period=period, agent=agent), by=None)
    if trial.calls:
        _report(trial)
    else:
        _say(f"The last {period} hold no calls to try these rules on.")


def _read(file: BinaryIO, accepted: Sequence[Rule] = ()) -> list[Rule]:
    try:
        rules = files.read_rules(file.read(files.LARGEST + 1))
        changes.check(rules, accepted=accepted)
    except BadRules as bad:
        lines = "".join(f"\n  {spelled(str(mistake))}" for mistake in bad.mistakes)
        raise click.ClickException(
            f"The policy is not valid. Nothing was changed.{lines}"
        ) from None
    return rules


def _report(trial: Trial) -> None:
    change = f"{abs(trial.difference):,} {'more' if trial.difference > 0 else 'fewer'} than"
    _say(
        f"On {'the newest ' * trial.truncated}{_count(trial.calls, 'past call')}, these rules make "
        f"{_count(trial.requests_in_draft, 'request')}: "
        f"{change if trial.difference else 'as many as'} the rules in force. "
        f"People were really asked {_count(trial.requests_made, 'time')}."
    )
    for shift in trial.shifts:
        _say(f"  {shift.calls:>6,}  {shift.agent} {shift.tool}: {shift.before} -> {shift.after}")
    for outcomes in trial.shadow_rules:
        _say(f"The shadow rule {outcomes.rule} {outcomes.summary}")
    for outcomes in trial.warn_rules:
        _say(f"The rule {outcomes.rule} {outcomes.summary}")
    if trial.unchecked:
        _say(f"On {_count(trial.unchecked, 'call')} a rule cannot be checked, and so asks.")
    if trial.without_opinion:
        _say(
            "It assumes that the second opinion would agree to "
            f"{_count(trial.without_opinion, 'call')} on which it has no answer to show."
        )
    click.echo()
    if not trial.unseen:
        _say("No call that a person rejected or changed would run unseen.")
        return
    _say(f"{_count(len(trial.unseen), 'call')} that a person rejected or changed would run unseen:")
    for each in trial.unseen:
        allowed = f"allowed by {each.rule}" if each.rule else "a read"
        _say(
            f"  {each.at:%Y-%m-%d %H:%M} UTC  {each.agent} {each.tool} {jsontext.dumps(each.args)}"
        )
        _say(f"    {each.objection}{f': {each.comment}' * bool(each.comment)}")
        _say(
            f"    {allowed}{', and by the rules in force' * each.already}; request {each.interrupt}"
        )


def _warn(rules: Sequence[Rule]) -> None:
    for warning in cautions.about(rules):
        click.echo(f"Warning: {spelled(str(warning))}", err=True)


def _say(line: str) -> None:
    click.echo(spelled(line))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
