"""Gives a form's ids their meanings, and offers the other ids that the agent has seen."""

from collections.abc import Iterator

from interventions.context import ids, summaries
from interventions.context.call_context import CallContext
from interventions.schema_form.fields import Field
from interventions.schema_form.form import SchemaForm


def explain(form: SchemaForm, proposed: CallContext, typed: CallContext) -> None:
    """Annotate the fields. The contexts are those of the proposed and of the typed arguments."""
    for field, path, key in _inputs(form.root, (), ""):
        offered = dict(proposed.choices.get(key) or typed.choices.get(key) or [])
        field.known_ids = [(e, proposed.labels.get(e, label)) for e, label in offered.items()]
        if field.errors or (value := ids.as_id(field.value)) is None:
            continue
        record = typed.record_at(path)
        found = summaries.as_text(record.telling) if record else offered.get(value, "")
        field.meaning = proposed.labels.get(value, found)
        if record and record.rivals:
            field.meaning += f" (one of {record.rivals + 1} different matches)"
        is_known = record or field.meaning or value in offered
        # Where the agent looked nothing up, every id would be unknown.
        is_expected = bool(offered or proposed.records) and ids.is_id_or_code_key(key)
        field.is_unknown_id = field.changed and is_expected and not is_known


def _inputs(field: Field, path: ids.Path, key: str) -> Iterator[tuple[Field, ids.Path, str]]:
    """Yield each one-line field with its path, and its name or that of the list that it is in."""
    if path and not (field.is_group or field.locked) and field.widget == "input":
        yield field, path, key
    for child in field.children:
        name = child.key if isinstance(child.key, str) else key
        yield from _inputs(child, (*path, child.key), name)
