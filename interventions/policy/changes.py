"""Saves a change to the policy as a new version, in one transaction with its audit entry."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import IntegrityError, transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.core.display.spelling import nearest
from agentconsole.core.problems import Conflict, NotFound
from agentconsole.core.realtime import topics
from interventions.policy import catalog, differences, store
from interventions.policy.demotions import Demotion
from interventions.policy.differences import RuleChange
from interventions.policy.mistakes import BadRules
from interventions.policy.models import PolicyVersion
from interventions.policy.rules import Rule
from interventions.policy.validation import parse_rules
from interventions.policy.verdicts import Policy


@dataclass(frozen=True)
class Saved:
    version: int
    changes: list[RuleChange]  # empty if these rules were already in force

    @property
    def summary(self) -> str:
        return differences.sum_up(self.changes)


class Outdated(Conflict):
    """The version that a change was based on is no longer in force."""


def check(rules: Sequence[Rule], *, accepted: Sequence[Rule] = ()) -> None:
    """Raise `BadRules` unless these rules can be saved.

    The names in `accepted` rules are not checked again: a tool that a deploy removed must not
    keep an admin from saving an unrelated rule during an incident.
    """
    parse_rules([rule.written() for rule in rules])
    kept = {rule.name for rule in rules if rule in accepted}
    if mistakes := [each for each in catalog.unknown_names(rules) if each.name not in kept]:
        raise BadRules(mistakes)


def save(
    rules: Sequence[Rule], *, by: Person | str, note: str = "", based_on: int | None = None
) -> Saved:
    """Replace all the rules. `based_on` is the version that the author started from."""
    if isinstance(by, Person):
        require(by, Permission.ADMINISTER)
    before = store.current()
    if based_on not in (None, before.version):
        raise _version_conflict()
    check(rules, accepted=before.rules)
    changes = differences.compare(before.rules, rules)
    if not changes:
        return Saved(before.version, [])
    saved = Saved(before.version + 1, changes)
    try:
        with transaction.atomic():
            chain.lock()  # before the new row, as in `demote`, or the two could deadlock
            demotions = [each.following(rules) for each in before.demotions]
            _add_version(Policy(rules, saved.version, demotions), by, note.strip())
            _audit(saved, by, note.strip())
    except IntegrityError:
        raise _version_conflict() from None
    return saved


def roll_back(number: int, *, by: Person, based_on: int | None = None) -> Saved:
    """Put an earlier version's rules in force again, as a new version."""
    require(by, Permission.ADMINISTER)
    rules = store.rules_of(number)
    if not differences.compare((before := store.current()).rules, rules):
        return Saved(before.version, [])  # such as the second click of two
    return save(rules, by=by, note=f"Rolled back to version {number}", based_on=based_on)


def demote(rule: Rule, reason: str) -> None:
    """Make an allow rule ask instead. Call it under the audit chain's lock."""
    before = store.current()
    named = Demotion(names=frozenset([rule.name]), at=clock.now(), reason=reason)
    demotion = named.following([rule])
    others = [each for each in before.demotions if not each.is_about(rule)]
    _change_demotions(before, [*others, demotion], "rule.demoted", rule, chain.SYSTEM, reason)


@transaction.atomic
def reinstate(name: str, *, by: Person) -> None:
    """Let a demoted rule allow again. Its earlier calls can no longer demote it."""
    require(by, Permission.ADMINISTER)
    chain.lock()
    before = store.current()
    rule = next((each for each in before.rules if each.name == name), None)
    if rule is None:
        hint = nearest(name, [each.name for each in before.rules], "rules")
        raise NotFound(f"No rule has that name. {hint}".strip())
    if name not in before.demoted:
        raise Conflict(f"The rule {name} is not demoted.")
    ended = {"reinstated_at": clock.now()}
    demotions = [e.model_copy(update=ended) if e.is_about(rule) else e for e in before.demotions]
    _change_demotions(before, demotions, "rule.reinstated", rule, by)


def _change_demotions(
    before: Policy,
    demotions: Sequence[Demotion],
    action: str,
    rule: Rule,
    by: Person | str,
    reason: str = "",
) -> None:
    after = Policy(before.rules, before.version + 1, demotions)
    subject = f"{rule.name} {'asks instead' if rule.name in after.demoted else 'allows again'}"
    _add_version(after, by, f"{subject}. {reason}".strip())
    details = {"summary": reason, "rules": [rule.name], "policy_version": after.version}
    chain.record(action, by=by, subject=subject, details=details)


def _add_version(policy: Policy, by: Person | str, note: str) -> None:
    PolicyVersion.objects.create(
        number=policy.version,
        rules=[rule.written() for rule in policy.rules],
        demotions=[each.model_dump(mode="json") for each in policy.demotions],
        saved_by=by.name if isinstance(by, Person) else by,
        note=note,
    )
    topics.announce("policy")


def _audit(saved: Saved, by: Person | str, note: str) -> None:
    details = {
        "summary": saved.summary,
        "comment": note,
        "policy_version": saved.version,
        "rules": [change.name for change in saved.changes],
        "changes": [
            {"rule": change.name, "key": each.key, "before": each.before, "after": each.after}
            for change in saved.changes
            for each in change.keys
        ],
    }
    chain.record(
        "policy.changed", by=by, subject=f"Policy version {saved.version}", details=details
    )


def _version_conflict() -> Outdated:
    latest = PolicyVersion.objects.order_by("-number").first()
    who = f"{latest.saved_by} saved version {latest.number}" if latest else "The policy changed"
    return Outdated(f"{who} in the meantime. Look at that version, and make your change to it.")
