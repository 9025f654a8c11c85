"""Sent with `person` and `by`, inside the change's transaction and before its audit entry."""

from django.dispatch import Signal

person_changed = Signal()
person_disabled = Signal()
