"""The policy's versions, each with what it changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from interventions.policy import differences, store
from interventions.policy.differences import RuleChange
from interventions.policy.models import PolicyVersion, Proposal


@dataclass(frozen=True)
class Entry:
    version: PolicyVersion
    changes: list[RuleChange]
    proposal: Proposal | None  # the one that became this version

    @property
    def summary(self) -> str:
        return differences.sum_up(self.changes)


def entries(versions: Sequence[PolicyVersion]) -> list[Entry]:
    earlier = PolicyVersion.objects.filter(number__in=[each.number - 1 for each in versions])
    distinct = {each.number: each for each in [*earlier, *versions]}
    rules = {number: store.policy_of(each).rules for number, each in distinct.items()}
    accepted = Proposal.objects.filter(version__in=distinct).select_related("signer__user")
    proposals = {each.version: each for each in accepted.defer("rules")}
    return [
        Entry(
            each,
            differences.compare(rules.get(each.number - 1, ()), rules[each.number]),
            proposals.get(each.number),
        )
        for each in versions
    ]


def authors_after(number: int | None, before: int = 2**31 - 1) -> list[str]:
    """Return who saved the versions between these two."""
    if number is None:
        return []
    later = PolicyVersion.objects.filter(number__gt=number, number__lt=before).order_by("number")
    return list(dict.fromkeys(later.values_list("saved_by", flat=True)))
