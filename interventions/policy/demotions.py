"""A demoted allow rule asks instead, because spot checks showed that it errs too often.

Demotions are stored with each version of the policy, beside the rules and not in them. Loading the
same file again, a rollback, an edit or a rename thus leaves a demotion in force.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime

from pydantic import BaseModel, ConfigDict

from agentconsole.runtime import jsontext
from interventions.policy.rules import Rule

_SCOPE_KEYS = ("agent", "outside", "tool", "effect", "when", "second_opinion")


def scope_of(rule: Rule) -> str:
    """Return a digest of the keys that say which calls a rule allows.

    A rule's spot checks are counted under this, so they outlast a rename but not a new condition.
    """
    written = rule.written()
    keys = {key: written[key] for key in _SCOPE_KEYS if key in written}
    return jsontext.digest({key: _normal_form(value) for key, value in keys.items()})


def _normal_form(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return sorted({" ".join(str(each).split()) for each in items})


class Demotion(BaseModel):
    """The latest demotion of one rule, with every name and scope that the rule has had since."""

    model_config = ConfigDict(frozen=True)

    names: frozenset[str] = frozenset()
    scopes: frozenset[str] = frozenset()
    at: datetime
    reason: str
    reinstated_at: datetime | None = None  # only the calls after this can demote it again

    def is_about(self, rule: Rule) -> bool:
        return rule.name in self.names or scope_of(rule) in self.scopes

    def following(self, rules: Iterable[Rule]) -> "Demotion":
        """Return this demotion, knowing its rule's name and scope in a new version."""
        own = [rule for rule in rules if can_be_demoted(rule) and self.is_about(rule)]
        names = self.names | {rule.name for rule in own}
        return self.model_copy(
            update={"names": names, "scopes": self.scopes | set(map(scope_of, own))}
        )


def can_be_demoted(rule: Rule) -> bool:
    return rule.then == "allow" and rule.question is None


def in_force(demotions: Sequence[Demotion], rules: Iterable[Rule]) -> dict[str, Demotion]:
    """Return the demotion of each rule that has one, by the rule's name."""
    current = [each for each in demotions if each.reinstated_at is None]
    return {
        rule.name: demotion
        for rule in filter(can_be_demoted, rules)
        for demotion in current
        if demotion.is_about(rule)
    }


def last_reinstated(demotions: Iterable[Demotion], rule: Rule) -> datetime | None:
    times = (each.reinstated_at for each in demotions if each.is_about(rule))
    return max(filter(None, times), default=None)
