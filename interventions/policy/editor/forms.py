"""The editor's forms. They only collect text, which is validated just as a policy file is."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Any

from django import forms

from agentconsole.core.problems import Invalid
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Customer
from interventions.policy import names, trying
from interventions.policy.cases import Case
from interventions.policy.editor.budget_field import BudgetField
from interventions.policy.mistakes import BadRules, Mistake
from interventions.policy.rules import Rule
from interventions.policy.validation import KEYS_FOR, MATCHING_KEYS, parse_rules

_LISTS = ("agent", "tool", "effect")


def _line(label: str, example: str = "", help_text: str = "", among: str = "") -> forms.CharField:
    attrs = {"placeholder": example, "autocomplete": "off"}
    widget = forms.TextInput(attrs | ({"list": f"known-{among}"} if among else {}))
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


def _code(label: str, example: str = "", help_text: str = "", rows: int = 2) -> forms.CharField:
    attrs = {"placeholder": example, "rows": rows, "class": "input--code", "spellcheck": "false"}
    widget = forms.Textarea(attrs)
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


def _choice(label: str, choices: dict[str, str]) -> forms.CharField:
    widget = forms.Select(choices=list(choices.items()))
    return forms.CharField(label=label, required=False, widget=widget)


def _switch(label: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False)


class RuleForm(forms.Form):
    replacing = forms.CharField(required=False, widget=forms.HiddenInput)
    based_on = forms.IntegerField(required=False, widget=forms.HiddenInput)

    name = _line("Name", help_text="Shown on the timeline and in the audit log.")
    agent = _line("Agent", "Any agent", among="agents")
    tool = _line("Tool", "Any tool", "One or several, like refund, return_*", among="tools")
    effect = _choice(
        "Effect",
        {
            "": "Any",
            "idempotent, write": "Any change",
            "write": "Write",
            "idempotent": "Idempotent",
            "read": "Read",
            "idempotent, read": "Idempotent or read",
            "read, write": "Read or write",
        },
    )
    question = _line("Or a question's code", among="questions")
    outside = _switch("This agent runs elsewhere: check no names, and trust what it sends")
    when = _code(
        "Condition", "Always", "Over args, facts, records, metadata, customer, tool, agent and now."
    )
    then = forms.CharField(required=False)
    shadow = _switch("Run it in shadow: decide nothing, and report what it would have done")
    limit = _line(
        "Limit on the number of calls",
        "No limit",
        "Counts calls, not amounts: 500 per 30d is 500 calls for each customer, not $500.",
    )
    budget = BudgetField(required=False)
    spot_check = _line(
        "Spot checks", "The default share", "The share of its writes to review afterwards, like 5%."
    )
    max_error = _line(
        "Highest error rate", "No limit", "Like 2%. Once spot checks show more, it asks instead."
    )
    second_opinion = _switch("Allow it only if the agent's second opinion agrees")
    answer = _line("Answer", help_text="For a question: true, a number, text or JSON.")
    reason = forms.CharField(
        required=False,
        help_text="Reviewers read it. After a denial, the agent does.",
        widget=forms.Textarea({"rows": 1}),
    )
    code = _line("Code", "The rule's name")
    priority = _choice(
        "Priority",
        {"": "Default", "critical": "Critical", "high": "High", "normal": "Normal", "low": "Low"},
    )
    skill = _line("Skill needed", "Anyone", among="skills")
    approvals = _line("People who must approve", "1")
    approver = _code("Approver's authority", "", "Like args.amount <= person.refund_limit", rows=1)
    comment_required = _switch("Require a comment")
    no_batch = _switch("Forbid approving it in a batch")
    not_starter = _switch("Bar whoever started the session")
    deadline = _line("Deadline", "None", "Like 90s, 15 min or 1h30m.")
    on_timeout = _choice(
        "When it passes", {"": "Escalate", "expire": "Expire", "allow": "Allow the call"}
    )
    escalate_to = _line("Escalate to the skill", "The supervisors", among="skills")
    storm = _line("A storm is more than", "3 per 10s")
    note = _line("Why this change? (optional)")

    @classmethod
    def showing(cls, rule: Rule, based_on: int) -> "RuleForm":
        shown = rule.written() | {"replacing": rule.name, "based_on": based_on}
        shown |= {key: _joined(names.listed(getattr(rule, key))) for key in ("agent", "tool")}
        shown["effect"] = ", ".join(sorted(set(names.listed(rule.effect))))
        if rule.answer is not None:
            shown["answer"] = jsontext.dumps(rule.answer)
        return cls(initial=shown)

    def applied_to(self, rules: Sequence[Rule]) -> list[Rule]:
        """Return the rules with this form's rule added or replaced. Raises `BadRules`."""
        if not self.is_valid():
            raise BadRules([Mistake(str(said[0]), key) for key, said in self.errors.items()])
        taken = [rule.name for rule in rules]
        replacing = self.cleaned_data["replacing"]
        position = taken.index(replacing) if replacing in taken else len(taken)
        others = [rule for rule in rules if rule.name != replacing]
        # The edited rule goes last, so that a duplicate name is reported against it.
        edited = parse_rules([*(rule.written() for rule in others), self._written()])[-1]
        if replacing in taken:
            edited = _spelt_as_before(edited, rules[position])
        return [*others[:position], edited, *others[position:]]

    def blame(self, bad: BadRules) -> None:
        for mistake in bad.mistakes:
            if mistake.key not in self.errors:
                self.add_error(mistake.key if mistake.key in self.fields else None, mistake.message)

    def _written(self) -> JsonObject:
        """Return the rule's keys as a file would hold them.

        The fields of the other actions are hidden. They keep their text, but are left out here.
        """
        given = self.cleaned_data
        keys = (*MATCHING_KEYS, *KEYS_FOR.get(given["then"], ()))
        written = {key: given[key] for key in keys if given[key]}
        written |= {key: _split(written[key]) for key in _LISTS if key in written}
        if "answer" in written:
            written["answer"] = _json_or_text(written["answer"])
        return written


class CallForm(forms.Form):
    prefix = "call"

    agent = _line("Agent", among="agents")
    tool = _line("Tool", among="tools")
    args = _code("Arguments", "{}", rows=4)
    facts = _code("Facts", "{}", "What the tool's check would return.", rows=1)
    records = _code("Records", "{}", 'By argument, like {"order_id": {"status": "paid"}}.', rows=1)
    now = forms.CharField(
        label="Time of the call",
        required=False,
        help_text="In your time zone. Empty for now.",
        widget=forms.TextInput({"type": "datetime-local"}),
    )
    metadata = _code("Metadata", "{}")
    customer = _line("Customer's id")
    question = _line("A question's code, in place of the tool", among="questions")
    outside = _switch("Another program sends it under this agent's name")

    def case(self, zone: tzinfo) -> Case:
        """Build the made-up case that the form describes. Raises `Invalid`."""
        if not self.is_valid():
            name, said = next(iter(self.errors.items()))
            raise Invalid.field(name, str(said[0]))
        given = self.cleaned_data
        if not given["agent"]:
            raise Invalid.field("agent", "Required.")
        return trying.made_up_case(
            agent=given["agent"],
            tool=None if given["question"] else given["tool"],
            question=given["question"] or None,
            customer=Customer(given["customer"]) if given["customer"] else None,
            outside=given["outside"],
            now=_moment(given["now"], zone),
            **{
                name: _json_object(name, given[name])
                for name in ("args", "facts", "records", "metadata")
            },
        )

    def blame(self, invalid: Invalid) -> None:
        self.errors.clear()
        for error in invalid.errors:
            name, *inner = map(str, error.path)
            self.add_error(name, f"{'.'.join(inner)}: {error.message}." if inner else error.message)


def _joined(items: Sequence[str]) -> str:
    """Write names with commas between them, or as JSON if they could not be read back so."""
    text = ", ".join(items)
    return text if not items or _parts(text) == list(items) else jsontext.dumps(list(items))


def _split(text: str) -> Any:
    parts = _parts(text)
    return parts[0] if len(parts) == 1 else parts


def _parts(text: str) -> list[Any]:
    if isinstance(as_json := _json_or_text(text), list):
        return as_json
    return [name for each in text.split(",") if (name := each.strip())]


def _spelt_as_before(edited: Rule, before: Rule) -> Rule:
    """The form shows `"a"` and `["a"]` alike, and saving it must not count as a change."""
    same = {
        key: getattr(before, key)
        for key in (*_LISTS, "budget")
        if set(names.listed(getattr(edited, key))) == set(names.listed(getattr(before, key)))
    }
    return edited.model_copy(update=same)


def _moment(text: str, zone: tzinfo) -> datetime | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise Invalid.field("now", "Write a time like 2030-01-31 09:00.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _json_or_text(text: str) -> Any:
    try:
        return jsontext.loads_exactly(text)
    except ValueError:
        return text


def _json_object(name: str, text: str) -> JsonObject:
    try:
        value = jsontext.loads_exactly(text or "{}")
    except ValueError as error:
        raise Invalid.field(name, f"Not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise Invalid.field(name, 'Must be a JSON object, like {"amount": 50}.')
    return value
