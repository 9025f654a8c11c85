"""`agentconsole eval`."""

import sys
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import click
from django.template.defaultfilters import pluralize

from agentconsole import providers
from agentconsole.cli.options import agents_option
from agentconsole.cli.progress import progress
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.tools import tools_disabled
from interventions.quality.evals import export as exporting
from interventions.quality.evals import files, running
from interventions.quality.evals.cases import Case
from interventions.quality.evals.results import Outcome, Result
from sessions import registry

_OF_AN_AGENT = (Outcome.FIXED, Outcome.STILL_WRONG, Outcome.NEWLY_WRONG, Outcome.STILL_RIGHT)
_OF_AN_OPINION = (Outcome.CAUGHT, Outcome.MISSED, Outcome.FALSE_ALARM, Outcome.AGREED)
_NOT_LISTED = (Outcome.STILL_RIGHT, Outcome.AGREED, Outcome.CAUGHT)
_NOT_JUDGED = (Outcome.SKIPPED, Outcome.FAILED)


class _CannotRun(click.ClickException):
    exit_code = 2  # so that CI can tell a broken run from a worse agent


@click.group("eval")
def command() -> None:
    """Export decided calls as tests, and run them against an agent."""


@command.command()
@click.option("--agent", default="", help="Only this agent's calls, and its sub-agents'.")
@click.option("--output", "-o", type=click.File("wb"), default="-", help="[default: stdout]")
@click.option(
    "--from",
    "first",
    type=click.DateTime(["%Y-%m-%d"]),
    help="Only sessions that started on this day or later, in UTC.",
)
def export(agent: str, output: BinaryIO, first: datetime | None) -> None:
    """Write each decided or spot-checked call as one line of JSON."""
    since = first and first.replace(tzinfo=UTC)
    session_ids = exporting.find_sessions(agent=agent, since=since)
    output.write(b"")  # opens the file, so that a wrong path fails before the export is recorded
    exporting.record_export(len(session_ids), agent=agent, since=since)
    count = wrong = 0
    with progress("Exporting", hidden=output.isatty() or not output.seekable()) as report:
        for done, session_id in enumerate(session_ids, 1):
            for case in exporting.cases_of(session_id):
                output.write(files.line_of(case))
                count, wrong = count + 1, wrong + (not case.was_right)
            report(done, len(session_ids))
    summary = f"{count:,} call{pluralize(count)}: {count - wrong:,} right and {wrong:,} wrong"
    click.echo(f"Exported {summary}.", err=True)


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", metavar="NAME", help="Another model, such as openai:gpt-6.2-sol.")
@click.option("--second-opinion", is_flag=True, help="Score the second opinion, not the agent.")
@click.option(
    "--ignore",
    "ignored",
    metavar="[TOOL.]ARGUMENT",
    multiple=True,
    help="Do not compare this argument, such as free text. Repeat it for several.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 100),
    default=4,
    show_default=True,
    help="How many cases to run at once.",
)
@agents_option
def run(
    file: Path, model: str | None, second_opinion: bool, ignored: tuple[str, ...], concurrency: int
) -> None:
    """Put each conversation in FILE to the agent as it is now. No tool runs.

    Exits with 1 if a call that was right is now wrong, and otherwise with 2 if a case failed or
    none could be run.
    """
    results = {}
    with tools_disabled():  # also while the agents' modules load
        try:
            cases = files.read(file)
            trials = _prepare(file, cases, model, ignored, second_opinion=second_opinion)
        except SetupError as error:
            raise _CannotRun(str(error)) from error
        with progress("Running", in_logs=True) as report:
            for line, result in running.run(trials, concurrency):
                results[line] = result
                report(len(results), len(trials))
    _report(file, cases, results, _OF_AN_OPINION if second_opinion else _OF_AN_AGENT)
    outcomes = [each.outcome for each in results.values()]
    if any(each.is_regression for each in results.values()):
        sys.exit(1)
    if Outcome.FAILED in outcomes or set(outcomes) == {Outcome.SKIPPED}:
        count = sum(each in _NOT_JUDGED for each in outcomes)
        raise _CannotRun(f"{count:,} case{pluralize(count)} could not be judged.")


def _prepare(
    file: Path,
    cases: Mapping[int, Case],
    model_name: str | None,
    ignored: tuple[str, ...],
    *,
    second_opinion: bool,
) -> dict[int, running.Trial]:
    """Find every mistake in the set-up before the first request to a model is paid for."""
    running.require_known_arguments(ignored, cases.values())
    registry.agents()  # their modules may set a model's address or key
    model = None if model_name is None else providers.resolve(model_name)
    trials = {}
    for line, case in cases.items():
        try:
            if second_opinion:
                trials[line] = running.opinion_trial(case, model)
            else:
                trials[line] = running.agent_trial(case, model, ignored)
        except SetupError as error:
            raise SetupError(f"{file}:{line}: {error}") from error
    return trials


def _report(
    file: Path,
    cases: Mapping[int, Case],
    results: Mapping[int, Result],
    always_counted: tuple[Outcome, ...],
) -> None:
    unjudged: dict[Result, list[int]] = {}  # these mostly share one cause
    for line, result in sorted(results.items(), key=lambda it: (it[1].is_regression, it[0])):
        if result.outcome in _NOT_JUDGED:
            unjudged.setdefault(result, []).append(line)
        elif result.outcome not in _NOT_LISTED:
            is_new = result.is_regression and result.outcome != Outcome.NEWLY_WRONG
            label = f"{result.outcome} (newly wrong)" if is_new else result.outcome
            _echo(f"{file}:{line}: {label}: {cases[line].proposed.tool}. {result.detail}")
    for result, (line, *others) in unjudged.items():
        also = f" (and {len(others):,} more)" if others else ""
        _echo(f"{file}:{line}: {result.outcome}{also}: {result.detail}")
    counts = Counter(each.outcome for each in results.values())
    shown = [
        f"{counts[each]:,} {each}" for each in Outcome if counts[each] or each in always_counted
    ]
    click.echo(f"{len(results):,} case{pluralize(len(results))}: {', '.join(shown)}.")


def _echo(line: str) -> None:
    """Print a model's or a customer's words, which must not act as commands to the terminal."""
    click.echo("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line.strip()))
