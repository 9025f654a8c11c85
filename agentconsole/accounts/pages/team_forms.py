"""The fields and forms for teams. They only read what was chosen, and the actions validate it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from django import forms

from agentconsole.accounts.models import Team, TeamAgent
from agentconsole.accounts.teams import lookup, names
from agentconsole.core.http.forms import EditForm
from agentconsole.runtime.jsontext import JsonObject


class NamesField(forms.MultipleChoiceField):
    """Checkboxes of names, which may have changed since the page was drawn."""

    widget = forms.CheckboxSelectMultiple

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def valid_value(self, value: str) -> bool:
        return True

    def offer(self, labels: Mapping[str, str], also: Iterable[str] = ()) -> None:
        listed = {name: name for name in also} | dict(labels)
        self.choices = sorted(listed.items(), key=lambda each: each[0].casefold())


class AgentsForm(forms.Form):
    """Chooses among the known agents, and takes the names of agents that have not called yet."""

    agents = NamesField()
    other_agents = forms.CharField(
        required=False,
        help_text="Agents that run elsewhere and have made no call yet, one on each line.",
        widget=forms.Textarea({"rows": 2, "class": "input--code", "spellcheck": "false"}),
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        own = self.initial.get("agents", ())
        owners = dict(TeamAgent.objects.values_list("name", "team__name"))
        labels = {name: f"{name} (team {team})" for name, team in owners.items() if name not in own}
        self.offer("agents", labels, [*names.known_agents(), *own])

    def offer(self, name: str, labels: Mapping[str, str], also: Iterable[str] = ()) -> None:
        field = self.fields[name]
        assert isinstance(field, NamesField)
        field.offer(labels, also)

    def clean(self) -> JsonObject:
        values = self.cleaned_data
        typed = map(str.strip, re.split(r"[\r\n]+", values.pop("other_agents", "")))
        if "agents" in values:
            values["agents"] = list(dict.fromkeys([*values["agents"], *filter(None, typed)]))
        return values


class NewTeamForm(AgentsForm):
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))
    agents = NamesField(
        help_text="Only members, admins and auditors see their work, past and future. "
        "All staff see the work of an agent that has no team."
    )
    move = forms.BooleanField(
        required=False,
        label="Move the chosen agents from their present teams, with their past work",
    )
    members = NamesField()
    field_order = ["name", "agents", "other_agents", "move", "members"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        staff = {each.name: f"{each.name} ({each.role})" for each in lookup.possible_members()}
        self.offer("members", staff, self.initial.get("members", ()))
        if not TeamAgent.objects.exclude(name__in=self.initial.get("agents", ())).exists():
            del self.fields["move"]


class TeamForm(NewTeamForm, EditForm):
    @staticmethod
    def values_of(team: Team) -> JsonObject:
        return {"name": team.name, "agents": team.agent_names, "members": team.member_names}


def add_teams_field(form: forms.Form) -> None:
    """Offer the teams, if there are any. A form that was drawn without them changes none."""
    teams = list(Team.objects.values_list("name", flat=True))
    if was_drawn_with(form, "teams") if form.is_bound else teams:
        field = form.fields["teams"] = NamesField(
            help_text="Operators and supervisors see only their teams' work, and that of agents "
            "with no team."
        )
        field.offer({}, teams)


def was_drawn_with(form: forms.Form, name: str) -> bool:
    """A browser sends nothing for checkboxes that are all off, so the page names their field."""
    return name in form.data or f"{name}-shown" in form.data
