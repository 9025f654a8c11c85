"""Finds the policy in force. Each process parses a version once."""

import functools
from collections.abc import Iterable

from agentconsole.core.db import sql
from agentconsole.core.problems import NotFound
from interventions.policy.demotions import Demotion
from interventions.policy.models import PolicyVersion
from interventions.policy.rules import Rule
from interventions.policy.verdicts import Policy

# A caller can embed this in a larger query. It gives NULL before the first save.
STAMP_SQL = f"SELECT stamp FROM {PolicyVersion._meta.db_table} ORDER BY number DESC LIMIT 1"


def current() -> Policy:
    """Return the policy in force.

    This makes one small query each time, so that a saved change applies at once in every process.
    """
    rows = sql.fetch(STAMP_SQL)
    return stamped(rows[0][0] if rows else None)


@functools.lru_cache(maxsize=8)
def stamped(stamp: str | None) -> Policy:
    return policy_of(PolicyVersion.objects.get(stamp=stamp)) if stamp else Policy()


def version(number: int) -> PolicyVersion:
    if found := PolicyVersion.objects.filter(number=number).first():
        return found
    raise NotFound(f"The policy has no version {number}.")


def rules_of(number: int) -> tuple[Rule, ...]:
    """Return a version's rules. Version 0 is the policy before the first save, with no rules."""
    return policy_of(version(number)).rules if number else ()


def policy_of(version: PolicyVersion) -> Policy:
    demotions = map(Demotion.model_validate, version.demotions or ())
    return Policy(map(Rule.read, version.rules), version.number, demotions)


def drafted(rules: Iterable[Rule]) -> Policy:
    """Return the policy as it would be if these rules were saved, with its demotions."""
    return Policy(rules, demotions=current().demotions)
