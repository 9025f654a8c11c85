"""Fills a form with a suggested change, as if a person had typed it."""

from typing import Any

from django.http import QueryDict

from agentconsole.runtime.jsontext import JsonObject
from interventions.models import Interrupt
from interventions.schema_form import scalars
from interventions.schema_form.fields import Field
from interventions.schema_form.form import SchemaForm
from interventions.schema_form.requests import form_for
from interventions.schema_form.shapes import Kind


def with_change(interrupt: Interrupt, form: SchemaForm, change: JsonObject) -> SchemaForm:
    """Return the request's form with the change made. Other valid edits in `form` are kept."""
    wanted = ((interrupt.shown_args or {}) if form.errors else form.value) | change
    kept = {"locked": interrupt.locked, "secret": interrupt.secret}
    showing = SchemaForm(interrupt.schema, wanted, **kept)
    filled = form_for(interrupt, _as_typed(showing.root))
    if not form.is_json and _texts(filled.root) == _texts(showing.root):
        return filled
    # The fields of the proposal have no place for it, as for a new key of a free-form object.
    fixed = {*interrupt.locked, *interrupt.secret}
    sent = QueryDict(mutable=True)
    sent["json"] = scalars.write(
        showing.root.shape.as_json(),
        {name: each for name, each in wanted.items() if name not in fixed},
    )
    return form_for(interrupt, sent)


def _as_typed(root: Field) -> QueryDict:
    sent = QueryDict(mutable=True)
    for field in root.walk():
        has_value = field.has_original and field.original is not None
        sent[f"{field.name}.set"] = "yes" if has_value else "no"
        if not field.is_group:
            sent[field.name] = field.text
        elif field.shape.kind == Kind.LIST:
            sent[f"{field.name}.rows"] = " ".join(map(str, range(len(field.children))))
    return sent


def _texts(root: Field) -> list[tuple[Any, str]]:
    return [(each.key, each.text) for each in root.walk()]
