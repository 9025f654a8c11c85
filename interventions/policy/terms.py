"""The terms on which people decide a request, merged from every rule that asks."""

from collections.abc import Collection, Iterable, Sequence
from typing import get_args

from pydantic import BaseModel, ConfigDict

from agentconsole.accounts.models import Person
from agentconsole.sdk.operations import Priority
from interventions.policy import approver_wording, evaluation, variables
from interventions.policy.cases import PROPOSE_AGAIN, STALE_FACTS, Case
from interventions.policy.durations import Rate
from interventions.policy.numbers import comparable
from interventions.policy.rules import OnTimeout, Rule

DEFAULT_STORM = Rate(3, 10)
_URGENCY: tuple[Priority, ...] = get_args(Priority)


class Terms(BaseModel):
    """What a request requires of those who decide it, and its priority and deadline.

    It is stored with the request by `model_dump(mode="json")`, and read by `model_validate`.
    """

    model_config = ConfigDict(frozen=True)

    code: str
    reason: str
    priority: Priority = "normal"
    rules: tuple[str, ...] = ()  # the rule that gave the code comes first
    skills: tuple[str, ...] = ()
    approvals: int = 1
    approvers: tuple[str, ...] = ()  # conditions, all of which an approver must meet
    comment_required: bool = False
    no_batch: bool = False
    not_starter: bool = False
    deadline: int | None = None  # seconds from opening
    on_timeout: OnTimeout = "escalate"
    escalate_to: str | None = None  # a skill; otherwise the supervisors
    storm: Rate = DEFAULT_STORM

    @property
    def rule(self) -> str | None:
        return self.rules[0] if self.rules else None

    @property
    def depend_on_the_time(self) -> bool:
        """Whether someone who may not approve now might later, with nothing else changed."""
        return any(variables.reads(source, "now") for source in self.approvers)

    def stricter_than(self, approved: "Terms", *, by_timeout: bool = False) -> bool:
        """Return True if these terms require something that the `approved` terms did not."""
        if by_timeout:
            return self.on_timeout != "allow" or (self.deadline or 0) > (approved.deadline or 0)
        return (
            self.approvals > approved.approvals
            or not set(self.skills) <= set(approved.skills)
            or not set(self.approvers) <= set(approved.approvers)
            or self.comment_required > approved.comment_required
            or self.no_batch > approved.no_batch
            or self.not_starter > approved.not_starter
        )

    def unmet_condition(
        self, case: Case, person: Person, secret: Collection[str] = ()
    ) -> str | None:
        """Return why the `approver` conditions bar this person, or None if they do not.

        A condition that cannot be evaluated also bars them. `secret` names arguments to mask.
        """
        own = person.attributes | {
            "name": person.name,
            "role": person.role,
            "skills": person.skills,
        }
        for source in self.approvers:
            try:
                known = comparable(own)
                if not case.holds(source, person=known):
                    return approver_wording.explain(source, case, own, secret)
                if case.rests_on_stale_facts(source, person=known):
                    return f"Who may approve this cannot be checked: {STALE_FACTS}. {PROPOSE_AGAIN}"
            except evaluation.ConditionFailed as failure:
                return approver_wording.explain(source, case, own, secret, failure)
        return None


def may_allow(rule: Rule, case: Case) -> bool:
    """Return False if the call is from outside and the rule has not opted in to such calls.

    An outside program can claim any agent's name and any facts.
    """
    return rule.outside or not case.outside


def merge(case: Case, asking: Sequence[Rule], failures: Sequence[tuple[Rule, str]] = ()) -> Terms:
    """Merge the rules that ask, and those that failed to evaluate, into one set of terms.

    The order of the rules does not matter. If any rule failed, the terms never allow on timeout.
    """
    failed = sorted(failures, key=lambda each: each[0].name)
    rules = sorted(
        [*asking, *(rule for rule, _ in failed)],
        key=lambda rule: (
            _URGENCY.index(rule.priority or case.priority),
            -rule.approvals,
            rule.name,
        ),
    )
    leading = [rule for rule in rules if rule in asking]
    reasons = [
        case.reason,
        *(rule.reason for rule in leading),
        *(f"The rule {rule.name} could not be checked: {cause}." for rule, cause in failed),
    ]
    fallback = default_reason(case.tool, rules[0].name) if rules else _by_effect(case)
    timed = sorted(
        (rule for rule in rules if rule.deadline),
        key=lambda rule: (rule.deadline, rule.on_timeout != "expire"),
    )
    on_timeout = (timed[0].on_timeout if timed else None) or "escalate"
    if on_timeout == "allow" and (failed or not all(_allows_on_timeout(r, case) for r in rules)):
        on_timeout = "escalate"
    storms = [rule.storm for rule in rules if rule.storm]
    return Terms(
        code=case.question or _code(leading, bool(failed)),
        reason=" ".join(_distinct(reasons)) or fallback,
        priority=(rules[0].priority if rules else None) or case.priority,
        rules=_distinct(rule.name for rule in [*leading, *rules]),
        skills=_distinct(rule.skill for rule in rules),
        approvals=max((rule.approvals for rule in rules), default=1),
        approvers=_distinct(rule.approver for rule in rules),
        comment_required=any(rule.comment_required for rule in rules),
        no_batch=any(rule.no_batch for rule in rules),
        not_starter=any(rule.not_starter for rule in rules),
        deadline=timed[0].deadline if timed else None,
        on_timeout=on_timeout,
        escalate_to=next((rule.escalate_to for rule in timed if rule.escalate_to), None),
        storm=storms[0] if storms else DEFAULT_STORM,
    )


def _allows_on_timeout(rule: Rule, case: Case) -> bool:
    return rule.on_timeout == "allow" and may_allow(rule, case)


def _code(leading: Sequence[Rule], failed: bool) -> str:
    if leading:
        return leading[0].code or leading[0].name
    return "rule_failed" if failed else "needs_approval"


def default_reason(tool: str | None, rule: str | None) -> str:
    """Return the reason of a request for which nobody wrote one."""
    if rule:
        return f"The rule {rule} asks for a person."
    return f"{tool} makes a change, and no rule allows this call."


def _by_effect(case: Case) -> str:
    origin = " from outside" if case.outside else ""
    return f"{case.tool} makes a change, and no rule allows this call{origin}."


def _distinct(texts: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))
