"""Shows an action's refusal on the form that led to it, with what was typed kept."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm

from agentconsole.core.problems import Conflict, Invalid


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    try:
        yield
    except Invalid as invalid:
        show_errors(form, invalid)
    except Conflict as conflict:
        form.add_error(None, conflict.detail)


def show_errors(form: BaseForm, invalid: Invalid) -> None:
    """Put each error under the field that it names, or else above all the fields."""
    for error in invalid.errors:
        form.add_error(error.field if error.field in form.fields else None, error.message)
