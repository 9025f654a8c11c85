"""Finds and sets the list of reasons for an agent, a tool, or both."""

from collections.abc import Iterable

from django.db import transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core.fields import storable
from agentconsole.core.problems import Invalid
from agentconsole.core.realtime import topics
from agentconsole.sdk.errors import FieldError
from interventions.policy import catalog, names
from interventions.policy.mistakes import BadRules
from interventions.policy.models import ReasonList
from interventions.policy.validation import parse_rules

BUILT_IN = (
    "The customer has not confirmed this.",
    "The identity of the customer is not verified.",
    "Our policy does not allow this.",
    "The details are wrong.",
    "This has already been done.",
)
MAX_REASONS = 20
_LONGEST = 200


def for_call(agent: str, tool: str) -> tuple[str, ...]:
    """Return the reasons of the most specific list that covers this call."""
    for each in _most_specific_first():
        if names.includes(each.agent or None, agent) and names.includes(each.tool or None, tool):
            return tuple(each.reasons)
    return BUILT_IN


def all_lists(*, by: Person) -> list[ReasonList]:
    require(by, Permission.READ_SETTINGS)
    return _most_specific_first()


def stored(agent: str, tool: str) -> list[str]:
    """Return the list that has exactly these names. It is empty if there is none."""
    found = ReasonList.objects.filter(agent=agent.strip(), tool=tool.strip()).first()
    return list(found.reasons) if found else []


def cleaned(reasons: Iterable[str]) -> list[str]:
    """Return each reason once, on one line, and without the blank ones."""
    return list(dict.fromkeys(filter(None, (" ".join(storable(r).split()) for r in reasons))))


@transaction.atomic
def set_reasons(
    reasons: Iterable[str], *, agent: str = "", tool: str = "", outside: bool = False, by: Person
) -> ReasonList:
    """Replace one list, or remove it if there are no reasons. An empty name stands for all."""
    require(by, Permission.ADMINISTER)
    changed = ReasonList(agent=agent.strip(), tool=tool.strip(), reasons=cleaned(reasons))
    _check_reasons(changed.reasons)
    chain.lock()
    before = stored(agent, tool)
    if changed.reasons == before:
        return changed
    if not before:  # a list whose tool a deploy has removed can still be changed or removed
        _check_names(changed, outside)
    ReasonList.objects.filter(agent=changed.agent, tool=changed.tool).delete()
    if changed.reasons:
        changed.save()
    topics.announce("policy")
    details = {"before": {"reasons": before}, "after": {"reasons": changed.reasons}}
    chain.record("reasons.changed", by=by, subject=changed.title, details=details)
    return changed


def _most_specific_first() -> list[ReasonList]:
    """A tool counts for more than an agent, a name for more than a glob, a long glob for more."""

    def rank(name: str) -> tuple[bool, int]:
        return (True, -len(name)) if names.is_glob(name) or not name else (False, 0)

    return sorted(
        ReasonList.objects.all(),
        key=lambda each: (rank(each.tool), rank(each.agent), each.tool, each.agent),
    )


def _check_reasons(reasons: list[str]) -> None:
    if len(reasons) > MAX_REASONS:
        raise Invalid.field("reasons", f"Give at most {MAX_REASONS}. These are {len(reasons)}.")
    for number, reason in enumerate(reasons, 1):
        if len(reason) > _LONGEST:
            raise Invalid.field("reasons", f"Reason {number} is over {_LONGEST} characters long.")


def _check_names(new: ReasonList, outside: bool) -> None:
    """Check the names as a rule's are checked, since a misspelt one would never match."""
    given = {key: name for key, name in (("agent", new.agent), ("tool", new.tool)) if name}
    try:
        rules = parse_rules([{"name": "reasons", "then": "ask", **given}])
        mistakes = () if outside else tuple(catalog.unknown_names(rules))
    except BadRules as bad:
        mistakes = bad.mistakes
    if mistakes:
        said = ((each.key, each.message.replace("the rule", "the list")) for each in mistakes)
        raise Invalid([FieldError((key,), message) for key, message in said])
