"""The forms for people and tokens. They only read what was typed, and the actions validate it."""

import re
from typing import Any

from django import forms

from agentconsole.accounts import profiles
from agentconsole.accounts.models import Person, Requirement
from agentconsole.accounts.pages.team_forms import (
    AgentsForm,
    NamesField,
    add_teams_field,
    was_drawn_with,
)
from agentconsole.accounts.roles import Role
from agentconsole.core.http.forms import EditForm
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject

_ROLES = [
    (Role.OPERATOR, "Operator: decides requests"),
    (Role.SUPERVISOR, "Supervisor: also runs the queue"),
    (Role.ADMIN, "Admin: also manages people and policy"),
    (Role.AUDITOR, "Auditor: reads everything, changes nothing"),
    (Role.SERVICE, "Service: a program, with a token"),
]
_DRESSED_UP_NUMBER = re.compile(
    r"[$€£¥]\s*[\d.,]+|[\d.,]+\s*[$€£¥]|\d{1,3}([, ]\d{3})+(\.\d+)?|\d+,\d+"
)


class SkillsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return profiles.clean_skills(re.split(r"[,;\uff0c\u3001]", super().clean(value)))


class AttributesField(forms.CharField):
    """A `name = value` on each line. A value is JSON where it can be, and otherwise text."""

    widget = forms.Textarea({"rows": 3, "class": "input--code", "spellcheck": "false"})

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return "\n".join(f"{name} = {jsontext.dumps(each)}" for name, each in value.items())

    def clean(self, value: Any) -> JsonObject:
        attributes: JsonObject = {}
        for line in filter(str.strip, re.split(r"[\r\n]+", super().clean(value))):
            name, *rest = (part.strip() for part in re.split("[=:]", line, maxsplit=1))
            if not rest or not rest[0]:
                raise forms.ValidationError(f"Write “{line.strip()}” as name = value.")
            if name in attributes:
                raise forms.ValidationError(f"“{name}” is there twice.")
            attributes[name] = self._read(rest[0])
        return attributes

    def _read(self, text: str) -> Any:
        if _DRESSED_UP_NUMBER.fullmatch(text):
            raise forms.ValidationError(
                f"Write {text} as a bare number, like 1000.50, or quote it."
            )
        try:
            return jsontext.loads_exactly(text.lower() if text.isalpha() else text)
        except ValueError:
            return text


class ProfileForm(forms.Form):
    role = forms.ChoiceField(choices=_ROLES)
    email = forms.EmailField(required=False, help_text="For notices and password resets.")
    skills = SkillsField(required=False, help_text="Separated by commas, as in billing, fraud.")
    attributes = AttributesField(
        required=False,
        help_text="One on each line, as in refund_limit = 500. A rule reads person.refund_limit.",
    )


class NewPersonForm(ProfileForm):
    name = forms.CharField(
        help_text="What they sign in with. The audit log uses it, so it never changes.",
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}),
    )
    field_order = ["name"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        add_teams_field(self)


class PersonForm(ProfileForm, EditForm):
    capacity = forms.IntegerField(
        min_value=0, help_text="How many open requests routing gives them at once."
    )

    @staticmethod
    def values_of(person: Person) -> JsonObject:
        names = ("role", "skills", "attributes", "capacity")
        return {name: getattr(person, name) for name in names} | {
            "email": person.user.email,
            "teams": [team.name for team in person.teams.all()],
            "agents": person.agents or [],
        }


class StaffForm(PersonForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        add_teams_field(self)


class ServiceForm(AgentsForm, PersonForm):
    agents = NamesField(help_text="It can use only these. With none chosen, it can use any agent.")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.is_bound and not was_drawn_with(self, "agents"):
            del self.fields["agents"], self.fields["other_agents"]


class RequirementForm(EditForm):
    requirement = forms.ChoiceField(choices=Requirement.choices, label="Required of everyone")


class TokenForm(forms.Form):
    owner = forms.ChoiceField(
        label="For", help_text="A token can do all that its owner's role can."
    )
    label = forms.CharField(required=False, help_text="What it is for, as in “checkout backend”.")
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), ("", "Never")],
        coerce=int,
        empty_value=None,
        required=False,
        initial=90,
    )

    def __init__(self, data: Any = None, **kwargs: Any) -> None:
        super().__init__(data, **kwargs)
        owners = Person.objects.filter(user__is_active=True).order_by("user__username")
        field = self.fields["owner"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [
            ("", "Choose…"),
            *((each.name, f"{each.name} ({each.role})") for each in owners),
        ]


class PasswordForm(forms.Form):
    password = forms.CharField(
        strip=False,
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password", "autofocus": True}),
    )
    again = forms.CharField(
        label="Password again",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    def clean_again(self) -> str:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")
        return str(self.cleaned_data["again"])
