"""The form of a request: its call's arguments, or the answer to its question."""

from django.http import QueryDict

from interventions.models import Interrupt, Kind
from interventions.schema_form.form import SchemaForm
from interventions.schema_form.shapes import ABSENT


def form_for(interrupt: Interrupt, sent: QueryDict | None = None) -> SchemaForm:
    if interrupt.kind != Kind.QUESTION:
        kept = {"locked": interrupt.locked, "secret": interrupt.secret}
        return SchemaForm(interrupt.schema, interrupt.shown_args or {}, sent, **kept)
    # A second person starts from the first one's answer.
    suggested = interrupt.value if interrupt.approvers else interrupt.default
    return SchemaForm(interrupt.schema, ABSENT if suggested is None else suggested, sent)
