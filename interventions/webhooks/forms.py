from typing import Any

from django import forms

from agentconsole.accounts.models import Team
from agentconsole.core.http.forms import EditForm
from agentconsole.runtime.jsontext import JsonObject
from interventions.webhooks.models import Format, Topic, Webhook


def _team_choices() -> list[tuple[str, str]]:
    return [("", "Every agent's events"), *Team.objects.values_list("name", "name")]


class SettingsForm(EditForm):
    """A webhook's settings. The actions validate them, so the page and the API refuse alike."""

    url = forms.CharField(
        label="URL",
        help_text="It gets a POST for each event. Redirects are not followed.",
        widget=forms.URLInput({"class": "input--code", "autocomplete": "off"}),
    )
    label = forms.CharField(label="Name", required=False, help_text="By default, the URL's host.")
    events = forms.MultipleChoiceField(
        choices=Topic.choices,
        initial=Topic.values,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )
    team = forms.ChoiceField(
        required=False,
        choices=_team_choices,
        help_text="Bound to a team, it hears only of that team's agents.",
    )

    def __init__(self, data: Any = None, **kwargs: Any) -> None:
        super().__init__(data, **kwargs)
        # A form that was drawn before there were teams must not unbind the webhook.
        if not ("team" in data if data else Team.objects.exists()):
            del self.fields["team"]

    @staticmethod
    def values_of(webhook: Webhook) -> JsonObject:
        team = webhook.team.name if webhook.team else ""
        return {"url": webhook.url, "label": webhook.label, "events": webhook.events, "team": team}


class NewWebhookForm(SettingsForm):
    format = forms.ChoiceField(
        choices=Format.choices,
        help_text="Signed JSON is for your programs. For Slack, give an incoming webhook's URL.",
    )
