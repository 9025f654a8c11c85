"""Forms that keep what was typed when an action refuses, or when someone else saved first."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from django import forms
from django.forms import BaseForm

from agentconsole.core.merging import Clash, Clashed, Merge
from agentconsole.core.problems import Conflict, Invalid
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    try:
        yield
    except Invalid as invalid:
        show_errors(form, invalid)
    except Clashed as clashed:
        if not isinstance(form, EditForm):
            raise
        form.clashes = clashed.clashes
    except Conflict as conflict:
        form.add_error(None, conflict.detail)


def show_errors(form: BaseForm, invalid: Invalid) -> None:
    """Put each error under the field that it names, or else above all the fields."""
    for error in invalid.errors:
        form.add_error(error.field if error.field in form.fields else None, error.message)


class EditForm(forms.Form):
    """A form for something that other people can edit too.

    `initial` holds the stored values, as JSON in the shape of `cleaned_data`. The page carries
    them along, so that `merged` can tell this person's changes from anybody else's. Include
    `shell/edit_form.html` in the form's markup.
    """

    clashes: tuple[Clash, ...] = ()
    _kept: tuple[str, ...] = ()

    @property
    def base(self) -> str:
        """The values that the person started from. They stay the same until the form is saved."""
        if self.is_bound:
            return str(self.data.get("base", ""))
        return jsontext.dumps_exactly(dict(self.initial))

    @property
    def status(self) -> int:
        return 409 if self.clashes else 422 if self.errors else 200

    def merged(self, stored: Mapping[str, Any]) -> JsonObject:
        """Return the values to save. Raises `Clashed`.

        Read `stored` under a lock, in the transaction that saves. A list is merged as a set, and
        a dict key by key. A field that was posted without its base is saved as it was typed.
        """
        merge, values = Merge(self.data), dict(self.cleaned_data)
        for name, base in self._read_base().items():
            if name not in values:
                continue
            label, mine, theirs = str(self[name].label), values[name], stored[name]
            if isinstance(mine, list) and isinstance(base, list):
                values[name] = merge.items(label, base, mine, theirs)
            elif isinstance(mine, dict) and isinstance(base, dict):
                values[name] = merge.members(label, base, mine, theirs, jsontext.dumps_exactly)
            else:
                values[name] = merge.value(label, base, mine, theirs, partial(self._show, name))
        merge.finish()
        self._kept = tuple(merge.kept)
        return values

    def saved(self, message: str) -> str:
        """Add to a message of success which changes of other people were kept."""
        if not self._kept:
            return message
        return f"{message} Someone else's changes were kept: {'; '.join(self._kept)}."

    def _read_base(self) -> JsonObject:
        try:
            base = jsontext.loads_exactly(self.base or "{}")
        except ValueError:
            base = None
        if not isinstance(base, dict):
            raise Conflict("This form is damaged. Copy what you typed, and open the page again.")
        return base

    def _show(self, name: str, value: Any) -> str:
        if isinstance(value, bool):
            return "Yes" if value else "No"
        labels = {str(key): label for key, label in getattr(self.fields[name], "choices", ())}
        return "" if value is None else str(labels.get(str(value), value))
