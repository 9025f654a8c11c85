"""Everything on the Insights page."""

from dataclasses import dataclass
from datetime import UTC, tzinfo

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from interventions.insights.figures import causes, shadows, totals, turns
from interventions.insights.figures.causes import Cause, ChangedArgument, Failure, Reason
from interventions.insights.figures.rule_outcomes import RuleOutcomes
from interventions.insights.figures.totals import Totals
from interventions.insights.learning import suggestions
from interventions.insights.learning.suggested_warnings import SuggestedWarning, suggest_warnings
from interventions.insights.learning.suggestions import Suggestion, Unsupported
from interventions.insights.scope import Scope


@dataclass(frozen=True)
class Report:
    """The figures of a period.

    A figure is null if it has too few cases. Each `cases` is a query string for `insights/cases`.
    """

    agent: str | None
    truncated: bool  # the period holds too much to read, so only the newest count
    totals: Totals
    series: list[Totals]
    causes: list[Cause]
    changed_arguments: list[ChangedArgument]
    rejection_reasons: list[Reason]
    failed_after_approval: list[Failure]
    suggestions: list[Suggestion]
    not_suggested: list[Unsupported]
    suggested_warnings: list[SuggestedWarning]
    shadow_rules: list[RuleOutcomes]
    avoidable_requests: int
    avoidable_share: float | None


def report(scope: Scope, *, by: Person, zone: tzinfo = UTC) -> Report:
    require(by, Permission.READ_INSIGHTS)
    requests = totals.load_requests(scope, by)
    finished, more_sessions = turns.finished_turns(scope, by)
    suggested, unsupported = suggestions.suggest(scope, by)
    avoidable = sum(each.saves for each in suggested)
    shadow_rules, more_matches = shadows.shadow_outcomes(scope, by)
    whole = totals.add_up(scope, requests, finished)
    return Report(
        agent=scope.agent or None,
        truncated=more_sessions
        or more_matches
        or len(requests) == totals.MAX_REQUESTS
        or whole.decided > suggestions.MAX_DECISIONS
        or max(whole.outcomes["modified"], whole.outcomes["rejected"]) > causes.MAX_READ,
        totals=whole,
        series=totals.over_time(scope, requests, finished, zone),
        causes=causes.root_causes(scope, requests),
        changed_arguments=causes.changed_arguments(scope, by),
        rejection_reasons=causes.reasons(scope, by),
        failed_after_approval=causes.failures(scope, requests),
        suggestions=suggested,
        not_suggested=unsupported[: causes.MAX_ROWS],
        suggested_warnings=suggest_warnings(scope, by),
        shadow_rules=shadow_rules,
        avoidable_requests=avoidable,
        avoidable_share=avoidable / len(requests) if len(requests) >= totals.FEWEST else None,
    )
