"""What people type to start or steer a session."""

from typing import Any, TypeVar

from django import forms
from django.http import HttpRequest

from agentconsole.core.problems import Invalid
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Customer
from agentconsole.sdk.errors import FieldError
from agentconsole.sdk.evidence import File

F = TypeVar("F", bound=forms.Form)


class TypedText(forms.CharField):
    """A text area that normalizes line breaks and accepts NUL.

    Browsers send each line break as CRLF. Pasted text may hold NUL, which we can store.
    """

    widget = forms.Textarea(attrs={"rows": 3, "dir": "auto"})

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.validators.clear()

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class StartForm(forms.Form):
    message = TypedText(label="First message")
    author = forms.ChoiceField(
        label="Send it as",
        choices=[
            ("customer", "A message from the customer"),
            ("staff", "An instruction from staff"),
        ],
    )
    customer_name = forms.CharField(label="Customer name", required=False, max_length=200)
    customer_id = forms.CharField(label="Customer id", required=False, max_length=200)
    customer_url = forms.URLField(label="Their record", required=False, assume_scheme="https")
    metadata = TypedText(
        required=False, help_text="A JSON object for tools and rules. The model does not see it."
    )

    def __init__(self, agents: list[str], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["agent"] = forms.ChoiceField(choices=[(name, name) for name in agents])

    def clean_metadata(self) -> JsonObject:
        metadata = _json(self.cleaned_data["metadata"] or "{}")
        if not isinstance(metadata, dict):
            raise forms.ValidationError('Write an object, such as {"channel": "phone"}.')
        return metadata

    def customer(self) -> Customer | None:
        """Return the customer, if any.

        The name serves as the id if none is given, for quick tries.
        """
        id, name, url = (self.cleaned_data[f"customer_{part}"] for part in ("id", "name", "url"))
        return Customer(id or name, name, url) if id or name or url else None


class MessageForm(forms.Form):
    text = TypedText(required=False)
    author = forms.ChoiceField(choices=[(a, a) for a in ("customer", "staff", "agent")])
    if_busy = forms.ChoiceField(choices=[(a, a) for a in ("queue", "preempt")], required=False)


class HandBackForm(forms.Form):
    note = TypedText(required=False)


class ForkForm(forms.Form):
    at = forms.IntegerField(min_value=1, required=False)


class CallbackForm(forms.Form):
    name = forms.CharField()
    value = TypedText(required=False)

    def clean_value(self) -> Any:
        """Parse the value as JSON, or else take it as text.

        Text that begins like JSON but does not parse is refused.
        """
        text = self.cleaned_data["value"]
        try:
            return _json(text or "null")
        except forms.ValidationError:
            if text.startswith(("{", "[", '"')):
                raise
            return text


def checked(form: F) -> F:
    if not form.is_valid():
        raise Invalid([FieldError((name,), str(said[0])) for name, said in form.errors.items()])
    return form


def uploads(request: HttpRequest) -> list[File]:
    return [File(each.name or "file", each.read()) for each in request.FILES.getlist("files")]


def _json(text: str) -> Any:
    try:
        return jsontext.loads_exactly(text)
    except ValueError as error:
        raise forms.ValidationError(f"This is not JSON: {error}.") from None
