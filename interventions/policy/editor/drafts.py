"""What an editor's page holds, merged with whatever was saved since the page was opened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.http import QueryDict

from agentconsole.accounts.models import Person
from agentconsole.core.merging import Clashed, Merge
from agentconsole.core.problems import NotFound
from interventions.policy import changes, files, store
from interventions.policy.editor.forms import RuleForm
from interventions.policy.merging import merge_rules
from interventions.policy.mistakes import BadRules, Mistake
from interventions.policy.rules import Rule


@dataclass(frozen=True)
class Draft:
    base: Sequence[Rule]  # the rules that the author started from
    rules: Sequence[Rule]
    choices: Mapping[str, Any]  # the posted form, with the author's choice for each clash
    renamed: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_rule(cls, form: RuleForm, posted: QueryDict) -> "Draft":
        base = _base(posted)
        rules, given = form.applied_to(base), form.cleaned_data
        return cls(base, rules, posted, {given["name"]: given["replacing"]})

    @classmethod
    def of_removal(cls, posted: QueryDict) -> "Draft":
        base = _base(posted)
        return cls(base, [rule for rule in base if rule.name != posted.get("replacing")], posted)

    @classmethod
    def of_file(cls, posted: QueryDict) -> "Draft":
        return cls(_base(posted), files.read_rules(posted.get("source", "")), posted)

    def merged(self, in_force: Sequence[Rule]) -> list[Rule]:
        """Raises `Clashed` or `BadRules`."""
        return merge_rules(Merge(self.choices), self.base, self.rules, in_force, self.renamed)

    def save(self, *, by: Person, note: str) -> changes.Saved:
        try:
            return self._save(by, note)
        except changes.Outdated:  # another save came between the merge and ours
            return self._save(by, note)

    def _save(self, by: Person, note: str) -> changes.Saved:
        policy = store.current()
        return changes.save(self.merged(policy.rules), by=by, note=note, based_on=policy.version)


def draft_rules(posted: QueryDict) -> list[Rule]:
    """Return the rules as they would be if the posted form were saved. Raises `BadRules`."""
    in_force = store.current().rules
    if "replacing" in posted:
        draft = Draft.of_rule(RuleForm(posted), posted)
    elif "source" in posted:
        draft = Draft.of_file(posted)
    else:
        return list(in_force)
    try:
        rules = draft.merged(in_force)
    except Clashed as clashed:
        raise BadRules([Mistake(f"{clashed.detail} Save, and choose which to keep.")]) from None
    changes.check(rules, accepted=in_force)
    return rules


def posted_rules(posted: QueryDict) -> list[Rule]:
    """Return only the posted file's rules, for someone who does not see every team.

    A merge with the rules in force, or a check of names, would name other teams' rules and agents.
    """
    if "source" not in posted:
        raise BadRules([Mistake("You do not see every team's rules, so send a whole policy file.")])
    return files.read_rules(posted.get("source", ""))


def based_on(posted: QueryDict) -> int | None:
    given = posted.get("based_on", "")
    return int(given[:9]) if given.isdecimal() else None


def _base(posted: QueryDict) -> Sequence[Rule]:
    number = based_on(posted)
    if number is None:
        return store.current().rules
    try:
        return store.rules_of(number)
    except NotFound:  # after a restore. With no base, every difference is a clash
        return ()
