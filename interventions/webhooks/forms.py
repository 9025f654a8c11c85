from django import forms

from interventions.webhooks.models import Format, Topic


class SettingsForm(forms.Form):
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


class NewWebhookForm(SettingsForm):
    format = forms.ChoiceField(
        choices=Format.choices,
        help_text="Signed JSON is for your programs. For Slack, give an incoming webhook's URL.",
    )
