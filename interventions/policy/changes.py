"""Saves a change to the policy as a new version, in one transaction with its audit entry."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import IntegrityError, transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core.problems import Conflict
from agentconsole.core.realtime import topics
from interventions.policy import catalog, differences, store
from interventions.policy.differences import RuleChange
from interventions.policy.mistakes import BadRules
from interventions.policy.models import PolicyVersion
from interventions.policy.rules import Rule
from interventions.policy.validation import parse_rules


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
            PolicyVersion.objects.create(
                number=saved.version,
                rules=[rule.written() for rule in rules],
                saved_by=by.name if isinstance(by, Person) else by,
                note=note.strip(),
            )
            topics.announce("policy")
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
