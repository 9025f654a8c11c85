"""Demotes an allow rule once its spot checks show more errors than its `max_error`."""

from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.audit import chain
from interventions.models import Notice
from interventions.notices import mailbox
from interventions.policy import changes, demotions, store
from interventions.policy.percentages import write_percentage
from interventions.policy.rules import Rule
from interventions.policy.verdicts import Policy
from interventions.quality.models import SpotCheck, Verdict
from interventions.quality.spot_checks import sequential_test


def review_rule_of(check: SpotCheck) -> None:
    """Test the rule that allowed this call, in the transaction of the call's verdict."""
    if not (check.is_drawn and check.rule_scope):
        return
    chain.lock()  # otherwise two verdicts at once would each miss the other
    policy = store.current()
    for rule in filter(demotions.can_be_demoted, policy.deciding):
        if rule.max_error is None or demotions.scope_of(rule) != check.rule_scope:
            continue
        if rule.name not in store.current().demoted:
            _review(rule, rule.max_error, policy)


def _review(rule: Rule, limit: float, policy: Policy) -> None:
    draws = SpotCheck.objects.drawn().filter(rule_scope=demotions.scope_of(rule))
    if since := demotions.last_reinstated(policy.demotions, rule):
        draws = draws.filter(started_at__gt=since)
    verdicts = list(draws.order_by("started_at", "id").values_list("verdict", flat=True))
    wrong = [place for place, verdict in enumerate(verdicts, 1) if verdict == Verdict.WRONG]
    if not sequential_test.shows_more_than(limit, wrong):
        return
    reason = (
        f"Spot checks found {len(wrong):,} of {len(verdicts) - verdicts.count(''):,} calls wrong, "
        f"and its highest accepted error rate is {write_percentage(limit)}."
    )
    changes.demote(rule, reason)
    admins = Person.objects.filter(role=Role.ADMIN, user__is_active=True)
    title = f"The rule {rule.name} now asks a person"
    mailbox.tell(admins, Notice.Kind.RULE_DEMOTED, None, title, reason)
