"""Reports what each shadow rule would have done, beside what people did.

The gate notes a shadow rule's matches in the audit log as the calls happen, and this reads them.
"""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q

from agentconsole.accounts.models import Person
from agentconsole.audit.models import Details
from agentconsole.runtime.jsontext import JsonObject
from interventions.insights.figures.rule_outcomes import Match, RuleOutcomes, count_outcomes
from interventions.insights.scope import Scope
from interventions.models import Interrupt
from interventions.policy import store
from interventions.policy.models import PolicyVersion
from interventions.policy.rules import Rule
from sessions.models import Session

MAX_ENTRIES = 10_000

_DENIALS = ("call.denied", "question.denied")
_JUDGED = ("interrupt.opened", "call.allowed", "question.answered", *_DENIALS)
_NEEDED = ("status", "decided_by", "args", "proposed_args", "value", "rule")

Noted = tuple[str, JsonObject]  # an entry's action and its details


def shadow_outcomes(scope: Scope, by: Person) -> tuple[list[RuleOutcomes], bool]:
    """Return a row for each shadow rule in force, and whether older calls were left out."""
    rules = store.current().shadows
    if not rules:
        return [], False
    entries, is_truncated = _noted(scope, by)
    ids = [UUID(data["interrupt_id"]) for _, data in entries if "interrupt_id" in data]
    requests = Interrupt.objects.visible_to(by).only(*_NEEDED).in_bulk(ids)
    found = []
    for rule in rules:
        own, matches = _since_its_last_change(rule, entries), []
        for action, data in own:
            request = requests.get(UUID(data["interrupt_id"])) if "interrupt_id" in data else None
            if rule.name in data.get("shadow", ()):
                matches.append(Match(request, action in _DENIALS))
        unchecked = sum(rule.name in data.get("shadow_unchecked", ()) for _, data in own)
        found.append(count_outcomes(rule, matches, unchecked, scope.link(shadow=rule.name)))
    if not by.visibility.is_everything:  # any other rule may be about another team's agents
        found = [each for each in found if each.matched or each.unchecked]
    return found, is_truncated


def requests_matched(name: str, scope: Scope, by: Person) -> list[str]:
    rule = next((each for each in store.current().shadows if each.name == name), None)
    entries = _since_its_last_change(rule, _noted(scope, by)[0]) if rule else []
    matched = (data for _, data in entries if name in data.get("shadow", ()))
    return [data["interrupt_id"] for data in matched if "interrupt_id" in data]


def _noted(scope: Scope, by: Person) -> tuple[list[Noted], bool]:
    """Return the newest entry of each call that names a shadow rule."""
    rows = Details.objects.filter(
        Q(data__contains='"shadow":') | Q(data__contains='"shadow_unchecked":'),
        entry__action__in=_JUDGED,
        entry__at__range=scope.span,
        entry__session_id__in=Session.objects.visible_to(by).values("id"),
    )
    rows = rows.filter(entry__agent=scope.agent) if scope.agent else rows
    columns = ("entry_id", "entry__session_id", "entry__action", "data")
    newest = list(rows.order_by("-entry_id").values_list(*columns)[:MAX_ENTRIES])
    by_call = {
        (session, data.get("call_id", seq)): (action, data)
        for seq, session, action, data in reversed(newest)
    }
    return list(by_call.values()), len(newest) == MAX_ENTRIES


def _since_its_last_change(rule: Rule, entries: Sequence[Noted]) -> list[Noted]:
    """What an earlier form of the rule matched says nothing about this one."""
    versions = PolicyVersion.objects.order_by("-number").values_list("number", "rules")
    written = rule.written()
    other = next((number for number, rules in versions.iterator(20) if written not in rules), 0)
    return [(action, data) for action, data in entries if data.get("policy_version", 0) > other]
