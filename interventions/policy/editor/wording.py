"""Describes rules and terms in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from interventions.policy import names
from interventions.policy.durations import write_duration
from interventions.policy.files import toml
from interventions.policy.mistakes import Mistake
from interventions.policy.rules import Action, Rule
from interventions.policy.terms import Terms

# Each action's title, description and icon, with the strongest action first.
ACTIONS: dict[Action, tuple[str, str, str]] = {
    "deny": ("Deny", "Refused at once. The agent is told why.", "x"),
    "hand_over": ("Hand over", "A person takes over the conversation.", "user"),
    "ask": ("Ask", "Waits for a person, on your terms.", "pause"),
    "allow": ("Allow", "Goes ahead with nobody asked.", "check"),
    "warn": ("Warn", "Tells the reviewer what to check.", "alert"),
}
CHOICES = [(each, ACTIONS[each]) for each in get_args(Action)]


@dataclass(frozen=True)
class Described:
    """A rule as the overview shows it."""

    rule: Rule
    agents: tuple[str, ...]
    tools: tuple[str, ...]
    effects: tuple[str, ...]
    phrases: list[str]
    cautions: list[Mistake]


def describe(rule: Rule, cautions: Sequence[Mistake]) -> Described:
    own = [each for each in cautions if each.name == rule.name]
    agents, tools, effects = map(names.listed, (rule.agent, rule.tool, rule.effect))
    return Described(rule, agents, tools, effects, [*phrases(rule), *spot_check_phrases(rule)], own)


def phrases(rule: Rule) -> list[str]:
    if rule.then == "allow":
        return [
            *([f"Answers {toml(rule.answer)}"] if rule.answer is not None else []),
            *(["Only if the second opinion agrees"] if rule.second_opinion else []),
            *(f"At most {each.phrase}, of {each.sum}" for each in rule.budgets),
            *(
                [f"At most {rule.limit} for each customer (calls, not amounts)"]
                if rule.limit
                else []
            ),
        ]
    shared = rule.model_dump(include={"approvals", "comment_required", "no_batch", "not_starter"})
    terms = Terms(
        code="",
        reason="",
        priority=rule.priority or "normal",
        skills=(rule.skill,) if rule.skill else (),
        approvers=(rule.approver,) if rule.approver else (),
        deadline=rule.deadline,
        on_timeout=rule.on_timeout or "escalate",
        escalate_to=rule.escalate_to,
        **shared,
    )
    return term_phrases(terms) + ([f"A storm is over {rule.storm}"] if rule.storm else [])


def spot_check_phrases(rule: Rule) -> list[str]:
    written = rule.written()
    said = {"spot_check": "{} are spot-checked", "max_error": "Asks once it errs in over {}"}
    return [phrase.format(written[key]) for key, phrase in said.items() if key in written]


def term_phrases(terms: Terms) -> list[str]:
    at_deadline = {
        "escalate": f"Escalates to {terms.escalate_to or 'the supervisors'}",
        "expire": "Expires",
        "allow": "Runs anyway",
    }[terms.on_timeout]
    said = {
        f"{terms.priority.capitalize()} priority": terms.priority != "normal",
        **{f"Skill: {skill}": True for skill in terms.skills},
        f"{terms.approvals} approvers": terms.approvals > 1,
        **{f"Approver: {source}": True for source in terms.approvers},
        "Comment required": terms.comment_required,
        "Not in a batch": terms.no_batch,
        "Not by the session's starter": terms.not_starter,
        f"{at_deadline} after {write_duration(terms.deadline or 0)}": bool(terms.deadline),
    }
    return [phrase for phrase, applies in said.items() if applies]
