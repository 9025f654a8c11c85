"""Signals that are sent inside a change's transaction, which may hold the audit chain's lock."""

from django.dispatch import Signal

person_changed = Signal()  # with `person` and `by`
person_disabled = Signal()  # with `person` and `by`
teams_changed = Signal()  # a team, its agents or its members
admin_access_issued = Signal()  # with `what` and `by`: see `issued_access.py`
