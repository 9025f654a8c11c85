"""Counts what really became of the calls that a shadow rule or a warn rule matched."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from interventions.models import Interrupt, Status
from interventions.policy.rules import Action, Rule

_DEEDS: dict[Action, str] = {
    "allow": "allowed",
    "ask": "asked about",
    "hand_over": "handed over",
    "deny": "denied",
    "warn": "warned about",
}


@dataclass(frozen=True)
class Match:
    request: Interrupt | None  # if a person was asked
    was_denied: bool = False  # by a rule


@dataclass(frozen=True)
class RuleOutcomes:
    rule: str
    then: Action
    matched: int  # the sum of the next eight
    approved: int  # unchanged
    modified: int
    answered: int  # as the rule would have, if it gives an answer
    answered_differently: int
    rejected: int
    undecided: int  # open, expired, cancelled, or allowed at a deadline
    unasked: int  # ran with nobody asked
    denied: int  # by a rule
    overruled: int  # of an allow rule's matches, those that a stricter rule would still decide
    unchecked: int  # calls on which the rule could not be evaluated
    cases: str | None

    @property
    def deed(self) -> str:
        return _DEEDS[self.then]

    @property
    def remarks(self) -> list[str]:
        said = {
            f"A stricter rule would still decide {self.overruled:,} of them.": self.overruled,
            f"It could not be checked on {self.unchecked:,} more.": self.unchecked,
        }
        return [remark for remark, count in said.items() if count]

    @property
    def summary(self) -> str:
        """Such as "would have allowed 9 calls: 8 approved unchanged, 1 rejected."."""
        counts = {
            "approved unchanged": self.approved,
            "modified": self.modified,
            "answered": self.answered,
            "answered differently": self.answered_differently,
            "rejected": self.rejected,
            "undecided": self.undecided,
            "ran unasked": self.unasked,
            "denied by a rule": self.denied,
        }
        parts = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
        calls = f"{self.matched:,} call{'s' * (self.matched != 1)}{': ' * bool(parts)}{parts}"
        return " ".join([f"would have {self.deed} {calls}.", *self.remarks])


def count_outcomes(
    rule: Rule, matches: Sequence[Match], unchecked: int, cases: str | None = None
) -> RuleOutcomes:
    counts = Counter(_outcome(rule, each) for each in matches)
    overruled = (each.was_denied or bool(each.request and each.request.rule) for each in matches)
    return RuleOutcomes(
        rule=rule.name,
        then=rule.then,
        matched=len(matches),
        approved=counts["approved"],
        modified=counts["modified"],
        answered=counts["answered"],
        answered_differently=counts["answered_differently"],
        rejected=counts["rejected"],
        undecided=counts["undecided"],
        unasked=counts["unasked"],
        denied=counts["denied"],
        overruled=sum(overruled) if rule.then == "allow" else 0,
        unchecked=unchecked,
        cases=cases,
    )


def _outcome(rule: Rule, match: Match) -> str:
    request = match.request
    if request is None:
        return "denied" if match.was_denied else "unasked"
    if request.decided_by_id is None or request.status == Status.CANCELLED:
        return "undecided"
    if request.status == Status.REJECTED:
        return "rejected"
    if request.status == Status.ANSWERED:
        differs = rule.answer is not None and request.value != rule.answer
        return "answered_differently" if differs else "answered"
    return "modified" if request.modified else "approved"
