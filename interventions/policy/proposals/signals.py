"""Sent inside the change's transaction, so that the layers above can tell people."""

from django.dispatch import Signal

proposal_changed = Signal()  # with `proposal` and `by`, when it opens, is signed or closes
option_changed = Signal()  # with `text` and `by`
